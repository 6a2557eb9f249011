//! Finds the named values whose files an apply is held to.

use terrane_model::{Action, Plan};

use crate::graph::{Graph, NodeId, NodeKind};
use crate::id::IdSet;
use crate::steps::{OwnedChange, Steps};

/// The variables, locals and outputs whose values go into a change, or into a root output that is not known yet.
pub fn used_values(graph: &Graph, plan: &Plan, steps: &Steps) -> IdSet<NodeId> {
    let mut used = IdSet::default();
    if plan.files.by_configuration.is_empty() {
        return used;
    }
    let mut pending = Vec::new();
    for OwnedChange { change, block } in steps.changes.all.iter() {
        if change.action != Action::NoOp && change.outcome().is_some() {
            pending.push(block.node);
        }
    }
    for invocation in &plan.invocations {
        if let Some(action) = graph.declared_block(&invocation.address.block()) {
            pending.push(action.node);
        }
    }
    for output in plan.outputs.iter().filter(|output| output.after.has_unknown()) {
        pending.extend(graph.root().outputs.get(&*output.name));
    }
    // What a block passes on is its object, and not what its arguments were.
    let passes_values_on =
        |node: &NodeId| !matches!(graph.nodes[*node].kind, NodeKind::Block(_) | NodeKind::Provider(_));
    while let Some(user) = pending.pop() {
        if used.insert(user) {
            pending.extend(graph.nodes.predecessors(user).filter(passes_values_on));
        }
    }
    used
}
