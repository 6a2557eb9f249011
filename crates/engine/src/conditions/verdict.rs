//! Evaluates one condition.

use terrane_config::Condition;
use terrane_diagnostic::{Diagnostic, OrReport, Reported, Sink, Span};
use terrane_eval::{Scope, evaluate};
use terrane_value::{Marks, Type, Value, convert};

pub enum Verdict {
    Holds,
    NotKnownYet,
    /// The message is absent if it is secret, or not known.
    Fails {
        message: Option<String>,
    },
}

/// The error message is evaluated even if the condition holds, so that a mistake in it shows early.
pub fn judge(condition: &Condition, scope: &dyn Scope, sink: &Sink) -> Result<Verdict, Reported> {
    let holds = evaluate(&condition.condition, scope).or_report(sink);
    let message = evaluate(&condition.error_message, scope).or_report(sink)?;
    let rule = "A condition must be true or false";
    let holds = converted(&holds?, &Type::Bool, condition.condition.span(), rule).or_report(sink)?;
    match holds.as_bool() {
        Some(true) => return Ok(Verdict::Holds),
        None => return Ok(Verdict::NotKnownYet),
        Some(false) => {}
    }
    let rule = "An error message must be a string";
    let message = converted(&message, &Type::String, condition.error_message.span(), rule).or_report(sink)?;
    if message.marks().intersects(Marks::SENSITIVE | Marks::EPHEMERAL) {
        return Ok(Verdict::Fails { message: None });
    }
    Ok(Verdict::Fails { message: message.as_str().map(|text| text.trim().to_owned()) })
}

fn converted(value: &Value, ty: &Type, place: &Span, rule: &str) -> Result<Value, Diagnostic> {
    if let Ok(converted) = convert(value, ty)
        && !converted.is_null()
    {
        return Ok(converted);
    }
    let found = if value.is_null() { "null".to_owned() } else { format!("another {}", value.ty()) };
    Err(Diagnostic::error("Invalid condition")
        .at(place)
        .detail(format!("{rule}, and this is {found}."))
        .hint(format!("Make it a {ty}.")))
}
