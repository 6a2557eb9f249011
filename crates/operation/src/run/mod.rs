//! The operations that plan: each takes a [`Setup`]. One that holds the lock lets go of it however it ends.

mod apply;
mod drift;
mod generated;
mod import;
mod inspection;
mod journaling;
mod locked;
mod operator;
mod plan;
mod query;
mod refresh;
mod remembering;
mod setup;
mod why;

pub use apply::{APPLY_LOCK_PURPOSE, Applied, Rounds, advice_on_ignored_flag, apply, apply_saved};
pub use drift::drift;
pub use generated::{Generation, write_new_file};
pub use import::import;
pub use inspection::Inspection;
pub use journaling::journal_settings;
pub use locked::Run;
pub use operator::{Milestone, Operator};
pub use plan::{PLAN_LOCK_PURPOSE, PlanRequest, plan};
pub use query::query;
pub use refresh::refresh;
pub use setup::Setup;
pub use why::{why, why_saved};
