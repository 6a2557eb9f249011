//! Reads a data source now, or plans to read it during the apply.

use terrane_config::Resource;
use terrane_diagnostic::{Errors, Reported};
use terrane_model::state::Object;
use terrane_model::{Action, InstanceAddress, Reason, ResourceChange};
use terrane_provider::Remote;
use terrane_value::Value;

use super::jobs::{Finding, PriorObject};
use super::planner::Planner;
use crate::graph::Block;
use crate::instance::{Instance, evaluated_config, read_data, store, validate};
use crate::object::{decode_stored, equal, unread_object};

pub fn plan_data(
    planner: &Planner,
    instance: &Instance,
    declared: &Resource,
    wait_set: &[&Block],
    finding: &mut Finding,
) -> Result<(), Reported> {
    instance.check_preconditions()?;
    let config = evaluated_config(instance, declared)?;
    if let Err(errors) = validate(instance, &config) {
        return keep_if_gap_is_to_blame(planner, instance, declared, errors, finding);
    }
    let plans_changes = planner.plans_changes(instance.block);
    let reason_to_wait = reason_to_wait(planner, instance, wait_set, &config);
    // A plan would have put it off, had it known what is missing.
    let follows_gap = planner.request.plans_changes() && !plans_changes;
    if follows_gap || (reason_to_wait.is_some() && !plans_changes) {
        // Without an apply to wait for, the last value is the best there is.
        finding.value = stored_value(planner, instance.block, &instance.address);
        return Ok(());
    }

    let unread = || instance.remarked(&unread_object(instance.schema(), &config.unmark_deep().0), &config);
    finding.has_read = reason_to_wait.is_none();
    let outcome = if reason_to_wait.is_some() { Ok(unread()) } else { read_data(instance, &config, unread) };
    let value = match outcome {
        Ok(value) => value,
        Err(errors) => return keep_if_gap_is_to_blame(planner, instance, declared, errors, finding),
    };
    let mut object = None;
    if reason_to_wait.is_none() && !value.has_unknown() {
        object = Some(store(instance, &Remote::new(value.clone()), &Object::default())?);
    }
    finding.drift = difference_from_state(planner, instance, object.as_deref(), &value).map(Box::new);
    finding.prior = Some(PriorObject { provider: instance.provider_address.clone(), object });

    let reason_to_read_at_apply = match reason_to_wait {
        None if declared.check.is_some() && plans_changes => Some(Reason::ReadBecauseCheckNested),
        reason => reason,
    };
    if reason_to_read_at_apply.is_some() {
        finding.change = Some(Box::new(ResourceChange {
            action: Action::Read,
            reason: reason_to_read_at_apply,
            moved_from: planner.moved_from(&instance.address),
            after: value.clone(),
            ..instance.no_change(None)
        }));
    }
    instance.check_postconditions(finding.value.insert(value))
}

pub fn stored_value(planner: &Planner, block: &Block, address: &InstanceAddress) -> Option<Value> {
    decode_stored(&block.schema.block, planner.state.object(address, None)?)
}

/// A provider may refuse an argument that missing instances have left empty, as in `try(a.b[0].id, "")`.
fn keep_if_gap_is_to_blame(
    planner: &Planner,
    instance: &Instance,
    declared: &Resource,
    errors: Errors,
    finding: &mut Finding,
) -> Result<(), Reported> {
    let second_try = instance.scope().avoiding_gaps().map(|scope| scope.decode(&declared.body, instance.schema()));
    let is_made_from_gap = matches!(second_try, Some(Ok(config)) if config.has_unknown());
    if !is_made_from_gap || !planner.walk.gaps().reaches(instance.block.node) {
        return Err(planner.walk.sink.fail(errors));
    }
    planner.walk.gaps().excuse(Some(&declared.span));
    finding.value = stored_value(planner, instance.block, &instance.address);
    Ok(())
}

fn reason_to_wait(planner: &Planner, instance: &Instance, wait_set: &[&Block], config: &Value) -> Option<Reason> {
    if config.has_unknown() {
        Some(Reason::ReadBecauseConfigUnknown)
    } else if wait_set.iter().any(|awaited| is_pending(planner, instance, awaited)) {
        Some(Reason::ReadBecauseDependencyPending)
    } else {
        None
    }
}

/// Changes in the other instances of the data source's own module do not count.
fn is_pending(planner: &Planner, instance: &Instance, awaited: &Block) -> bool {
    let Some(jobs) = planner.jobs_of(awaited) else { return false };
    if awaited.address.module == instance.block.address.module {
        jobs.pending().contains_key(&instance.address.module)
    } else {
        !jobs.pending().is_empty()
    }
}

/// `new` is the object for `value`, if that has been read. Comparing it first spares decoding the old one.
fn difference_from_state(
    planner: &Planner,
    instance: &Instance,
    new: Option<&Object>,
    value: &Value,
) -> Option<ResourceChange> {
    let old = planner.state.object(&instance.address, None)?;
    if new == Some(old) {
        return None;
    }
    let before = decode_stored(instance.schema(), old)?;
    if equal(value, &before) {
        return None;
    }
    Some(ResourceChange { action: Action::Read, before, after: value.clone(), ..instance.no_change(None) })
}
