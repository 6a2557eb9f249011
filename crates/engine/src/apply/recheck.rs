//! What an apply evaluates again, and what it takes from the plan, where no provider is called.

use petgraph::Incoming;
use rustc_hash::{FxHashMap, FxHashSet};
use terrane_model::{Action, Checkable, InstanceAddress, Mode, Plan};
use terrane_value::Marks;

use super::Applier;
use super::steps::{Step, Steps, undecided_data};
use crate::found::Diagnostics;
use crate::graph::{Graph, Kind, NodeId, ROOT};
use crate::object::decode_stored;
use crate::schedule::Outcome;
use crate::walk::{OwnValue, Stage, gather};

/// The variables, locals and outputs whose values go into a change, or into a root output that is not known yet.
pub fn used_values(graph: &Graph, plan: &Plan, steps: &Steps) -> FxHashSet<NodeId> {
    let mut used = FxHashSet::default();
    if plan.files.by_configuration.is_empty() {
        return used;
    }
    for (change, owner) in plan.changes.iter().zip(&steps.owners) {
        if change.action != Action::NoOp && change.outcome().is_some() {
            used.insert(*owner);
        }
    }
    used.extend(plan.invocations.iter().filter_map(|invocation| graph.configured_block(&invocation.address.block())));
    let unknown_outputs = plan.outputs.iter().filter(|output| output.after.has_unknown());
    used.extend(unknown_outputs.filter_map(|output| graph.modules[ROOT].outputs.get(&*output.name)));
    let mut pending: Vec<NodeId> = used.iter().copied().collect();
    while let Some(user) = pending.pop() {
        for node in graph.nodes.neighbors_directed(user, Incoming) {
            // What a block passes on is its object, and not what its arguments were.
            let passes_values_on = !matches!(graph.nodes[node].kind, Kind::Block(_) | Kind::Provider(_));
            if passes_values_on && used.insert(node) {
                pending.push(node);
            }
        }
    }
    used
}

impl Applier<'_> {
    /// Evaluates the values that wait for no change, before any change starts. Otherwise a resource that makes a file
    /// would race a local that looks for it.
    pub(super) fn evaluate_early(&self) -> FxHashMap<NodeId, Outcome> {
        let mut outcomes = FxHashMap::default();
        if self.plan.files.by_configuration.is_empty() {
            return outcomes;
        }
        // Each node of the graph of blocks is the step that evaluates it.
        for node in self.walk.graph.order.iter().copied().filter(|node| self.steps.selected[node.index()]) {
            let calls_a_provider = match &self.walk.graph.nodes[node].kind {
                Kind::Provider(_) => true,
                Kind::Block(block) => !block.is_stored(),
                _ => false,
            };
            let mut awaited = self.steps.graph.neighbors_directed(node, Incoming);
            if !calls_a_provider && awaited.all(|step| outcomes.get(&step) == Some(&Ok(()))) {
                outcomes.insert(node, self.perform(Step::Evaluate(node)));
            }
        }
        outcomes
    }

    /// As in Terraform, a root output that the plan knew in full is what the plan showed. `None` for any other node.
    pub(super) fn keep_planned_output(&self, node: NodeId) -> Option<Outcome> {
        let subject = &self.walk.graph.nodes[node];
        let Kind::Output(output) = &subject.kind else { return None };
        if subject.module != ROOT || output.ephemeral {
            return None;
        }
        let planned = &self.plan.outputs[self.plan.outputs.binary_search_by(|it| it.name.cmp(&output.name)).ok()?];
        if planned.action == Action::Delete || planned.after.has_unknown() {
            return None;
        }
        let marks = if output.sensitive { Marks::SENSITIVE } else { Marks::NONE };
        Some(self.walk.set_in_each_frame(node, |frame| {
            self.walk.output_preconditions(frame, output)?;
            Ok(planned.after.clone().with_marks(marks))
        }))
    }

    /// Checks the conditions that the plan could not decide, of the data sources that it has read already.
    pub(super) fn recheck_data(&self, node: NodeId) -> Result<(), Diagnostics> {
        let Some(block) = self.walk.graph.block(node) else { return Ok(()) };
        let Some(config) = block.config.filter(|config| config.name.mode == Mode::Data) else { return Ok(()) };
        let undecided = undecided_data(self.plan, block);
        if undecided.is_empty() {
            return Ok(());
        }
        let (subject, lifecycle) = (Checkable::Resource(config.name.clone()), config.lifecycle());
        let mut failures = Diagnostics::new();
        for frame in self.walk.frames_of(node) {
            for (key, each) in self.walk.scope(frame).instances(&config.repetition)?.into_iter().flatten() {
                let address = InstanceAddress { module: frame.address.clone(), resource: config.name.clone(), key };
                let stored = self.plan.prior_state.object(&address, None).filter(|_| undecided.contains(&address));
                let Some(object) = stored.and_then(|stored| decode_stored(&block.schema.block, stored)) else {
                    continue;
                };
                let whole = || gather(&config.repetition, [(address.key.clone(), object.clone())]);
                let scope = self.walk.scope(frame).with_each(&each);
                let with_self = scope.with_own(OwnValue { name: &config.name, object: &object, whole: &whole });
                let checked = (frame, &subject, &address.key);
                if failures.ok(self.walk.require(scope, checked, &lifecycle.preconditions, Stage::Before)).is_some() {
                    failures.ok(self.walk.require(with_self, checked, &lifecycle.postconditions, Stage::After));
                }
            }
        }
        if failures.is_empty() { Ok(()) } else { Err(failures) }
    }
}
