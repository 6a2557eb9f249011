//! Values, paths and diagnostics, to and from their messages.

use terrane_diagnostic::{Diagnostic, Errors, Severity};
use terrane_provider::Problem;
use terrane_value::{Path, PathStep, Type, Value, ValueError, json, msgpack};

use super::messages::{self as wire, DynamicValue};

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

pub fn path(message: wire::AttributePath) -> Path {
    let step = |step: wire::Step| {
        let key = step.key.map(Value::string).or(step.index.map(Value::number));
        step.attribute.map(PathStep::attribute).or(key.map(PathStep::Index))
    };
    message.steps.into_iter().map_while(step).collect()
}

pub fn problems(diagnostics: Vec<wire::Diagnostic>) -> Vec<Problem> {
    let problem = |from: wire::Diagnostic| {
        let severity = if from.severity == wire::SEVERITY_WARNING { Severity::Warning } else { Severity::Error };
        let path = from.attribute.map(path).filter(|path| !path.is_empty());
        Problem { diagnostic: Diagnostic::new(severity, from.summary).detail(from.detail), path }
    };
    diagnostics.into_iter().map(problem).collect()
}

/// Fails if any of the diagnostics is an error.
pub fn errors(diagnostics: Vec<wire::Diagnostic>) -> Result<(), Errors> {
    Errors::check(problems(diagnostics).into_iter().map(|problem| problem.diagnostic).collect())
}
