//! What an apply changes in the state without a provider: before its steps, and after them.

use std::sync::Arc;

use terrane_model::{
    Action, CheckResult, Checkable, Event, InstanceKey, Mode, OutputChange, Plan, PlanMode, Record, Results, State,
};

use super::ledger::Ledger;
use crate::graph::{Graph, Selection};
use crate::skip_destroy::new_mark;
use crate::walk::Walk;

/// The state that the steps begin with. The plan has moved and imported, and forgetting is left.
pub fn baseline(walk: &Walk, plan: &Plan) -> State {
    let context = walk.context;
    let mut state = plan.prior_state.clone();
    for change in &plan.changes {
        let address = &change.address;
        if let Some(importing) = &change.importing {
            // By now the provider has filled in the optional parts of an identity.
            let requested = match &change.before_identity {
                Some(identity) if importing.requested.as_str().is_none() => identity,
                _ => &importing.requested,
            };
            context.emit(Event::Imported { address, requested });
        }
        if change.action == Action::Forget {
            state.set_object(address, change.deposed, &change.provider.with_key(InstanceKey::None), None);
        }
        if let Some(mark) = new_mark(walk.graph, plan, change)
            && let Some(instance) = state.instance_mut(address)
            && let Some(object) = &mut instance.current
        {
            Arc::make_mut(object).skip_destroy = mark;
        }
    }
    state
}

/// A destroy drops the data sources too, though its plan does not list them.
pub fn drop_data_sources(graph: &Graph, plan: &Plan, ledger: &Ledger) {
    let selection = Selection::for_destroy(graph, &plan.options, &plan.prior_state);
    for (address, provider, _) in plan.prior_state.instances() {
        if address.resource.mode != Mode::Data {
            continue;
        }
        let is_selected = match graph.declared_block(&address.block()) {
            Some(block) => selection.has(block.node),
            None => !selection.is_partial(),
        };
        if is_selected {
            _ = ledger.record(Record::Object { address, deposed: None, provider: provider.clone(), object: None });
        }
    }
}

/// An output that the apply has not come to keeps its prior value.
pub fn results(walk: &Walk, plan: &Plan) -> Results {
    let mut outputs = plan.prior_state.outputs.clone();
    for deleted in plan.outputs.iter().filter(|output| output.action == Action::Delete) {
        outputs.remove(&deleted.name);
    }
    let mut evaluated = walk.values().root_outputs();
    if !stores_unknown_outputs(plan) {
        evaluated.retain(|(_, output)| !output.value.has_unknown());
    }
    outputs.extend(evaluated);
    outputs.retain(|_, output| !output.value.is_null());
    for output in outputs.values_mut() {
        output.value = output.value.unknown_as_null();
    }
    Results { outputs, checks: check_results(walk, plan), empty_resources: Vec::new() }
}

/// An output that needs a missing object is stored as null, as in Terraform. But Terraform refuses a refresh-only plan
/// that has found nothing new, and then nothing speaks for losing the stored value.
fn stores_unknown_outputs(plan: &Plan) -> bool {
    let is_news = |output: &OutputChange| output.action != Action::NoOp && !output.after.has_unknown();
    plan.options.mode != PlanMode::RefreshOnly || !plan.drift.is_empty() || plan.outputs.iter().any(is_news)
}

/// A refresh-only apply writes no object, so the conditions of resources stand as its plan found them.
fn check_results(walk: &Walk, plan: &Plan) -> Vec<CheckResult> {
    let mut results = walk.conditions.tally.take_results();
    if plan.options.mode == PlanMode::RefreshOnly {
        // Both lists follow the graph, and have one result for each block with conditions.
        for (result, planned) in results.iter_mut().zip(&plan.checks) {
            if matches!(planned.subject, Checkable::Resource(_)) {
                result.clone_from(planned);
            }
        }
    }
    results
}
