//! The actions that the changes of a resource set off.

use terrane_config::ActionTrigger;
use terrane_diagnostic::{Diagnostic, Errors, OrReport, Reported, Span};
use terrane_model::{Action, ActionInvocation, Name, PlanMode, ResourceChange, Trigger, TriggerEvent};
use terrane_syntax::Step;
use terrane_value::{Marks, Type, Value, convert};

use super::invocation::plan_invocation;
use crate::graph::{Block, Declaration};
use crate::halt::try_all;
use crate::instance::{ActionCall, Instance, evaluated_config};
use crate::messages::placed;
use crate::plan::jobs::{Job, Standing};
use crate::plan::planner::Planner;

pub fn plan_triggers(planner: &Planner, block: &Block) -> Result<(), Reported> {
    let Some(jobs) = planner.jobs_of(block) else { return Ok(()) };
    try_all(&jobs.jobs, |job| plan_triggers_of_job(planner, block, job))
}

fn plan_triggers_of_job(planner: &Planner, block: &Block, job: &Job) -> Result<(), Reported> {
    let walk = planner.walk;
    let Some(change) = job.change().filter(|change| change.action != Action::NoOp) else { return Ok(()) };
    let instance = &match &job.standing {
        Standing::Declared { frame, each, .. } => {
            Instance::declared(walk, block, frame, job.address.key.clone(), each.clone())?
        }
        _ => Instance::at(walk, block, job.address.clone(), change.provider.clone()).or_report(walk.sink)?,
    };
    let mut found = match change.action {
        Action::Create | Action::Replace(_) => {
            set_off(instance, change, [TriggerEvent::BeforeCreate, TriggerEvent::AfterCreate])?
        }
        Action::Update => set_off(instance, change, [TriggerEvent::BeforeUpdate, TriggerEvent::AfterUpdate])?,
        _ => Vec::new(),
    };
    // The walk before a destroy only refreshes, so what it would delete does not matter.
    if planner.request.options.mode == PlanMode::Normal {
        found.extend(set_off_by_delete(instance, change)?);
    }
    planner.invocations.lock().extend(found);
    Ok(())
}

pub fn set_off_by_delete(instance: &Instance, change: &ResourceChange) -> Result<Vec<ActionInvocation>, Reported> {
    if !change.action.deletes() || !instance.block.has_destroy_triggers() {
        return Ok(Vec::new());
    }
    let Some(instance) = instance.in_its_module() else {
        instance.walk.sink.report(actions_are_gone(instance));
        return Ok(Vec::new());
    };
    set_off(&instance, change, [TriggerEvent::BeforeDestroy, TriggerEvent::AfterDestroy])
}

fn set_off(
    instance: &Instance,
    change: &ResourceChange,
    events: [TriggerEvent; 2],
) -> Result<Vec<ActionInvocation>, Reported> {
    let walk = instance.walk;
    let mut found = Vec::new();
    for (block_index, trigger) in instance.block.triggers().iter().enumerate() {
        for event in events {
            if !trigger.events.contains(&event) || !holds(instance, trigger).or_report(walk.sink)? {
                continue;
            }
            let caller = if event.is_of_destroy() { &change.before } else { &change.after };
            for (list_index, action) in trigger.actions.iter().enumerate() {
                let place = action.expression.span();
                let call = ActionCall::find(walk, &instance.referred(action)?, Some(place), || Ok(caller.clone()))?;
                if event.is_of_destroy() {
                    check_settled(&call, place).or_report(walk.sink)?;
                } else if event.is_before() {
                    check_caller_is_ready(instance, change, &call)?;
                }
                let (resource, deposed) = (change.address.clone(), change.deposed);
                let trigger = Some(Trigger { resource, deposed, event, block_index, list_index });
                found.push(ActionInvocation { trigger, ..plan_invocation(call)? });
            }
        }
    }
    Ok(found)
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

/// Deletes come before the writes that they would have to wait for, so their actions run as the plan holds them.
fn check_settled(call: &ActionCall, place: &Span) -> Result<(), Diagnostic> {
    if !call.config.has_unknown() && !call.config.deep_marks().contains(Marks::EPHEMERAL) {
        return Ok(());
    }
    Err(Diagnostic::error("Invalid action for a destroy event")
        .at(place)
        .detail(format!(
            "The configuration of {} must be known during the plan, and hold nothing ephemeral.",
            call.instance.address
        ))
        .hint("Use `caller` for the attributes of the object that is destroyed."))
}

/// Refuses now what the apply could only refuse half-way, as after the delete of a replacement.
fn check_caller_is_ready(caller: &Instance, change: &ResourceChange, call: &ActionCall) -> Result<(), Reported> {
    let Declaration::Declared(declared) = caller.block.declaration else { return Ok(()) };
    if !call.instance.block.uses_caller() || !call.config.has_unknown() {
        return Ok(());
    }
    let config = evaluated_config(caller, declared)?;
    let comes_with_the_change =
        |name: &Name, planned: &Value| planned.is_unknown() && config.get(name).is_some_and(Value::is_null);
    for reference in &call.instance.block.caller_uses {
        let wanted = reference.rest().first().and_then(Step::attribute);
        let mut used =
            change.after.entries().into_iter().flatten().filter(|(name, _)| wanted.is_none_or(|it| it == *name));
        if let Some((name, _)) = used.find(|(name, planned)| comes_with_the_change(name, planned)) {
            let error = Diagnostic::error("An action needs a value that will not exist yet")
                .at(&reference.span)
                .detail(format!("It runs before the change that gives {} its {name}.", change.address))
                .hint("Use only the arguments of `caller`, or run the action after the change.");
            return Err(caller.walk.sink.fail(error));
        }
    }
    Ok(())
}

fn actions_are_gone(instance: &Instance) -> Diagnostic {
    let module = &instance.address.module;
    let advice = Diagnostic::advice("Destroy actions will not run")
        .detail(format!("{module} is no longer declared, and its actions are gone with it."))
        .hint(format!("To run them, put it back, and first run `terrane destroy -target='{module}'`."));
    placed(advice, instance.block.span())
}
