//! Runs roots side by side, in the order of their links.

mod advice;
mod apply;
mod crew;
mod drift;
mod moves;
mod outcome;
mod planning;
mod prepare;
mod room;
mod saved;
mod schedule;
mod why;

pub use apply::{Applied, apply_all, apply_saved};
pub use crew::{Crew, CrewOptions, Milestone, Overseer};
pub use drift::drift_all;
pub use moves::MovesWritten;
pub use outcome::{Entry, Planned, RepositoryPlan};
pub use planning::{PlanRequest, plan_all};
pub use prepare::{init_all, validate_all};
pub use saved::{SavedForecasts, SavedRoots};
pub(crate) use schedule::{cores, each_side_by_side};
pub use why::{why, why_saved};
