//! Has the provider plan one invocation.

use terrane_diagnostic::Reported;
use terrane_model::ActionInvocation;
use terrane_value::{Marks, Value};

use crate::instance::ActionCall;

/// What sets it off is for the caller to fill in.
pub fn plan_invocation(ActionCall { instance, config }: ActionCall) -> Result<ActionInvocation, Reported> {
    instance.accept(instance.provider.plan_action(instance.ty(), &config.without_marks_deep(Marks::ALL)))?;
    // A plan holds nothing ephemeral.
    let lasting = config.transform(&mut |_, value| {
        if value.marks().contains(Marks::EPHEMERAL) { Value::null(value.ty().clone()) } else { value }
    });
    let config = instance.remarked(&lasting, &lasting);
    Ok(ActionInvocation {
        address: instance.address,
        provider: instance.provider_address,
        config,
        trigger: None,
        caller: None,
    })
}
