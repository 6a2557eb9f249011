//! Invokes actions, and does what their triggers ask for after a failure.

use std::sync::Arc;

use terrane_config::ActionFailure;
use terrane_diagnostic::{Diagnostic, Errors, OrReport, Reported, Severity};
use terrane_model::state::Object;
use terrane_model::{ActionInvocation, Event, InstanceKey, Record, TriggerEvent};
use terrane_value::{Marks, Type, Value};

use super::applier::Applier;
use crate::instance::{ActionCall, Instance, evaluated_config, no_such_action};
use crate::object::{decode_stored, proposed_object, without_write_only};
use crate::steps::{ChangeId, OwnedChange, written_trigger};

/// Invokes an action that stands beside a write, or that `-invoke` has asked for.
pub fn invoke(applier: &Applier, invocation: &ActionInvocation) -> Result<(), Reported> {
    let call = ActionCall::find(applier.walk, &invocation.address, None, || caller_of(applier, invocation))?;
    if call.config.has_unknown() {
        let error = Diagnostic::error("The configuration of an action is not known")
            .detail(format!("{} needs a value that does not exist yet when it is invoked.", invocation.address))
            .hint("Before a change, use only the arguments of `caller`. Its computed attributes come with the change.");
        return Err(call.instance.fail(error));
    }
    carry_out(applier, invocation, call)
}

/// Invokes the actions on one side of a delete, as the plan holds them.
pub fn invoke_around_delete(applier: &Applier, id: ChangeId, event: TriggerEvent) -> Result<(), Reported> {
    let walk = applier.walk;
    for &invocation in applier.steps.around_deletes.get(&id).into_iter().flatten() {
        if invocation.trigger.as_ref().is_some_and(|trigger| trigger.event == event) {
            let ActionInvocation { address, provider, config, .. } = invocation;
            let block = walk.graph.declared_block(&address.block());
            let block = block.ok_or_else(|| no_such_action(address)).or_report(walk.sink)?;
            let instance = Instance::at(walk, block, address.clone(), provider.clone()).or_report(walk.sink)?;
            carry_out(applier, invocation, ActionCall { instance, config: config.clone() })?;
        }
    }
    Ok(())
}

fn carry_out(applier: &Applier, invocation: &ActionInvocation, call: ActionCall) -> Result<(), Reported> {
    let ActionCall { instance, config } = call;
    let context = applier.walk.context;
    applier.ledger.ask_to_start()?;
    context.emit(Event::ActionStarted { invocation });
    let config = config.without_marks_deep(Marks::ALL);
    let mut progress = |message: &str| context.emit(Event::ActionProgress { invocation, message });
    let result = instance.unpack(instance.provider.invoke_action(instance.ty(), &config, &mut progress));
    let error = match &result {
        Ok(()) => None,
        Err(errors) => errors.first().map(|first| first.summary.as_str()),
    };
    context.emit(Event::ActionFinished { invocation, error });
    result.or_else(|errors| handle_failure(applier, invocation, errors))
}

fn handle_failure(applier: &Applier, invocation: &ActionInvocation, errors: Errors) -> Result<(), Reported> {
    let walk = applier.walk;
    let Some(trigger) = &invocation.trigger else { return Err(walk.sink.fail(errors)) };
    match written_trigger(walk.graph, trigger).and_then(|written| written.on_failure) {
        // An interrupt is no failure of the action's own.
        Some(ActionFailure::Continue) if !walk.context.cancellation.is_cancelled() => {
            for mut tolerated in errors {
                tolerated.severity = Severity::Warning;
                walk.sink.report(tolerated);
            }
            return Ok(());
        }
        Some(ActionFailure::Taint) if trigger.event == TriggerEvent::AfterCreate => {
            if let Some(id) = applier.steps.changes.set_off(trigger) {
                _ = taint(applier, id);
            }
        }
        _ => {}
    }
    Err(walk.sink.fail(errors))
}

fn taint(applier: &Applier, id: ChangeId) -> Result<(), Reported> {
    let change = applier.steps.changes[id].change;
    let Some(stored) = applier.ledger.stored(&change.address, None) else { return Ok(()) };
    applier.ledger.record(Record::Object {
        address: change.address.clone(),
        deposed: None,
        provider: change.provider.with_key(InstanceKey::None),
        object: Some(Arc::new(Object { tainted: true, ..(*stored).clone() })),
    })
}

fn caller_of(applier: &Applier, invocation: &ActionInvocation) -> Result<Value, Reported> {
    let found = match &invocation.trigger {
        Some(trigger) => match applier.steps.changes.set_off(trigger) {
            Some(id) if trigger.event.is_before() => about_to_be_written(applier, id)?,
            Some(id) => applier.outcome(id),
            None => None,
        },
        None => invocation.caller.as_ref().and_then(|address| {
            let block = applier.walk.graph.declared_block(&address.block())?;
            decode_stored(&block.schema.block, applier.plan.prior_state.object(address, None)?)
        }),
    };
    Ok(found.unwrap_or_else(|| Value::unknown(Type::Dynamic)))
}

/// The planned object, with the arguments that have become known since the plan.
fn about_to_be_written(applier: &Applier, id: ChangeId) -> Result<Option<Value>, Reported> {
    let OwnedChange { change, block } = applier.steps.changes[id];
    let Some(declared) = applier.progress[id].declared.get() else { return Ok(None) };
    let key = change.address.key.clone();
    let instance = &Instance::declared(applier.walk, block, declared.frame, key, declared.each.clone())?;
    let config = evaluated_config(instance, declared.config)?;
    let configured = proposed_object(instance.schema(), &change.after, &without_write_only(instance.schema(), &config));
    // What the plan knew stands, since `ignore_changes` or the provider may have had a say in it.
    let filled = change.after.transform(&mut |path, planned| match configured.get_path(path) {
        Some(known) if planned.is_unknown() => known.with_marks(planned.marks()),
        _ => planned,
    });
    Ok(Some(filled))
}
