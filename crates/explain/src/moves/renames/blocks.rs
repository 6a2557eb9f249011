//! Writes matched instances as few `moved` blocks: one for a whole module or resource, where that says the same.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use terrane_config::Config;
use terrane_model::{Action, InstanceKey, Mode, ModuleInstance, Plan, Target};

use crate::moves::matching::Match;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Move {
    pub from: Target,
    pub to: Target,
}

impl fmt::Display for Move {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "moved {{\n  from = {}\n  to   = {}\n}}", self.from, self.to)
    }
}

pub fn fewest_moves(config: &Config, plan: &Plan, pairs: &[Match]) -> BTreeSet<Move> {
    let census = Census::new(plan, pairs);
    let mut moves = BTreeSet::new();
    for pair in pairs {
        let mut candidates = container_moves(pair).into_iter();
        let widest = candidates.find(|wide| census.moves_only_pairs(wide) && !is_declared(config, &wide.from));
        let alone = || Move { from: pair.delete.address.clone().into(), to: pair.create.address.clone().into() };
        moves.insert(widest.unwrap_or_else(alone));
    }
    moves
}

/// What is in each container: a resource, a module instance or a module call.
#[derive(Default)]
struct Census {
    /// How many of the pairs each move of a container would carry.
    carried: BTreeMap<Move, usize>,
    /// How many managed instances the state has in each container.
    stored: BTreeMap<Target, usize>,
    /// The containers of the instances that the plan does not destroy.
    in_use: BTreeSet<Target>,
}

impl Census {
    fn new(plan: &Plan, pairs: &[Match]) -> Census {
        let mut census = Census::default();
        for wide in pairs.iter().flat_map(container_moves) {
            *census.carried.entry(wide).or_default() += 1;
        }
        for (address, ..) in plan.prior_state.instances() {
            if address.resource.mode == Mode::Managed {
                for container in address.containers() {
                    *census.stored.entry(container).or_default() += 1;
                }
            }
        }
        for change in &plan.changes {
            if change.action != Action::Delete {
                census.in_use.extend(change.address.containers());
            }
        }
        census
    }

    /// Whether the move of a container takes nothing along but pairs, and finds its destination empty.
    fn moves_only_pairs(&self, wide: &Move) -> bool {
        self.carried.get(wide) == self.stored.get(&wide.from)
            && !self.in_use.contains(&wide.from)
            && !self.stored.contains_key(&wide.to)
    }
}

/// A `moved` block must not move from what the configuration still declares.
pub fn is_declared(config: &Config, container: &Target) -> bool {
    match container {
        Target::Module(module) => !has_key(module) && config.call(&module.path()).is_some(),
        Target::Resource(resource) => config.resource(&resource.block()).is_some(),
        Target::Instance(_) => false,
    }
}

/// The moves of containers that would take the pair's old address to its new one, widest first.
fn container_moves(pair: &Match) -> Vec<Move> {
    let (old, new) = (&pair.delete.address, &pair.create.address);
    if old.key != new.key {
        return Vec::new();
    }
    let mut moves =
        vec![Move { from: Target::Resource(old.resource_address()), to: Target::Resource(new.resource_address()) }];
    if old.resource == new.resource {
        moves.extend(module_moves(old.module.clone(), new.module.clone()));
    }
    moves.dedup();
    moves.reverse();
    moves
}

/// The moves that would take one module instance to another, narrowest first.
fn module_moves(mut from: ModuleInstance, mut to: ModuleInstance) -> Vec<Move> {
    let mut moves = Vec::new();
    while let Some((old_caller, old_step)) = from.parent()
        && let Some((new_caller, new_step)) = to.parent()
    {
        moves.push(Move { from: Target::Module(from.clone()), to: Target::Module(to.clone()) });
        if old_step.key == new_step.key {
            moves.push(Move { from: Target::Module(call_of(&from)), to: Target::Module(call_of(&to)) });
        }
        // A move of the callers would keep this step as it is.
        if old_step != new_step {
            break;
        }
        from = old_caller;
        to = new_caller;
    }
    moves
}

fn has_key(module: &ModuleInstance) -> bool {
    module.steps().last().is_some_and(|step| !step.key.is_none())
}

/// The address without its last key, which stands for all the instances of that call.
fn call_of(module: &ModuleInstance) -> ModuleInstance {
    match module.parent() {
        Some((caller, step)) => caller.child(&step.name, InstanceKey::None),
        None => ModuleInstance::root(),
    }
}
