//! The results of a walk's conditions, by block and by object.

use std::collections::BTreeMap;

use parking_lot::Mutex;
use terrane_model::{CheckResult, CheckStatus, Checkable, CheckedObject, InstanceKey, ModuleInstance, ModulePath};

use crate::graph::{Graph, NodeId, NodeKind};

/// The object that some conditions belong to.
#[derive(Clone, Copy)]
pub struct Owner<'a> {
    pub module: &'a ModuleInstance,
    pub subject: &'a Checkable,
    pub key: &'a InstanceKey,
}

impl<'a> Owner<'a> {
    /// A variable, an output or a check, none of which has a key.
    pub fn named(module: &'a ModuleInstance, subject: &'a Checkable) -> Owner<'a> {
        Owner { module, subject, key: &InstanceKey::None }
    }
}

pub struct Tally<'a> {
    graph: &'a Graph<'a>,
    blocks: Mutex<BTreeMap<(ModulePath, Checkable), Objects>>,
}

type Objects = BTreeMap<(ModuleInstance, InstanceKey), ObjectTally>;

#[derive(Default)]
struct ObjectTally {
    statuses: Vec<CheckStatus>,
    messages: Vec<String>,
}

impl<'a> Tally<'a> {
    pub(super) fn new(graph: &'a Graph<'a>) -> Tally<'a> {
        Tally { graph, blocks: Mutex::default() }
    }

    /// Notes that all of a node's objects are known, even if there are none.
    pub fn reach(&self, node: NodeId) {
        if let Some((subject, _)) = conditions_of(self.graph, node) {
            self.blocks.lock().entry((self.graph.module_of(node).path.clone(), subject)).or_default();
        }
    }

    /// Notes the objects of a plan. Those that the apply does not check again end as unknown.
    pub fn expect_planned(&self, planned: &[CheckResult]) {
        let mut blocks = self.blocks.lock();
        for result in planned {
            let was_reached = result.status == CheckStatus::Pass || !result.objects.is_empty();
            if was_reached {
                let places = result.objects.iter().map(|object| (object.module.clone(), object.key.clone()));
                let objects = places.map(|place| (place, ObjectTally::default())).collect();
                blocks.insert((result.module.clone(), result.subject.clone()), objects);
            }
        }
    }

    /// Notes an object, whose status is unknown until all its conditions have been checked.
    pub fn expect(&self, owner: Owner) {
        self.with_object(owner, |_| ());
    }

    pub(super) fn note(&self, owner: Owner, status: CheckStatus, message: Option<String>) {
        self.with_object(owner, |object| {
            object.statuses.push(status);
            object.messages.extend(message);
        });
    }

    pub fn has_failed(&self, owner: Owner) -> bool {
        self.with_object(owner, |object| object.statuses.contains(&CheckStatus::Fail))
    }

    fn with_object<T>(&self, owner: Owner, work: impl FnOnce(&mut ObjectTally) -> T) -> T {
        let mut blocks = self.blocks.lock();
        let objects = blocks.entry((owner.module.path(), owner.subject.clone())).or_default();
        work(objects.entry((owner.module.clone(), owner.key.clone())).or_default())
    }

    /// Gives one result for each block that has conditions.
    pub fn take_results(&self) -> Vec<CheckResult> {
        let mut blocks = self.blocks.lock();
        let mut results = Vec::new();
        for node in self.graph.nodes.ids() {
            let Some((subject, conditions)) = conditions_of(self.graph, node) else { continue };
            let module = self.graph.module_of(node).path.clone();
            let Some(reached) = blocks.remove(&(module.clone(), subject.clone())) else {
                results.push(CheckResult { module, subject, status: CheckStatus::Unknown, objects: Vec::new() });
                continue;
            };
            let objects: Vec<_> = reached.into_iter().map(|(place, object)| object.result(place, conditions)).collect();
            let status = objects.iter().map(|object| object.status).max().unwrap_or(CheckStatus::Pass);
            results.push(CheckResult { module, subject, status, objects });
        }
        results
    }
}

impl ObjectTally {
    /// The worst status counts, and a condition that was never checked is unknown.
    fn result(self, (module, key): (ModuleInstance, InstanceKey), conditions: usize) -> CheckedObject {
        let at_best = if self.statuses.len() < conditions { CheckStatus::Unknown } else { CheckStatus::Pass };
        let status = self.statuses.into_iter().fold(at_best, Ord::max);
        CheckedObject { module, key, status, failure_messages: self.messages }
    }
}

/// What a node is called in the results and how many conditions it has, if it has any.
fn conditions_of(graph: &Graph, node: NodeId) -> Option<(Checkable, usize)> {
    let (subject, conditions) = match &graph.nodes[node].kind {
        NodeKind::Variable(variable) => (Checkable::Variable(variable.name.clone()), variable.validations.len()),
        NodeKind::Output(output) => (Checkable::Output(output.name.clone()), output.preconditions.len()),
        NodeKind::Check(check) => (Checkable::Check(check.name.clone()), check.assertions.len()),
        NodeKind::Block(block) => {
            let block = &graph.blocks[*block];
            let conditions = block.preconditions().len() + block.postconditions().len();
            (Checkable::Resource(block.address.resource.clone()), conditions)
        }
        _ => return None,
    };
    if conditions == 0 { None } else { Some((subject, conditions)) }
}
