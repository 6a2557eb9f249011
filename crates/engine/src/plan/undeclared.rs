//! Plans an object that only the state has: an orphan, or a deposed object.

use terrane_diagnostic::{Diagnostic, OrReport, Reported, Sink};
use terrane_model::{Action, Mode, Reason, Refresh, ResourceChange};
use terrane_provider::Remote;

use super::jobs::{Finding, Job, PriorObject};
use super::planner::Planner;
use super::prior::{current_prior, load_prior};
use crate::graph::Block;
use crate::instance::{Instance, foresee_provisioners, plan_delete, store};
use crate::skip_destroy::{is_spared, why_spared};

pub fn plan_undeclared(
    planner: &Planner,
    block: &Block,
    job: &Job,
    reason: Option<Reason>,
    finding: &mut Finding,
) -> Result<(), Reported> {
    let Planner { walk, request, state, .. } = planner;
    let stored = state.object(&job.address, job.deposed);
    let provider = block.provider.with_key(stored.map(|stored| stored.provider_key.clone()).unwrap_or_default());
    if block.mode() == Mode::Data {
        finding.prior = Some(PriorObject { provider, object: None });
        return Ok(());
    }
    let instance = &Instance::at(walk, block, job.address.clone(), provider.clone()).or_report(walk.sink)?;
    let is_spared = !block.is_forgotten() && stored.is_some_and(|stored| is_spared(block, stored));
    let is_forgotten = (block.is_forgotten() || is_spared) && planner.plans_changes(block);

    let current = if request.options.refresh == Refresh::Skip || is_forgotten {
        load_prior(planner, instance, job.deposed)?
    } else {
        current_prior(planner, instance, job, finding)?
    };
    let Some(current) = current else {
        finding.prior = Some(PriorObject { provider, object: None });
        return Ok(());
    };
    finding.prior = Some(PriorObject { provider, object: Some(store(instance, &current.remote, &current.stored)?) });
    if !planner.plans_changes(block) {
        finding.value = Some(current.remote.value);
        return Ok(());
    }

    let change =
        if is_forgotten { forgetting(instance, &current.remote) } else { deletion(instance, &current.remote)? };
    let reason = if is_spared { why_spared(block).or(reason) } else { reason };
    let change =
        ResourceChange { deposed: job.deposed, reason, moved_from: planner.moved_from(&job.address), ..change };
    foresee_provisioners(instance, &change);
    let action = change.action;
    finding.change = Some(Box::new(change));
    if job.deposed.is_none() {
        planner.check_protection(instance, action)?;
    }
    Ok(())
}

pub fn deletion(instance: &Instance, object: &Remote) -> Result<ResourceChange, Reported> {
    let private = plan_delete(instance, object)?;
    Ok(ResourceChange { action: Action::Delete, private, ..forgetting(instance, object) })
}

/// The change that drops an object from the state, and leaves it in place.
pub fn forgetting(instance: &Instance, object: &Remote) -> ResourceChange {
    ResourceChange {
        action: Action::Forget,
        after: instance.null(),
        after_identity: None,
        ..instance.no_change(Some(object))
    }
}

/// Gives one warning for all the objects that a plan forgets.
pub fn warn_of_forgetting(changes: &[ResourceChange], sink: &Sink) {
    let forgotten = changes.iter().filter(|change| change.action.forgets());
    let line = |change: &ResourceChange| match change.action {
        Action::Forget => format!("\n  {}", change.address),
        _ => format!("\n  {} (the object that is replaced)", change.address),
    };
    let mut lines: Vec<_> = forgotten.map(line).collect();
    if lines.is_empty() {
        return;
    }
    lines.dedup();
    let list = lines.concat();
    sink.report(
        Diagnostic::warning("Some objects will no longer be managed by Terraform")
            .detail(format!("Applying this plan drops these from the state, and does not delete them:\n{list}"))
            .hint("To manage one again, import it."),
    );
}
