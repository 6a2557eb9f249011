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
pub use state::state;
use terrane_model::Name;
use terrane_model::state::{Output, indented};
use terrane_value::Value;
pub use why::why;
use writer::{Json, map, object};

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
