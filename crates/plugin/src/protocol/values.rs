//! Values, paths and diagnostics, to and from their messages.

use terrane_diagnostic::{Diagnostic, Errors, Severity};
use terrane_provider::Problem;
use terrane_value::{Path, PathStep, Type, Value, ValueError, json, msgpack};

use super::messages::{self as wire, DynamicValue};

/// The result is never `None`. It has the type of the fields that hold a value.
pub fn encode(value: &Value, ty: &Type) -> Result<Option<DynamicValue>, Diagnostic> {
    let encoded = msgpack::encode(value, ty).map_err(|error| {
        Diagnostic::error("A value does not fit its plugin's schema").detail(format!("It cannot be sent: {error}."))
    })?;
    Ok(Some(DynamicValue { msgpack: encoded.into(), ..DynamicValue::default() }))
}

/// An absent value is null.
pub fn decode(message: Option<DynamicValue>, ty: &Type) -> Result<Value, ValueError> {
    match message.unwrap_or_default() {
        DynamicValue { msgpack: bytes, .. } if !bytes.is_empty() => msgpack::decode(&bytes, ty),
        DynamicValue { json: text, .. } if !text.is_empty() => json::decode(&String::from_utf8_lossy(&text), ty),
        _ => Ok(Value::null(ty.clone())),
    }
}

/// The path ends before the first step that is empty.
pub fn path(message: wire::AttributePath) -> Path {
    message.steps.into_iter().map_while(path_step).collect()
}

fn path_step(step: wire::Step) -> Option<PathStep> {
    match step {
        wire::Step { attribute: Some(name), .. } => Some(PathStep::attribute(name)),
        wire::Step { key: Some(key), .. } => Some(PathStep::Index(Value::string(key))),
        wire::Step { index: Some(index), .. } => Some(PathStep::Index(Value::number(index))),
        _ => None,
    }
}

pub fn problems(diagnostics: Vec<wire::Diagnostic>) -> Vec<Problem> {
    diagnostics.into_iter().map(problem).collect()
}

fn problem(from: wire::Diagnostic) -> Problem {
    let severity = if from.severity == wire::SEVERITY_WARNING { Severity::Warning } else { Severity::Error };
    let path = from.attribute.map(path).filter(|path| !path.is_empty());
    Problem { diagnostic: Diagnostic::new(severity, from.summary).detail(from.detail), path }
}

/// Fails if any of the diagnostics is an error.
pub fn fail_on_errors(diagnostics: Vec<wire::Diagnostic>) -> Result<(), Errors> {
    Errors::check(problems(diagnostics).into_iter().map(|problem| problem.diagnostic).collect())
}
