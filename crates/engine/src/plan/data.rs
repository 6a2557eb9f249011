//! Reads a data source now, or plans to read it during the apply.

use terrane_config::Resource;
use terrane_diagnostic::{Errors, Reported};
use terrane_model::state::Object;
use terrane_model::{Action, InstanceAddress, Reason, ResourceChange};
use terrane_provider::Remote;
use terrane_value::{Marks, Value, ValueKind};

use super::jobs::{Finding, PriorObject};
use super::planner::Planner;
use crate::context::Link;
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
    let foreseen = foreseen_value(planner, instance, &config)?;
    let reason_to_wait = match reason_to_wait(planner, instance, wait_set, &config) {
        None if foreseen.is_some() => Some(Reason::ReadBecauseUpstreamChanges),
        reason => reason,
    };
    // A plan would have put it off, had it known what is missing.
    let follows_gap = planner.request.plans_changes() && !plans_changes;
    if follows_gap || (reason_to_wait.is_some() && !plans_changes) {
        // Without an apply to wait for, the last value is the best there is.
        finding.value = stored_value(planner, instance.block, &instance.address);
        return Ok(());
    }

    let unread = || instance.remarked(&unread_object(instance.schema(), &config.unmark_deep().0), &config);
    finding.has_read = reason_to_wait.is_none();
    let outcome = match (reason_to_wait, foreseen) {
        (Some(Reason::ReadBecauseUpstreamChanges), Some(foreseen)) => Ok(instance.remarked(&foreseen, &config)),
        (Some(_), _) => Ok(unread()),
        (None, _) => read_data(instance, &config, unread),
    };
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

/// Notes which root a remote state reads. It has a value here if that root's plan changes what there is to read.
fn foreseen_value(planner: &Planner, instance: &Instance, config: &Value) -> Result<Option<Value>, Reported> {
    let walk = planner.walk;
    let Some(upstreams) = walk.context.upstreams else { return Ok(None) };
    if !instance.address.resource.is_remote_state() || config.has_unknown() {
        return Ok(None);
    }
    let link = upstreams.link(&instance.address, &config.without_marks_deep(Marks::ALL));
    let Some(Link { read, foreseen }) = link.map_err(|error| instance.fail(error))? else { return Ok(None) };
    if foreseen.is_some() {
        walk.foresight.note_foreseen(instance.block.node, &read.root);
    }
    walk.foresight.note_read(read);
    Ok(foreseen)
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
    } else if wait_set.iter().any(|awaited| is_pending(planner, instance, awaited))
        || may_ask_for_what_is_to_come(planner, instance, config)
    {
        Some(Reason::ReadBecauseDependencyPending)
    } else {
        None
    }
}

/// Another root may know the name of an object that it has yet to make. A question that is the same as last time
/// cannot be about that.
fn may_ask_for_what_is_to_come(planner: &Planner, instance: &Instance, config: &Value) -> bool {
    let walk = planner.walk;
    if walk.context.upstreams.is_none() || !walk.foresight.reaches(instance.block.node) {
        return false;
    }
    let is_as_before = |stored: Value| is_part_of(&config.unmark_deep().0, &stored.unmark_deep().0);
    !instance.address.resource.is_remote_state()
        && !stored_value(planner, instance.block, &instance.address).is_some_and(is_as_before)
}

/// Whether an object has every value that a configuration sets.
fn is_part_of(config: &Value, stored: &Value) -> bool {
    if config.is_null() {
        return true;
    }
    if config.element_count().is_none() {
        return equal(config, stored);
    }
    if let ValueKind::Set(elements) = config.kind() {
        return elements.iter().all(|element| stored.children().any(|other| is_part_of(element, other)));
    }
    // A block that is not written is empty, and the provider may have filled it in.
    let is_as_long = config.element_count() == stored.element_count() || config.element_count() == Some(0);
    is_as_long && config.steps().all(|(step, part)| stored.child(&step).is_some_and(|other| is_part_of(part, other)))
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
