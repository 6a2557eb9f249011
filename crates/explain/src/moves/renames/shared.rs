//! Decides which module each `moved` block goes in.
//!
//! A rename inside a module that is used more than once gets one block there, which holds for every key and workspace.
//! The file is written to the root's folder all the same, so that block must do nothing if it is left there.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use terrane_config::{Config, local_folder};
use terrane_diagnostic::{Diagnostic, counted};
use terrane_model::{InstanceAddress, ModuleInstance, ModulePath, Plan, ResourceAddress, Target};

use super::blocks::{Move, is_declared};

#[derive(Default)]
pub struct Placed<'a> {
    in_root: Vec<Move>,
    /// Their addresses start at the module in that folder.
    in_folders: BTreeMap<&'a Path, Vec<Move>>,
}

impl<'a> Placed<'a> {
    pub fn of(config: &'a Config, plan: &Plan, moves: BTreeSet<Move>) -> Placed<'a> {
        let mut placed = Placed::default();
        let uses = Uses::of(config, plan);
        let mut alike = BTreeMap::<_, Vec<_>>::new();
        for whole in moves {
            match as_seen_inside(config, &whole) {
                Some(inside) => alike.entry(inside).or_default().push(whole),
                None => placed.in_root.push(whole),
            }
        }
        for ((folder, inside), wholes) in alike {
            let is_shared = uses.calls[folder] > 1 || wholes.iter().any(|whole| whole.from.has_keys());
            let holds_everywhere = uses.stored.get(&(folder, inside.from.clone())) == Some(&wholes.len());
            let acts_in_root = is_declared(config, &inside.from)
                || uses.stored.contains_key(&(&config.root().folder, inside.from.clone()));
            if is_shared && holds_everywhere && !acts_in_root {
                placed.in_folders.entry(folder).or_default().push(inside);
            } else {
                placed.in_root.extend(wholes);
            }
        }
        placed.in_root.sort();
        placed
    }

    pub fn count(&self) -> usize {
        self.in_root.len() + self.in_folders.values().map(Vec::len).sum::<usize>()
    }

    pub fn file(&self) -> String {
        let mut blocks: Vec<_> = self.in_root.iter().map(Move::to_string).collect();
        for (folder, moves) in &self.in_folders {
            let folder = folder.to_string_lossy();
            let note = format!("# This block goes in the module in {folder:?}. In the root module it does nothing.");
            blocks.extend(moves.iter().map(|inside| format!("{note}\n{inside}")));
        }
        blocks.join("\n")
    }

    pub fn advice(&self) -> Vec<Diagnostic> {
        let advice = |(folder, moves): (&&Path, &Vec<Move>)| {
            let folder = folder.display();
            Diagnostic::advice(format!("Put {} in {folder}", counted(moves.len(), "moved block")))
                .detail("In that module, one block holds for all its instances, in every workspace.")
                .hint(
                    "The file marks each such block. While one is in the root module, its objects are still destroyed.",
                )
        };
        self.in_folders.iter().map(advice).collect()
    }
}

struct Uses<'a> {
    /// How many calls each folder has.
    calls: BTreeMap<&'a Path, usize>,
    /// How many instances of the module in a folder have objects at an address, which starts at that module.
    stored: BTreeMap<(&'a Path, Target), usize>,
}

impl<'a> Uses<'a> {
    fn of(config: &'a Config, plan: &Plan) -> Uses<'a> {
        let mut uses = Uses { calls: BTreeMap::new(), stored: BTreeMap::new() };
        for node in config.nodes() {
            *uses.calls.entry(&node.module.folder).or_default() += 1;
        }
        let containers: BTreeSet<_> =
            plan.prior_state.instances().flat_map(|(address, ..)| address.containers()).collect();
        for container in containers {
            let steps = container.module().steps();
            for depth in 0..=steps.len() {
                let around: ModulePath = steps[..depth].iter().map(|step| step.name.clone()).collect();
                if let Some(module) = config.module(&around) {
                    *uses.stored.entry((&module.folder, from_depth(&container, depth))).or_default() += 1;
                }
            }
        }
        uses
    }
}

/// The folder of the innermost module that holds both ends of a move, and the move as that module would write it.
/// There is none if that is the root or is installed from elsewhere, or if the move names keys, which inputs decide.
fn as_seen_inside<'a>(config: &'a Config, whole: &Move) -> Option<(&'a Path, Move)> {
    let [from, to] = [&whole.from, &whole.to].map(|end| match end {
        Target::Module(module) => module.steps().split_last().map_or(&[][..], |(_, callers)| callers),
        _ => end.module().steps(),
    });
    let depth = from.iter().zip(to).take_while(|(one, other)| one == other).count();
    let inside = Move { from: from_depth(&whole.from, depth), to: from_depth(&whole.to, depth) };
    if depth == 0 || inside.from.has_keys() || inside.to.has_keys() {
        return None;
    }
    let mut path = ModulePath::root();
    for step in &from[..depth] {
        let caller = config.module(&path)?;
        path = path.child(&step.name);
        local_folder(&caller.folder, &config.node(&path)?.source.as_ref()?.value)?;
    }
    Some((&config.module(&path)?.folder, inside))
}

/// The address without its first module steps.
fn from_depth(target: &Target, depth: usize) -> Target {
    let module: ModuleInstance = target.module().steps()[depth..].iter().cloned().collect();
    match target {
        Target::Module(_) => Target::Module(module),
        Target::Resource(resource) => Target::Resource(ResourceAddress { module, ..resource.clone() }),
        Target::Instance(instance) => Target::Instance(InstanceAddress { module, ..instance.clone() }),
    }
}
