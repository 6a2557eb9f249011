//! Plans in rounds, for a `count` or `for_each` that only an apply can make known.
//!
//! Invariant: each block is planned and applied in exactly one round. So nothing is replaced twice, not even what
//! changes on every run, and the rounds come to an end.

use rustc_hash::FxHashSet;
use terrane_diagnostic::Diagnostic;
use terrane_model::{Action, ModuleInstance, Plan, ResourceChange, ResourceName, changes_of};

use crate::graph::{Block, Graph, NodeId, NodeKind};
use crate::halt::Postponement;
use crate::id::IdSet;
use crate::moves::Moves;
use crate::walk::Walk;

pub struct Rounds<'a> {
    /// Absent if there is to be only one round.
    earlier: Option<&'a [Plan]>,
    /// The nodes that the last round has left for this one. Absent in the first.
    left: Option<IdSet<NodeId>>,
}

impl<'a> Rounds<'a> {
    pub fn new(graph: &Graph, earlier: Option<&'a [Plan]>) -> Rounds<'a> {
        let last = earlier.unwrap_or_default().last();
        Rounds { earlier, left: last.map(|last| graph.held_back_by(&last.postponed)) }
    }

    /// Whether an earlier round has seen to the block. An orphan is looked at in every round, until it is gone.
    pub fn has_applied(&self, block: &Block) -> bool {
        block.is_declared() && self.left.as_ref().is_some_and(|left| !left.contains(block.node))
    }

    /// What an earlier round did to a resource.
    pub fn applied(&self, module: &ModuleInstance, resource: &ResourceName) -> &'a [ResourceChange] {
        for plan in self.earlier.unwrap_or_default() {
            let changes = changes_of(&plan.changes, module, resource);
            if !changes.is_empty() {
                return changes;
            }
        }
        &[]
    }

    /// Notes in the plan what could not be expanded, and reports it unless a later round can see to it.
    pub fn postpone(&self, walk: &Walk, moves: &Moves, plan: &mut Plan) {
        let mut errors = Vec::new();
        let mut waits = Vec::new();
        for Postponement { target, error } in walk.postponements.take() {
            if let Some(node) = walk.graph.node_expanding(&target) {
                waits.extend(walk.foresight.wait_at(node, "The instances of this block", error.span.as_ref()));
            }
            plan.postponed.push(target);
            errors.push(error);
        }
        plan.postponed.sort();
        if !waits.is_empty() {
            return walk.sink.report_all(waits);
        }
        if self.earlier.is_none() {
            walk.sink.report_all(errors.into_iter().map(with_offer_of_rounds));
            return;
        }
        if errors.is_empty() || walk.sink.has_errors() {
            return;
        }
        let held_back = walk.graph.held_back_by(&plan.postponed);
        spare_what_is_needed(walk.graph, &held_back, plan);
        if let Some(obstacle) = obstacle(walk.graph, moves, &held_back, plan) {
            for mut error in errors {
                error.detail = format!("{} {obstacle}", error.detail);
                walk.sink.report(error);
            }
        }
    }
}

fn with_offer_of_rounds(mut error: Diagnostic) -> Diagnostic {
    if let Some(hint) = &mut error.hint {
        hint.push_str(" `terrane apply -converge` does that by itself, in rounds.");
    }
    error
}

/// An object whose block is gone outlasts the postponed objects that depend on it, as it would in one apply.
fn spare_what_is_needed(graph: &Graph, held_back: &IdSet<NodeId>, plan: &mut Plan) {
    let mut needed = FxHashSet::default();
    for (address, resource) in &plan.prior_state.resources {
        if graph.owner(&address.block(), &resource.provider).is_some_and(|owner| held_back.contains(owner.node)) {
            let objects = resource.instances.values().flat_map(|instance| instance.objects());
            needed.extend(objects.flat_map(|(_, object)| object.dependencies.iter()));
        }
    }
    plan.changes.retain(|change| {
        let block = change.address.block();
        change.action != Action::Delete || graph.declared_block(&block).is_some() || !needed.contains(&block)
    });
}

/// Says in a sentence why a later round cannot see to what is held back, if it cannot.
fn obstacle(graph: &Graph, moves: &Moves, held_back: &IdSet<NodeId>, plan: &Plan) -> Option<String> {
    if plan.changes.iter().all(|change| change.action == Action::NoOp) {
        return Some("Nothing is left to apply first, so another round would make no progress.".into());
    }
    for node in graph.nodes.ids().filter(|node| held_back.contains(*node)) {
        if let NodeKind::Triggers(block) = graph.nodes[node].kind
            && !held_back.contains(graph.blocks[block].node)
        {
            let resource = &graph.blocks[block].address;
            return Some(format!("It cannot wait for a later round, since the actions of {resource} need it."));
        }
    }
    for (address, provider, _) in plan.prior_state.instances() {
        let is_held_back = graph.declared_block(&address.block()).is_some_and(|block| held_back.contains(block.node));
        if is_held_back && moves.origin(&address, provider).is_some() {
            return Some(format!(
                "It cannot wait for a later round, since {address} needs it for its move from another type."
            ));
        }
    }
    None
}
