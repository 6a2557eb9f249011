//! Runs the steps, between the first record of an apply and its last.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use terrane_diagnostic::Reported;
use terrane_model::{Action, Operation, PlanMode, Record};

use super::applier::Applier;
use super::delete::delete;
use super::invoke::invoke;
use super::results::{baseline, drop_data_sources, results};
use super::values::{evaluate_node, expand, release};
use super::write::write;
use crate::halt::Halt;
use crate::nodes::{Course, run_course, start_node};
use crate::pacing::Purpose;
use crate::providers::ProviderUsers;
use crate::schedule::Remaining;
use crate::steps::{OwnedChange, Step, StepId};

/// Fails if the journal has refused the first record or the last. The failures of steps are in the sink alone.
pub fn run(applier: &Applier) -> Result<(), Reported> {
    let Applier { walk, plan, ledger, .. } = applier;
    ledger.record(Record::Baseline(Arc::new(baseline(walk, plan))))?;
    walk.conditions.tally.expect_planned(&plan.checks);
    let is_complete = run_steps(applier).is_ok();
    if is_complete && plan.options.mode == PlanMode::Destroy {
        drop_data_sources(walk.graph, plan, ledger);
    }
    let mut results = results(walk, plan);
    if !is_complete && plan.options.mode == PlanMode::Normal {
        // After a failure Terraform's state lists these without instances (lifecycle/precondition), and so does ours.
        results.empty_resources = ledger.take_empty_resources();
    }
    ledger.record(Record::Results(results))
}

fn run_steps(applier: &Applier) -> Result<(), Halt> {
    let Applier { walk, steps, ledger, .. } = applier;
    let done_early = evaluate_early(applier);
    let user_at = |step| steps.block_calling_at(step);
    let selected = steps.graph.ids().filter(|step| steps.selected.contains(*step));
    let users = ProviderUsers::new(walk.graph, walk.sessions, selected.filter_map(user_at));
    let course = Course {
        graph: &steps.graph,
        selected: &steps.selected,
        rank: &|step| steps.heights[step],
        is_halted: &|| ledger.is_halted(),
        done: &|step| {
            if let Some(user) = user_at(step) {
                users.note_done(user);
            }
        },
        origin: &|step| match steps.graph[step] {
            Step::Evaluate(node) => Some(node),
            _ => None,
        },
    };
    run_course(walk, course, &|step| match done_early.get(&step) {
        Some(outcome) => outcome.map(|()| Remaining::Nothing),
        None => start_step(applier, steps.graph[step]),
    })
}

/// Evaluates the values that wait for no change, before any change starts. Otherwise a resource that makes a file
/// would race a local that looks for it.
fn evaluate_early(applier: &Applier) -> FxHashMap<StepId, Result<(), Halt>> {
    let Applier { walk, plan, steps, .. } = applier;
    let mut outcomes = FxHashMap::default();
    if plan.files.by_configuration.is_empty() {
        return outcomes;
    }
    for &node in &walk.graph.order {
        let step = StepId::evaluating(node);
        if steps.selected.contains(step)
            && !walk.graph.needs_provider_to_evaluate(node)
            && steps.graph.predecessors(step).all(|awaited| outcomes.get(&awaited) == Some(&Ok(())))
        {
            outcomes.insert(step, evaluate_node(applier, node));
        }
    }
    outcomes
}

fn start_step<'w>(applier: &'w Applier, step: Step<'w>) -> Result<Remaining<'w>, Halt> {
    let walk = applier.walk;
    match step {
        Step::Evaluate(node) if walk.graph.needs_provider_to_evaluate(node) => {
            walk.inherit_gaps(node);
            return start_node(walk, node);
        }
        Step::Evaluate(node) => evaluate_node(applier, node)?,
        Step::Expand(block) => expand(applier, block)?,
        Step::Release(change) => release(applier, change),
        Step::Write(id) => {
            let OwnedChange { change, block } = applier.steps.changes[id];
            let lane = walk.lane(block, purpose_of_write(change.action));
            return Ok(Remaining::after(lane, move || write(applier, id))?);
        }
        Step::Delete(id) => {
            let lane = walk.lane(applier.steps.changes[id].block, Purpose::Call(Operation::Delete));
            return Ok(Remaining::after(lane, move || delete(applier, id))?);
        }
        Step::Invoke(invocation) => {
            let lane = walk.lanes.for_job(&invocation.provider, &invocation.address.resource.type_name, Purpose::Other);
            return Ok(Remaining::after(lane, move || invoke(applier, invocation))?);
        }
        Step::Gate => {}
    }
    Ok(Remaining::Nothing)
}

fn purpose_of_write(action: Action) -> Purpose {
    match action {
        Action::Create | Action::Replace(_) => Purpose::Call(Operation::Create),
        Action::Update => Purpose::Call(Operation::Update),
        Action::Read => Purpose::Call(Operation::Read),
        Action::NoOp | Action::Delete | Action::Forget => Purpose::Other,
    }
}
