//! The actions that `-invoke` names.

use terrane_diagnostic::{Diagnostic, Reported, Sink, bullets};
use terrane_model::{ActionInvocation, InstanceAddress, Mode, Target, TargetSet};
use terrane_value::{Type, Value};

use super::invocation::plan_invocation;
use crate::graph::{Block, Declaration, Graph};
use crate::halt::try_all;
use crate::instance::{ActionCall, Instance, no_such_action};
use crate::plan::jobs::{Job, Standing};
use crate::plan::planner::Planner;

const MOST_NAMED: usize = 10;

/// Refuses each `-invoke` option that names no action.
pub fn check_invoked(graph: &Graph, invoked: &[Target], sink: &Sink) {
    for target in invoked {
        let is_action = match target.clone().into_instance() {
            Ok(address) => address.resource.mode == Mode::Action && graph.declared_block(&address.block()).is_some(),
            Err(_) => false,
        };
        if !is_action {
            sink.report(no_such_action(target));
        }
    }
}

pub fn plan_invoked(planner: &Planner) -> Result<(), Reported> {
    let addresses = planner.request.options.invoke.iter().filter_map(|target| target.clone().into_instance().ok());
    try_all(addresses, |address| plan_instances(planner, &address))
}

/// An address without a key stands for all the instances of its action, or for those that the targets call.
fn plan_instances(planner: &Planner, address: &InstanceAddress) -> Result<(), Reported> {
    let walk = planner.walk;
    let Some(block) = walk.graph.declared_block(&address.block()) else { return Ok(()) };
    let mut wanted = vec![address.clone()];
    if address.key.is_none()
        && let Declaration::Declared(config) = block.declaration
        && let Some(frame) = walk.values().frame_at(&address.module)
    {
        let instances = walk.known_instances(frame, &config.repetition)?;
        wanted = instances.into_iter().map(|(key, _)| InstanceAddress { key, ..address.clone() }).collect();
    }
    if planner.request.options.targets.is_empty() && !block.uses_caller() {
        return try_all(&wanted, |action| plan_one(planner, action, None));
    }
    let mut calls = calls_of(planner, block)?;
    calls.retain(|(action, _)| wanted.binary_search(action).is_ok());
    check_callers(planner, address, &calls).map_err(|error| walk.sink.fail(error))?;
    try_all(&calls, |(action, caller)| plan_one(planner, action, Some(caller)))
}

/// An instance of an action, and an object with a trigger that names it.
type Call<'p, 'a> = (InstanceAddress, &'p Job<'a>);

/// In address order. With `-target`, those of the targets alone.
fn calls_of<'p, 'a>(planner: &'p Planner<'a>, action: &Block) -> Result<Vec<Call<'p, 'a>>, Reported> {
    let targets = TargetSet::from_iter(&planner.request.options.targets);
    let mut calls = Vec::new();
    for block in planner.walk.graph.blocks.iter().filter(|block| block.may_invoke(action)) {
        for job in planner.jobs_of(block).into_iter().flat_map(|jobs| &jobs.jobs) {
            let Standing::Declared { frame, each, .. } = &job.standing else { continue };
            if job.value().is_none() || !(targets.is_empty() || targets.contains(&job.address)) {
                continue;
            }
            let instance = Instance::declared(planner.walk, block, frame, job.address.key.clone(), each.clone())?;
            for named in block.triggers().iter().flat_map(|trigger| &trigger.actions) {
                calls.push((instance.referred(named)?, job));
            }
        }
    }
    calls.sort_by(|a, b| (&a.0, &a.1.address).cmp(&(&b.0, &b.1.address)));
    calls.dedup_by(|a, b| a.0 == b.0 && a.1.address == b.1.address);
    Ok(calls)
}

/// Which of several objects an action is meant for is never guessed.
fn check_callers(planner: &Planner, action: &InstanceAddress, calls: &[Call]) -> Result<(), Diagnostic> {
    let is_targeted = !planner.request.options.targets.is_empty();
    if calls.is_empty() {
        let among = if is_targeted { "that -target names" } else { "in the state" };
        return Err(Diagnostic::error("The action has no caller")
            .detail(format!("No object {among} has an `action_trigger` for {action}."))
            .hint("Apply a resource whose trigger names the action, and choose it with -target."));
    }
    match calls.chunk_by(|a, b| a.0 == b.0).find(|callers| callers.len() > 1) {
        Some(callers) if !is_targeted => {
            let listed = bullets(callers.iter().map(|(_, job)| &job.address), MOST_NAMED);
            Err(Diagnostic::error("The action has several callers")
                .detail(format!("{} refers to `caller`, which could be any of these:\n{listed}", callers[0].0))
                .hint("Choose with -target."))
        }
        _ => Ok(()),
    }
}

fn plan_one(planner: &Planner, action: &InstanceAddress, caller: Option<&Job>) -> Result<(), Reported> {
    let object = || Ok(caller.and_then(Job::value).unwrap_or(Value::null(Type::Dynamic)));
    let invocation = plan_invocation(ActionCall::find(planner.walk, action, None, object)?)?;
    let caller = caller.map(|job| job.address.clone());
    planner.invocations.lock().push(ActionInvocation { caller, ..invocation });
    Ok(())
}
