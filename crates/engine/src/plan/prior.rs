//! Finds out what a managed object is now, before anything is planned for it.

use terrane_diagnostic::Reported;
use terrane_model::{Action, ResourceChange};

use super::jobs::{Finding, Job};
use super::planner::Planner;
use crate::instance::{Instance, Loaded, adopt, load, refresh};

/// The stored object of a job, upgraded, and converted if a move has given it another type.
pub fn load_prior(planner: &Planner, instance: &Instance, job: &Job) -> Result<Option<Loaded>, Reported> {
    let Some(stored) = planner.state.object(&job.address, job.deposed) else { return Ok(None) };
    let loaded = match planner.moves.origin(&job.address, &instance.provider_address) {
        Some(origin) => load(instance, &adopt(instance, stored, &origin)?)?,
        None => load(instance, stored)?,
    };
    Ok(if loaded.remote.value.is_null() { None } else { Some(loaded) })
}

/// Reads an object again, and notes any drift. Gives nothing if there was no object, or if it is gone.
pub fn refresh_prior(
    planner: &Planner,
    instance: &Instance,
    job: &Job,
    loaded: Option<Loaded>,
    finding: &mut Finding,
) -> Result<Option<Loaded>, Reported> {
    let Some(Loaded { remote: before, stored }) = loaded else { return Ok(None) };
    let remote = refresh(instance, &before, job.deposed)?;
    let action = if remote.value.is_null() {
        Action::Delete
    } else if remote.value != before.value {
        Action::Update
    } else {
        Action::NoOp
    };
    let moved_from = planner.moved_from(&job.address);
    // A plan without changes has nowhere else to show a move.
    let shows_a_move = moved_from.is_some() && !planner.request.plans_changes();
    if job.deposed.is_none() && (action != Action::NoOp || shows_a_move) {
        finding.drift = Some(Box::new(ResourceChange {
            action,
            moved_from,
            after: remote.value.clone(),
            before_identity: None,
            after_identity: None,
            ..instance.no_change(Some(&before))
        }));
    }
    Ok(if action == Action::Delete { None } else { Some(Loaded { remote, stored }) })
}
