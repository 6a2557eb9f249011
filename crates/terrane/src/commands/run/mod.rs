//! The commands that plan, and what they share.

mod apply;
mod approval;
mod drift;
mod flags;
mod import;
mod parallelism;
mod plan;
mod profiling;
mod query;
mod refresh;
mod view;
mod why;

pub use apply::{Apply, Destroy};
pub use approval::ask_for_approval;
pub use drift::Drift;
pub use import::Import;
pub use plan::Plan;
pub use query::Query;
pub use refresh::Refresh;
pub use view::RunView;
pub use why::Why;
