//! Invokes an action.

use terrane_diagnostic::{OrReport, Reported};
use terrane_model::{ActionInvocation, Event};
use terrane_value::Marks;

use super::ledger::Ledger;
use crate::instance::ActionCall;
use crate::walk::Walk;

pub fn invoke(walk: &Walk, ledger: &Ledger, invocation: &ActionInvocation) -> Result<(), Reported> {
    let ActionCall { instance, config } = ActionCall::find(walk, &invocation.address).or_report(walk.sink)?;
    ledger.ask_to_start()?;
    walk.context.emit(Event::ActionStarted { invocation });
    let config = config.without_marks_deep(Marks::ALL);
    let mut progress = |message: &str| walk.context.emit(Event::ActionProgress { invocation, message });
    let result = instance.unpack(instance.provider.invoke_action(instance.ty(), &config, &mut progress));
    let error = match &result {
        Ok(()) => None,
        Err(errors) => errors.first().map(|first| first.summary.as_str()),
    };
    walk.context.emit(Event::ActionFinished { invocation, error });
    result.or_report(walk.sink)
}
