//! The JSON documents that tools read.

mod checks;
mod configuration;
pub(crate) mod diagnostics;
mod expressions;
mod plan;
mod schemas;
mod state;
pub(crate) mod verbose;
mod why;
pub(crate) mod writer;

use std::collections::BTreeMap;

pub use diagnostics::validation;
pub use plan::plan;
pub(crate) use plan::{reason_name, write_importing};
pub use schemas::provider_schemas;
pub use state::{shown_instance, state, stored_instance};
use terrane_diagnostic::Diagnostic;
use terrane_model::Name;
use terrane_model::state::{Output, indented};
use terrane_value::Value;
pub use why::why;
use writer::{Json, array, map, object};

/// `output -json`
pub fn outputs(outputs: &BTreeMap<Name, Output>) -> String {
    let described = outputs.iter().map(|(name, Output { value, sensitive })| {
        (name, object(move |it| _ = it.add("sensitive", *sensitive).add("type", value.ty()).add("value", value)))
    });
    indented(&map(described).to_text())
}

/// `output -json NAME`
pub fn value(value: &Value) -> String {
    value.to_line()
}

/// `workspace list -json`
pub fn workspaces(names: &[String], selected: &str, diagnostics: &[Diagnostic]) -> String {
    let described =
        names.iter().map(|name| object(move |it| _ = it.add("name", name).add("is_current", name == selected)));
    diagnostics::with_diagnostics(diagnostics, |it| _ = it.add("workspaces", array(described)))
}
