//! The operations that plan: each takes a [`Setup`], holds the lock while it works, and lets go of it however it ends.

mod apply;
mod generated;
mod import;
mod inspection;
mod journaling;
mod locked;
mod operator;
mod plan;
mod refresh;
mod setup;
mod why;

pub use apply::{Applied, Rounds, apply, apply_saved};
pub use generated::Generation;
pub use import::import;
pub use inspection::Inspection;
pub use locked::Run;
pub use operator::{Milestone, Operator};
pub use plan::{PlanRequest, plan};
pub use refresh::refresh;
pub use setup::Setup;
pub use why::{why, why_saved};
