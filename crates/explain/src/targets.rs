//! Advice on a `-target` or an `-exclude` that matches nothing, which a plan passes over without a word.

use std::collections::{BTreeSet, HashMap, HashSet};

use terrane_config::{Config, Repetition};
use terrane_diagnostic::{Diagnostic, Guesses, closest, shell_word};
use terrane_engine::{Context, Rehearsal, Stage, Substitutes};
use terrane_model::{InstanceAddress, InstanceKey, ModulePath, Plan, ResourceBlock, Target};

use crate::wording::listed;

pub fn unmatched(context: &Context, plan: &Plan) -> Vec<Diagnostic> {
    let options = &plan.options;
    let flags = [("-target", &options.targets), ("-exclude", &options.excludes)];
    if flags.iter().all(|(_, targets)| targets.is_empty()) {
        return Vec::new();
    }
    let config = context.config;
    let known = known_targets(plan);
    let is_suspect = |target: &&Target| !known.contains(*target) && !is_declared_whole(config, target);
    let suspects = flags.map(|(flag, targets)| (flag, targets.iter().filter(is_suspect).collect::<BTreeSet<_>>()));
    if suspects.iter().all(|(_, targets)| targets.is_empty()) {
        return Vec::new();
    }
    let Some(stage) = Stage::new(context, plan) else { return Vec::new() };
    let rehearsal = stage.rehearse(|_, _| Substitutes::new());
    let mut names = Names { config, rehearsal, all: all_names(config, &known), instances: HashMap::new() };

    let mut all_advice = Vec::new();
    let guesses = Guesses::default();
    for (flag, targets) in suspects {
        let mut lines = Vec::new();
        for target in targets {
            if names.may_match(target) {
                continue;
            }
            lines.push(match guesses.make(|| names.likely_meant(target)) {
                Some(meant) => format!("{target}: did you mean {}?", shell_word(format_args!("{flag}={meant}"))),
                None => target.to_string(),
            });
        }
        if !lines.is_empty() {
            let advice = Diagnostic::advice(format!("This plan has a {flag} that matches nothing"))
                .detail(format!("Neither the configuration nor the state has:\n{}", listed(lines)))
                .hint("`terrane state list` shows the addresses.");
            all_advice.push(advice);
        }
    }
    all_advice
}

/// Every target that takes in something which the state has, or the plan.
fn known_targets(plan: &Plan) -> HashSet<Target> {
    let mut known: HashSet<_> = plan.prior_state.instances().flat_map(|(address, ..)| address.containers()).collect();
    for change in plan.changes.iter().chain(&plan.drift) {
        known.extend(change.moved_from.iter().chain([&change.address]).flat_map(InstanceAddress::containers));
    }
    known
}

/// Whether it names a block with all its instances. That it has none just now is no mistake.
fn is_declared_whole(config: &Config, target: &Target) -> bool {
    let Some((module, _)) = config.repetition(target) else { return false };
    let mut callers = std::iter::successors(Some(module.path()), |path| Some(path.parent()?.0));
    let needs_key = |path: ModulePath| {
        config.call(&path).is_some_and(|call| matches!(call.repetition, Repetition::Count(_) | Repetition::ForEach(_)))
    };
    !target.has_keys() && !callers.any(needs_key)
}

fn all_names(config: &Config, known: &HashSet<Target>) -> BTreeSet<String> {
    let mut names: BTreeSet<_> = known.iter().map(Target::to_string).collect();
    for node in config.nodes() {
        names.insert(node.path.to_string());
        names.extend(node.module.resources.keys().map(|resource| format!("{}{resource}", node.path.prefix())));
    }
    names
}

/// A long type name that two addresses share does not make `a` a misspelling of `zz`.
fn is_similar_in_each_step(written: &str, name: &str) -> bool {
    written.split('.').zip(name.split('.')).all(|(one, other)| one == other || closest(one, [other]).is_some())
}

/// A block or a call, without any key.
#[derive(PartialEq, Eq, Hash)]
enum Declaration {
    Call(ModulePath),
    Block(ResourceBlock),
}

struct Names<'a> {
    config: &'a Config,
    rehearsal: Rehearsal<'a>,
    /// Of all that is declared or stored.
    all: BTreeSet<String>,
    /// For a block or a call, the targets that name its instances.
    instances: HashMap<Declaration, BTreeSet<Target>>,
}

impl Names<'_> {
    /// A block that seems to have no instance may have some once all that it depends on is planned.
    fn may_match(&mut self, target: &Target) -> bool {
        let is_declared = self.config.repetition(target).is_some();
        let instances = self.instances_of(target);
        is_declared && (instances.is_empty() || instances.contains(target))
    }

    /// Another instance of the same block, a similar name, or the same name inside a module.
    fn likely_meant(&mut self, target: &Target) -> Option<String> {
        let written = target.to_string();
        let instances: Vec<_> = self.instances_of(target).iter().map(Target::to_string).collect();
        if !instances.is_empty() {
            return closest(&written, &instances).or(instances.iter().min_by_key(|name| name.len())).cloned();
        }
        let ending = format!(".{written}");
        let similar = self.all.iter().filter(|name| is_similar_in_each_step(&written, name));
        closest(&written, similar).or_else(|| self.all.iter().find(|name| name.ends_with(&ending))).cloned()
    }

    fn instances_of(&mut self, target: &Target) -> &BTreeSet<Target> {
        let declaration = match target {
            Target::Module(module) => Declaration::Call(module.path()),
            Target::Resource(resource) => Declaration::Block(resource.block()),
            Target::Instance(instance) => Declaration::Block(instance.block()),
        };
        self.instances.entry(declaration).or_insert_with_key(|declaration| match declaration {
            Declaration::Call(path) => {
                let mut targets = BTreeSet::new();
                for module in self.rehearsal.instances_of(path) {
                    targets.insert(Target::Module(module.clone()));
                    if let Some((caller, step)) = module.parent() {
                        targets.insert(Target::Module(caller.child(&step.name, InstanceKey::None)));
                    }
                }
                targets
            }
            Declaration::Block(block) => {
                let instances = self.rehearsal.declared_instances(block).into_iter();
                instances.flat_map(|address| [Target::Resource(address.resource_address()), address.into()]).collect()
            }
        })
    }
}
