//! Plans an object that only the state has: an orphan, or a deposed object.

use terrane_diagnostic::Diagnostic;
use terrane_model::{Action, Mode, Reason, Refresh, ResourceChange};
use terrane_provider::Remote;

use super::change::plan_delete;
use super::jobs::{Finding, Job};
use super::planner::Planner;
use super::skip_destroy::is_spared;
use crate::apply::read_provisioners_files;
use crate::found::Diagnostics;
use crate::graph::Block;
use crate::walk::Instance;

impl Planner<'_> {
    pub(super) fn plan_undeclared(
        &self,
        block: &Block,
        job: &Job,
        reason: Option<Reason>,
        finding: &mut Finding,
    ) -> Result<(), Diagnostics> {
        let stored = self.state.object(&job.address, job.deposed);
        let provider = block.provider.with_key(stored.map(|stored| stored.provider_key.clone()).unwrap_or_default());
        if job.address.resource.mode == Mode::Data {
            finding.stored = Some((provider, None));
            return Ok(());
        }
        let instance = self.walk.stored_instance(block, job.address.clone(), provider.clone())?;
        let mut current = self.load(&instance, job)?;
        let is_spared = !block.is_forgotten() && stored.is_some_and(|stored| is_spared(block, stored));
        let reason = if is_spared { Some(Reason::ForgotBecauseLifecycleDestroyInState) } else { reason };
        let is_forgotten = (block.is_forgotten() || is_spared) && self.plans_changes();
        if self.request.options.refresh != Refresh::Skip && !is_forgotten {
            current = self.refresh(&instance, job, current, finding)?;
        }
        finding.stored =
            Some((provider, current.as_ref().map(|it| instance.store(&it.remote, &it.stored)).transpose()?));
        let Some(current) = current else { return Ok(()) };
        if !self.plans_changes() {
            finding.value = Some(current.remote.value);
            return Ok(());
        }
        let moved_from = self.moves.earlier_address(&job.address).cloned();
        let change =
            if is_forgotten { departure(&instance, &current.remote) } else { deletion(&instance, &current.remote)? };
        let change = ResourceChange { deposed: job.deposed, reason, moved_from, ..change };
        read_provisioners_files(&instance, &change);
        let action = finding.change.insert(Box::new(change)).action;
        job.deposed.map_or_else(|| Ok(self.check_protection(&instance, action)?), |_| Ok(()))
    }
}

pub fn deletion(instance: &Instance, object: &Remote) -> Result<ResourceChange, Diagnostics> {
    Ok(ResourceChange {
        action: Action::Delete,
        private: plan_delete(instance, object)?,
        ..departure(instance, object)
    })
}

pub fn departure(instance: &Instance, object: &Remote) -> ResourceChange {
    ResourceChange {
        action: Action::Forget,
        after: instance.null(),
        after_identity: None,
        ..instance.no_change(Some(object))
    }
}

/// One warning for all of them.
pub fn forgetting_warning(changes: &[ResourceChange]) -> Option<Diagnostic> {
    let mut forgotten: Vec<_> =
        changes.iter().filter(|it| it.action == Action::Forget).map(|it| format!("\n  {}", it.address)).collect();
    forgotten.dedup();
    (!forgotten.is_empty()).then(|| {
        Diagnostic::warning("Some objects will no longer be managed by Terraform")
            .detail(format!(
                "Applying this plan drops these from the state, and does not delete them:\n{}",
                forgotten.concat()
            ))
            .hint("To manage one again, import it.")
    })
}
