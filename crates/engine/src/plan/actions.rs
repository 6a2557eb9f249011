//! Which actions an apply will invoke.

use terrane_config::ActionTrigger;
use terrane_diagnostic::{Diagnostic, Errors, OrReport, Reported, Sink};
use terrane_model::{Action, ActionInvocation, InstanceAddress, Mode, Target, Trigger, TriggerEvent};
use terrane_value::{Marks, Type, Value, convert};

use super::jobs::{Job, Standing};
use super::planner::Planner;
use crate::graph::{Block, Declaration, Graph};
use crate::halt::try_all;
use crate::instance::{ActionCall, Instance, no_such_action};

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

/// Plans the actions that `-invoke` names.
pub fn plan_invoked(planner: &Planner) -> Result<(), Reported> {
    let addresses = planner.request.options.invoke.iter().filter_map(|target| target.clone().into_instance().ok());
    try_all(addresses, |address| plan_instances(planner, &address))
}

/// An address without a key stands for all the instances of its action.
fn plan_instances(planner: &Planner, address: &InstanceAddress) -> Result<(), Reported> {
    let walk = planner.walk;
    if address.key.is_none()
        && let Some(block) = walk.graph.declared_block(&address.block())
        && let Declaration::Declared(config) = block.declaration
        && let Some(frame) = walk.values().frame_at(&address.module)
    {
        for (key, _) in walk.known_instances(frame, &config.repetition)? {
            plan_invocation(planner, &InstanceAddress { key, ..address.clone() }, None).or_report(walk.sink)?;
        }
        return Ok(());
    }
    plan_invocation(planner, address, None).or_report(walk.sink)
}

/// Plans the actions that the changes of a resource set off.
pub fn plan_triggers(planner: &Planner, block: &Block) -> Result<(), Reported> {
    let Some(jobs) = planner.jobs_of(block) else { return Ok(()) };
    try_all(&jobs.jobs, |job| plan_triggers_of_job(planner, block, job))
}

fn plan_triggers_of_job(planner: &Planner, block: &Block, job: &Job) -> Result<(), Reported> {
    let (Standing::Declared { config, frame, each }, Some(change)) = (&job.standing, job.change()) else {
        return Ok(());
    };
    let events = match change.action {
        Action::Create | Action::Replace(_) => [TriggerEvent::BeforeCreate, TriggerEvent::AfterCreate],
        Action::Update => [TriggerEvent::BeforeUpdate, TriggerEvent::AfterUpdate],
        _ => return Ok(()),
    };
    let sink = planner.walk.sink;
    let instance = Instance::declared(planner.walk, block, frame, job.address.key.clone(), each.clone())?;
    for (block_index, trigger) in config.lifecycle().action_triggers.iter().enumerate() {
        for event in events {
            if !trigger.events.contains(&event) || !holds(&instance, trigger).or_report(sink)? {
                continue;
            }
            for (list_index, action) in trigger.actions.iter().enumerate() {
                let cause = Trigger { resource: instance.address.clone(), event, block_index, list_index };
                plan_invocation(planner, &instance.referred(action)?, Some(cause))
                    .map_err(|errors| sink.fail(errors.map(|error| error.or_at(action.expression.span()))))?;
            }
        }
    }
    Ok(())
}

fn holds(instance: &Instance, trigger: &ActionTrigger) -> Result<bool, Errors> {
    let Some(condition) = &trigger.condition else { return Ok(true) };
    if let Ok(value) = convert(&instance.scope().evaluate(condition)?, &Type::Bool)
        && let Some(holds) = value.as_bool()
    {
        return Ok(holds);
    }
    Err(Diagnostic::error("Invalid action trigger condition")
        .at(condition.span())
        .detail("It must be true or false, and known during the plan.")
        .hint("Base it on variables or on configured arguments.")
        .into())
}

fn plan_invocation(planner: &Planner, address: &InstanceAddress, trigger: Option<Trigger>) -> Result<(), Errors> {
    let ActionCall { instance, config } = ActionCall::find(planner.walk, address)?;
    instance.unpack(instance.provider.plan_action(instance.ty(), &config.without_marks_deep(Marks::ALL)))?;
    // A plan holds nothing ephemeral.
    let lasting = config.transform(&mut |_, value| {
        if value.marks().contains(Marks::EPHEMERAL) { Value::null(value.ty().clone()) } else { value }
    });
    let config = instance.remarked(&lasting, &lasting);
    let provider = instance.provider_address;
    planner.invocations.lock().push(ActionInvocation { address: address.clone(), provider, config, trigger });
    Ok(())
}
