//! What people read.

mod diagnostics;
mod events;
mod generated;
mod graph;
mod history;
mod listing;
mod module_call;
mod plan;
mod providers;
mod state;
mod value;
mod value_diff;
mod why;

use std::borrow::Cow;

pub use diagnostics::{Report, Reporter, messages};
pub use events::{applied, event, of_root, overdue};
pub use generated::generated_config;
pub(crate) use generated::resource_block;
pub use graph::{graph, mermaid};
pub use history::history;
pub use listing::{adopting_config, empty_lists};
pub(crate) use listing::{adopting_resource, import_block};
pub(crate) use plan::{Entry, Section, entries, headline, is_shown, refreshed, write_nothing_to_do};
pub use plan::{plan, summary};
pub use providers::providers;
pub use state::{instance, state};
pub use value::{applied_outputs, outputs, value};
pub use value_diff::value_diff;
pub use why::why;

/// Bare where the language allows that.
pub(crate) fn attribute_name(name: &str) -> Cow<'_, str> {
    if terrane_syntax::is_identifier(name) { name.into() } else { terrane_value::text::quote(name).into() }
}
