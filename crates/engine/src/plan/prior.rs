//! Finds out what a managed object is now, before anything is planned for it.

use terrane_diagnostic::Reported;
use terrane_model::{Action, DeposedKey, ResourceChange};
use terrane_provider::Remote;

use super::jobs::{Finding, Job};
use super::planner::Planner;
use crate::instance::{Instance, Loaded, adopt, load, refresh};

/// The stored object of an instance, upgraded, and converted if a move has given it another type.
pub fn load_prior(
    planner: &Planner,
    instance: &Instance,
    deposed: Option<DeposedKey>,
) -> Result<Option<Loaded>, Reported> {
    let Some(stored) = planner.state.object(&instance.address, deposed) else { return Ok(None) };
    let loaded = match planner.moves.origin(&instance.address, &instance.provider_address) {
        Some(origin) => load(instance, &adopt(instance, stored, &origin)?)?,
        None => load(instance, stored)?,
    };
    Ok(if loaded.remote.value.is_null() { None } else { Some(loaded) })
}

/// Loads an object and refreshes it, as far as that has not been done ahead.
pub fn current_prior(
    planner: &Planner,
    instance: &Instance,
    job: &Job,
    finding: &mut Finding,
) -> Result<Option<Loaded>, Reported> {
    if let Some(early) = planner.early_reads.take(instance, job.deposed) {
        planner.walk.sink.report_all(early.warnings);
        return refresh_prior(planner, instance, job, early.loaded, early.current, finding);
    }
    match load_prior(planner, instance, job.deposed)? {
        Some(loaded) => refresh_prior(planner, instance, job, loaded, None, finding),
        None => Ok(None),
    }
}

/// Reads an object again, unless it was `read_ahead`, and notes any drift. Gives nothing if it is gone.
pub fn refresh_prior(
    planner: &Planner,
    instance: &Instance,
    job: &Job,
    loaded: Loaded,
    read_ahead: Option<Remote>,
    finding: &mut Finding,
) -> Result<Option<Loaded>, Reported> {
    let Loaded { remote: before, stored } = loaded;
    finding.has_read = read_ahead.is_none();
    let remote = refresh(instance, &before, job.deposed, read_ahead)?;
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
