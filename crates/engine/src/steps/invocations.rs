//! The place of each action among the steps.

use rustc_hash::FxHashMap;
use terrane_config::{ActionFailure, ActionTrigger};
use terrane_model::{ActionInvocation, ResourceBlock, Trigger};

use super::changes::ChangeId;
use super::order::StepGraph;
use super::step::{Step, StepId};
use crate::graph::{Block, Graph};

/// The actions that run as a part of each delete, in the order of the plan.
pub type AroundDeletes<'a> = FxHashMap<ChangeId, Vec<&'a ActionInvocation>>;

pub fn written_trigger<'a>(graph: &Graph<'a>, trigger: &Trigger) -> Option<&'a ActionTrigger> {
    graph.declared_block(&trigger.resource.block())?.triggers().get(trigger.block_index)
}

/// Adds the step that invokes an action, once its configuration is known.
pub fn add_invocation<'a>(steps: &mut StepGraph<'a>, graph: &Graph, invocation: &'a ActionInvocation) -> StepId {
    let step = steps.add(Step::Invoke(invocation));
    if let Some(action) = graph.declared_block(&invocation.address.block()) {
        steps.connect(StepId::evaluating(action.node), step);
    }
    step
}

/// The actions run one after another, once `first` is done. Gives the last of them.
pub fn add_chain<'a>(
    steps: &mut StepGraph<'a>,
    graph: &Graph,
    first: StepId,
    chain: &[&'a ActionInvocation],
) -> StepId {
    let mut last = first;
    for invocation in chain {
        let step = add_invocation(steps, graph, invocation);
        steps.connect(last, step);
        last = step;
    }
    last
}

/// Whether what depends on a resource waits for the actions that follow its write. In Terraform 1.15.5 it never does,
/// so it does only for a trigger that asks to halt. It cannot if one of the actions is itself among what depends on it.
pub fn holds_back_dependents(graph: &Graph, resource: &Block, chain: &[&ActionInvocation]) -> bool {
    let halts = |invocation: &&ActionInvocation| {
        let written = invocation.trigger.as_ref().and_then(|trigger| written_trigger(graph, trigger));
        matches!(written.and_then(|it| it.on_failure), Some(ActionFailure::Halt | ActionFailure::Taint))
    };
    let depends_on_it = |invocation: &&ActionInvocation| {
        let action = graph.declared_block(&invocation.address.block());
        action.is_some_and(|action| depends_on(graph, action, resource))
    };
    chain.iter().any(halts) && !chain.iter().any(depends_on_it)
}

/// What a destroy action uses, and so must outlast the delete of its resource. What depends on that resource cannot.
pub fn used_beside(graph: &Graph, resource: &Block, action: &Block) -> Vec<ResourceBlock> {
    let used = graph.resources_behind(action.node).filter(|used| !depends_on(graph, used, resource));
    used.map(|used| used.address.clone()).collect()
}

fn depends_on(graph: &Graph, user: &Block, used: &Block) -> bool {
    graph.resources_behind(user.node).any(|behind| behind.id == used.id)
}
