//! Many roots as one run: finding them, linking them, and planning each against what the others will output.
//!
//! Invariant: each root is an ordinary run, with its own environment, lock, journal and providers. It is planned
//! against another's planned outputs only if it is applied after that one, and not at all if that one fails.
//!
//! A command surveys a [`Repository`], makes a [`Selection`] of its roots, and runs them with a [`Crew`]. This crate
//! never prints: it shows and asks through an [`Overseer`].

mod order;
mod root;
mod run;
mod selection;
mod settings;
mod survey;

pub use root::{Root, Variant};
pub use run::{
    Applied, Crew, CrewOptions, Entry, Milestone, MovesWritten, Overseer, PlanRequest, Planned, RepositoryPlan,
    SavedForecasts, SavedRoots, apply_all, apply_saved, drift_all, init_all, plan_all, validate_all, why, why_saved,
};
pub use selection::{Criteria, Selection};
pub use survey::{Link, LinkEnd, Repository, Surveyed};

/// Of the roots or objects in one message.
const MOST_LISTED: usize = 20;
