//! Functions that give something new each time, and so are unknown until apply.

use std::sync::Arc;

use terrane_eval::{Call, CallError, Function, Parameter};
use terrane_value::{Type, Value};
use uuid::Uuid;

use super::with_context;
use crate::arguments::{Arguments, CallResult, number, string, unknown_result};
use crate::text::Timestamp;
use crate::{Context, Library};

const DEFAULT_COST: u32 = 10;

pub fn define(library: &mut Library, context: &Arc<Context>) {
    library.add(
        "timestamp",
        "Gives the time now, in UTC.",
        impure(context, [], |_| Ok(Timestamp::now().to_string().into())),
    );
    library.add("uuid", "Gives a new random UUID.", impure(context, [], |_| Ok(Uuid::new_v4().to_string().into())));
    library.add(
        "bcrypt",
        "Hashes a string with bcrypt and a new random salt.",
        impure(context, [string("str")], hash_password).variadic(number("cost")),
    );
    library.add(
        "plantimestamp",
        "Gives the time at which the plan was made, in UTC.",
        with_context(context, [], Type::String, |context, call| {
            context.plan_timestamp.as_deref().map_or_else(|| unknown_result(call), |time| Ok(time.into()))
        }),
    );
}

fn impure(context: &Arc<Context>, parameters: impl Into<Vec<Parameter>>, compute: fn(&Call) -> CallResult) -> Function {
    with_context(context, parameters, Type::String, move |context, call| {
        if context.pure_only { unknown_result(call) } else { compute(call) }
    })
    .never_null()
}

fn hash_password(call: &Call) -> CallResult {
    let cost = match call.arguments.len() {
        1 => DEFAULT_COST,
        2 => match call.integer(1)? {
            ..4 => DEFAULT_COST,
            cost @ 4..=31 => cost as u32,
            _ => return Err(CallError::argument(1, "the cost can be at most 31")),
        },
        _ => return Err(CallError::argument(2, "only one cost can be given")),
    };
    if call.text(0).len() > 72 {
        return Err(CallError::argument(0, "bcrypt takes at most 72 bytes"));
    }
    let hash = bcrypt::hash_with_result(call.text(0), cost).map_err(CallError::general)?;
    Ok(Value::from(hash.format_for_version(bcrypt::Version::TwoA)))
}
