//! Puts the findings of a walk together as a plan.

use std::sync::OnceLock;

use terrane_model::{Action, ActionInvocation, InstanceKey, Mode, Plan, State};

use super::jobs::{Job, PriorObject};
use super::outputs::plan_outputs;
use super::planner::Planner;
use super::relevant::relevant_attributes;

pub fn assemble(planner: Planner) -> Plan {
    let Planner { walk, request, state, .. } = planner;
    let mut plan = Plan { options: request.options.clone(), prior_state: state.clone(), ..Plan::default() };
    drop_undeclared_data(&planner, &mut plan.prior_state);
    let has_passed_gap = walk.gaps().has_excused();
    for block in planner.jobs.into_iter().filter_map(OnceLock::into_inner) {
        for job in block.jobs {
            // Terraform's `refresh` drops a data source that it cannot read yet. Past a gap, nothing is dropped.
            if has_passed_gap && is_put_off(&job) {
                continue;
            }
            add_finding(job, state, &mut plan);
        }
    }
    for changes in [&mut plan.changes, &mut plan.drift, &mut plan.rereads] {
        changes.sort_by(|a, b| (&a.address, a.deposed).cmp(&(&b.address, b.deposed)));
    }
    plan.invocations = in_written_order(planner.invocations.into_inner());
    plan.upstream_reads = walk.foresight.take_reads();
    plan_outputs(walk, &planner.selection, &mut plan);
    plan.checks = walk.conditions.tally.take_results();
    plan.relevant_attributes = relevant_attributes(walk, &plan);
    plan
}

/// A data source whose block is gone has no node, and leaves the state without a change.
fn drop_undeclared_data(planner: &Planner, prior_state: &mut State) {
    for (address, resource) in &planner.state.resources {
        if address.resource.mode != Mode::Data || planner.walk.graph.declared_block(&address.block()).is_some() {
            continue;
        }
        for key in resource.instances.keys() {
            let instance = address.instance(key.clone());
            if planner.selection.names_instance(&instance) {
                prior_state.remove_instance(&instance);
            }
        }
    }
}

fn is_put_off(job: &Job) -> bool {
    job.change().is_some_and(|change| change.action == Action::Read && change.after.has_unknown())
}

fn add_finding(job: Job, state: &State, plan: &mut Plan) {
    let Job { address, deposed, finding, .. } = job;
    let Some(finding) = finding.into_inner() else { return };
    if let Some(PriorObject { provider, object }) = finding.prior {
        let provider = provider.with_key(InstanceKey::None);
        // What has not changed stays shared with the stored state.
        let is_unchanged = object.is_some()
            && object.as_ref() == state.object(&address, deposed)
            && state.resources.get(&address.resource_address()).is_some_and(|stored| stored.provider == provider);
        if !is_unchanged {
            plan.prior_state.set_object(&address, deposed, &provider, object);
        }
    }
    if let Some(change) = finding.change {
        plan.changes.push(*change);
    }
    match finding.drift {
        Some(difference) if address.resource.mode == Mode::Data => plan.rereads.push(*difference),
        Some(difference) => plan.drift.push(*difference),
        None => {}
    }
    if finding.unrefreshed {
        plan.unrefreshed += 1;
    }
}

/// Sorts by the resource that sets each off, and then as its triggers and their actions are written.
pub fn in_written_order(mut invocations: Vec<ActionInvocation>) -> Vec<ActionInvocation> {
    invocations.sort_by_cached_key(|invocation| {
        let trigger = invocation.trigger.as_ref();
        let cause = trigger.map(|trigger| (trigger.resource.clone(), trigger.block_index, trigger.list_index));
        (cause, invocation.address.clone())
    });
    invocations
}
