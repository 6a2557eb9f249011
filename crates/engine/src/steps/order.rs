//! The order of deletes, among themselves and against writes. `docs/ordering.md` has the rules and their reasons.
//!
//! This is a pure function of the changes and their stored dependencies. A write is a create or an update.

use std::borrow::Cow;

use rustc_hash::{FxHashMap, FxHashSet};
use terrane_model::{InstanceAddress, ModuleInstance, ProviderAddress, ResourceBlock};

use super::step::{Step, StepId};
use crate::digraph::Digraph;

pub type StepGraph<'a> = Digraph<StepId, Step<'a>, Link>;

/// The steps that one change has.
pub struct Ordered<'a> {
    pub address: &'a InstanceAddress,
    pub provider: &'a ProviderAddress,
    /// They are the stored ones, or the configured ones for an object that is new.
    pub dependencies: Cow<'a, [ResourceBlock]>,
    pub write: Option<StepId>,
    pub delete: Option<StepId>,
    /// Whether the delete follows the writes, as under `create_before_destroy`.
    pub late: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Link {
    #[default]
    Firm,
    /// Ties a delete to a step of another provider configuration. It gives way if it closes a loop.
    AcrossProviders,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum StepRole {
    Write,
    EarlyDelete,
    LateDelete,
}

/// The steps of one role in one block: in one module instance, or in all.
type GroupKey<'a> = (ResourceBlock, Option<&'a ModuleInstance>, StepRole);

/// A gate stands for the whole group, so that N steps that wait for M cost N + M edges.
struct Group<'a> {
    members: Vec<StepId>,
    provider: &'a ProviderAddress,
    /// Every member waits for this gate.
    before: Option<StepId>,
    /// This gate waits for every member.
    after: Option<StepId>,
}

struct Orderer<'a, 'g, N> {
    graph: &'g mut Digraph<StepId, N, Link>,
    groups: FxHashMap<GroupKey<'a>, Group<'a>>,
}

/// Adds the edges, and gates, which are default nodes. The changes come in address order.
pub fn add_order<N: Default>(graph: &mut Digraph<StepId, N, Link>, changes: &[Ordered]) {
    if changes.iter().all(|change| change.delete.is_none()) {
        return;
    }
    let mut orderer = Orderer { graph, groups: FxHashMap::default() };
    for change in changes {
        orderer.enrol(change);
    }
    for change in changes {
        orderer.order_by_dependencies(change);
    }
    for changes_of_instance in changes.chunk_by(|a, b| a.address == b.address) {
        orderer.order_within_instance(changes_of_instance);
    }
}

/// Makes late every plain delete that a late one depends on, as an apply in between would have done in the state.
pub fn spread_lateness(changes: &mut [Ordered]) {
    let mut needed = FxHashSet::default();
    for change in changes.iter().filter(|change| change.late) {
        needed.extend(change.dependencies.iter().cloned());
    }
    for change in changes {
        if change.write.is_none() && needed.contains(&change.address.block()) {
            change.late = true;
        }
    }
}

impl<'a, N: Default> Orderer<'a, '_, N> {
    fn enrol(&mut self, change: &Ordered<'a>) {
        let delete_role = if change.late { StepRole::LateDelete } else { StepRole::EarlyDelete };
        for (step, role) in [(change.write, StepRole::Write), (change.delete, delete_role)] {
            let Some(step) = step else { continue };
            for module in [None, Some(&change.address.module)] {
                let empty = || Group { members: Vec::new(), provider: change.provider, before: None, after: None };
                self.groups.entry((change.address.block(), module, role)).or_insert_with(empty).members.push(step);
            }
        }
    }

    fn order_by_dependencies(&mut self, change: &Ordered<'a>) {
        let own = change.address.block();
        for dependency in change.dependencies.iter().filter(|dependency| **dependency != own) {
            // Instances of one module do not wait for each other.
            let module = if dependency.module == own.module { Some(&change.address.module) } else { None };
            let group = |role| (dependency.clone(), module, role);
            if let Some(write) = change.write {
                self.put_after(write, group(StepRole::EarlyDelete), None);
                self.put_before(write, group(StepRole::LateDelete), None);
            }
            if let Some(delete) = change.delete {
                let provider = Some(change.provider);
                self.put_before(delete, group(StepRole::EarlyDelete), provider);
                self.put_before(delete, group(StepRole::LateDelete), provider);
                if change.late {
                    self.put_after(delete, group(StepRole::Write), provider);
                } else {
                    self.put_before(delete, group(StepRole::Write), provider);
                }
            }
        }
    }

    /// Orders the write of an instance against the deletes of its current object and of its deposed ones.
    fn order_within_instance(&mut self, changes: &[Ordered]) {
        let Some(write) = changes.iter().find_map(|change| change.write) else { return };
        for change in changes {
            match change.delete {
                Some(delete) if change.late => self.graph.connect(write, delete),
                Some(delete) => self.graph.connect(delete, write),
                None => {}
            }
        }
    }

    /// `deleting` is the provider of the step, if that is a delete.
    fn put_before(&mut self, step: StepId, key: GroupKey<'a>, deleting: Option<&ProviderAddress>) {
        let Some(group) = self.groups.get_mut(&key) else { return };
        let gate = *group.before.get_or_insert_with(|| {
            let gate = self.graph.add(N::default());
            for member in &group.members {
                self.graph.connect(gate, *member);
            }
            gate
        });
        self.graph.connect_with(step, gate, link(deleting, group));
    }

    fn put_after(&mut self, step: StepId, key: GroupKey<'a>, deleting: Option<&ProviderAddress>) {
        let Some(group) = self.groups.get_mut(&key) else { return };
        let gate = *group.after.get_or_insert_with(|| {
            let gate = self.graph.add(N::default());
            for member in &group.members {
                self.graph.connect(*member, gate);
            }
            gate
        });
        self.graph.connect_with(gate, step, link(deleting, group));
    }
}

fn link(deleting: Option<&ProviderAddress>, group: &Group) -> Link {
    if deleting.is_some_and(|provider| provider != group.provider) { Link::AcrossProviders } else { Link::Firm }
}

#[cfg(test)]
mod tests {
    use terrane_model::ProviderSource;

    use super::*;

    type NamedSteps = Digraph<StepId, String, Link>;

    /// Each change is its address, its steps (`w`rite, `d`elete, `l`ate delete) and what it depends on.
    fn ordered(changes: &[(&str, &str, &str)]) -> NamedSteps {
        let provider = &ProviderAddress::root_default(ProviderSource::implied("x"));
        let addresses: Vec<InstanceAddress> = changes.iter().map(|(address, ..)| address.parse().unwrap()).collect();
        let mut graph = NamedSteps::default();
        let mut step = |wanted: bool, name: String| if wanted { Some(graph.add(name)) } else { None };
        let mut ordered = Vec::new();
        for ((_, steps, dependencies), address) in changes.iter().zip(&addresses) {
            ordered.push(Ordered {
                address,
                provider,
                dependencies: dependencies.split_whitespace().map(|block| block.parse().unwrap()).collect(),
                write: step(steps.contains('w'), format!("+{address}")),
                delete: step(steps.contains(['d', 'l']), format!("-{address}")),
                late: steps.contains('l'),
            });
        }
        add_order(&mut graph, &ordered);
        graph
    }

    fn precedes(graph: &NamedSteps, first: &str, then: &str) -> bool {
        let step = |name| graph.ids().find(|step| graph[*step] == name).unwrap();
        graph.with_all_after([step(first)]).contains(step(then))
    }

    #[test]
    fn deletes_go_first_unless_they_are_late() {
        for (a, b, expected) in [
            ("d", "d", &["-t.b", "-t.a"][..]),
            ("d", "w", &["-t.a", "+t.b"]),
            ("w", "d", &["-t.b", "+t.a"]),
            ("wd", "wd", &["-t.b", "-t.a", "+t.a"]),
            ("l", "w", &["+t.b", "-t.a"]),
            ("wl", "wd", &["-t.b", "+t.b", "-t.a"]),
            ("wl", "wl", &["+t.a", "-t.b", "-t.a"]),
        ] {
            let graph = ordered(&[("t.a", a, ""), ("t.b", b, "t.a")]);
            for pair in expected.windows(2) {
                assert!(precedes(&graph, pair[0], pair[1]) && !precedes(&graph, pair[1], pair[0]), "{a} {b} {pair:?}");
            }
        }
    }

    #[test]
    fn instances_of_one_module_do_not_wait_for_each_other() {
        let graph = ordered(&[
            ("module.m[0].t.a", "d", ""),
            ("module.m[0].t.b", "d", "module.m.t.a"),
            ("module.m[1].t.a", "d", ""),
        ]);
        assert!(precedes(&graph, "-module.m[0].t.b", "-module.m[0].t.a"));
        assert!(!precedes(&graph, "-module.m[0].t.b", "-module.m[1].t.a"));
    }

    #[test]
    fn edges_grow_with_the_sum_of_two_blocks() {
        let names: Vec<_> =
            (0..200).map(|index| format!("t.{}[{index}]", if index < 100 { "a" } else { "b" })).collect();
        let changes: Vec<_> =
            names.iter().map(|name| (name.as_str(), "d", if name.starts_with("t.b") { "t.a" } else { "" })).collect();
        assert_eq!(ordered(&changes).edges().count(), 200);
    }
}
