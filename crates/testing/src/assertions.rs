//! The `assert` blocks of a run.

use terrane_config::Condition;
use terrane_diagnostic::{Diagnostic, Errors, OrReport, Sink};
use terrane_engine::ErrorMessage;
use terrane_eval::{Scope, evaluate, with_involved};
use terrane_render::text::value_diff;
use terrane_syntax::{BinaryOperator, Expression, ExpressionKind};
use terrane_value::{Type, Value, convert};

use crate::report::Status;

/// A false assertion is a failure, and one that cannot be decided is an error. Both are reported.
pub fn check(assertions: &[Condition], scope: &dyn Scope, sink: &Sink) -> Status {
    let statuses = assertions.iter().map(|assertion| check_one(assertion, scope, sink));
    statuses.max().unwrap_or(Status::Pass)
}

fn check_one(assertion: &Condition, scope: &dyn Scope, sink: &Sink) -> Status {
    let message = ErrorMessage::of(assertion, scope);
    let status = match failure_of(assertion, &message, scope).or_report(sink) {
        Ok(None) => Status::Pass,
        Ok(Some(failure)) => {
            sink.report(failure);
            Status::Fail
        }
        Err(_reported) => Status::Error,
    };
    let Ok(warning) = message.review(status == Status::Fail).or_report(sink) else { return Status::Error };
    sink.report_all(warning);
    status
}

fn failure_of(assertion: &Condition, message: &ErrorMessage, scope: &dyn Scope) -> Result<Option<Diagnostic>, Errors> {
    let about =
        |diagnostic: Diagnostic| with_involved(diagnostic.at(assertion.condition.span()), &assertion.condition, scope);
    let holds = evaluate(&assertion.condition, scope)?;
    if holds.is_unknown() {
        let unknown = Diagnostic::error("Unknown condition value")
            .detail("The condition depends on a value that is known only after an apply.")
            .hint("Use command = apply, or give the value in an override or mock with override_during = plan.");
        return Err(about(unknown).into());
    }
    let holds = convert(&holds, &Type::Bool).ok().and_then(|holds| holds.as_bool()).ok_or_else(|| {
        about(
            Diagnostic::error("Invalid condition")
                .detail("It must be true or false.")
                .hint("Compare the value with something."),
        )
    })?;
    if holds {
        return Ok(None);
    }
    let failure = about(Diagnostic::error("Test assertion failed").detail(message.text_or_excuse()));
    Ok(Some(with_diff(failure, &assertion.condition, scope)))
}

/// Shows how the sides of `a == b` differ: collections are otherwise only counted, and may differ in type alone.
fn with_diff(mut failure: Diagnostic, condition: &Expression, scope: &dyn Scope) -> Diagnostic {
    let Some((left, right)) = false_equality(condition, scope) else { return failure };
    if !left.has_marks() && !right.has_marks() && !left.is_null() && !right.is_null() {
        let [one, other] = [&left, &right].map(|side| side.ty().friendly_name());
        if one != other {
            failure = failure.involving("the types", format!("differ: {one} on the left, {other} on the right"));
        }
    }
    match value_diff(&left, &right) {
        Some(diff) => failure.involving("Diff:", format!("- left side, + right side\n{}", diff.trim_end())),
        None if left.has_marks() || right.has_marks() => failure.involving("the sides", "differ in a sensitive value"),
        None => failure.involving("the sides", "differ only in the types of their parts"),
    }
}

/// The sides of the `==` that has made a condition false: itself, or the first such among the terms of an `&&`.
fn false_equality(condition: &Expression, scope: &dyn Scope) -> Option<(Value, Value)> {
    match condition.kind() {
        ExpressionKind::Parenthesized(inner) | ExpressionKind::Interpolation(inner) => false_equality(inner, scope),
        ExpressionKind::Binary(first, rest) => match &rest[..] {
            [(BinaryOperator::Equal, second)] if evaluate(condition, scope).ok()?.as_bool() == Some(false) => {
                Some((evaluate(first, scope).ok()?, evaluate(second, scope).ok()?))
            }
            [(BinaryOperator::And, _), ..] => {
                let mut terms = std::iter::once(first).chain(rest.iter().map(|(_, term)| term));
                terms.find_map(|term| false_equality(term, scope))
            }
            _ => None,
        },
        _ => None,
    }
}
