//! The values that an apply evaluates for their own sake. The rest are evaluated only if a step needs them.

use rustc_hash::FxHashSet;
use terrane_model::{CheckStatus, Checkable, InstanceAddress, Mode, Plan, PlanMode, change_at};

use crate::graph::{Block, Graph, ModuleId, NodeId, NodeKind, Selection};

pub fn wanted_nodes(graph: &Graph, plan: &Plan) -> Vec<NodeId> {
    if plan.options.mode == PlanMode::Destroy {
        return Vec::new();
    }
    let selection = Selection::for_plan(graph, &plan.options);
    let held_back = graph.held_back_by(&plan.postponed);
    let is_wanted = |node: &NodeId| selection.has(*node) && !held_back.contains(*node) && matters(graph, plan, *node);
    graph.nodes.ids().filter(is_wanted).collect()
}

fn matters(graph: &Graph, plan: &Plan, node: NodeId) -> bool {
    let has_read_files = !plan.files.by_configuration.is_empty();
    match &graph.nodes[node].kind {
        // As in Terraform, a file that has changed stops the apply even if no change uses its contents.
        NodeKind::Local(_) | NodeKind::Output(_) | NodeKind::Variable(_) if has_read_files => true,
        NodeKind::Output(output) => graph.nodes[node].module == ModuleId::ROOT || !output.preconditions.is_empty(),
        NodeKind::Variable(variable) => !variable.validations.is_empty(),
        NodeKind::Check(_) => true,
        NodeKind::Block(block) => {
            let block = &graph.blocks[*block];
            match block.mode() {
                // A block without instances has no other step, and a failed apply lists it in the state.
                Mode::Managed | Mode::Data => block.is_repeated() || !undecided_data(plan, block).is_empty(),
                Mode::Ephemeral => true,
                Mode::Action | Mode::List => false,
            }
        }
        _ => false,
    }
}

/// The instances of a data source that the plan read, and whose conditions it could not decide.
pub fn undecided_data(plan: &Plan, block: &Block) -> FxHashSet<InstanceAddress> {
    let mut undecided = FxHashSet::default();
    if block.mode() != Mode::Data || !block.has_conditions() {
        return undecided;
    }
    let subject = Checkable::Resource(block.address.resource.clone());
    let results = plan.checks.iter().filter(|check| check.subject == subject && check.module == block.address.module);
    for object in results.flat_map(|check| &check.objects).filter(|object| object.status == CheckStatus::Unknown) {
        let address = block.address_in(&object.module).instance(object.key.clone());
        if change_at(&plan.changes, &address).is_none() {
            undecided.insert(address);
        }
    }
    undecided
}
