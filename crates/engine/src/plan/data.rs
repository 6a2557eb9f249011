//! Reads a data source now, or plans to read it during the apply.

use terrane_model::state::Object;
use terrane_model::{Action, Reason, ResourceChange};
use terrane_provider::Remote;
use terrane_value::Value;

use super::jobs::Finding;
use super::planner::Planner;
use crate::found::Diagnostics;
use crate::graph::NodeId;
use crate::object::{decode_stored, equal, unread_object};
use crate::walk::Instance;

impl Planner<'_> {
    pub(super) fn plan_data(
        &self,
        instance: &Instance,
        wait_set: &[NodeId],
        finding: &mut Finding,
    ) -> Result<(), Diagnostics> {
        instance.preconditions()?;
        let config = instance.validated_config()?;
        let unread = || instance.remarked(&unread_object(instance.schema(), &config.unmark_deep().0), &config);
        let (value, reason) = match self.reason_to_wait(instance, wait_set, &config) {
            // Without an apply to wait for, the last value is the best there is.
            Some(_) if !self.plans_changes() => {
                let stored = self.state.object(&instance.address, None);
                finding.value = stored.and_then(|stored| decode_stored(instance.schema(), stored));
                return Ok(());
            }
            Some(reason) => (unread(), Some(reason)),
            None => {
                let is_scoped = instance.block.config.is_some_and(|config| config.check.is_some());
                let value = instance.excused_by_check(instance.read_data(&config))?.unwrap_or_else(unread);
                (value, (is_scoped && self.plans_changes()).then_some(Reason::ReadBecauseCheckNested))
            }
        };
        let is_read = matches!(reason, None | Some(Reason::ReadBecauseCheckNested)) && !value.has_unknown();
        let stored = is_read.then(|| instance.store(&Remote::new(value.clone()), &Object::default())).transpose()?;
        finding.drift = self.reread(instance, stored.as_deref(), &value).map(Box::new);
        finding.stored = Some((instance.provider_address.clone(), stored));
        let change = |_| {
            let moved_from = self.moves.earlier_address(&instance.address).cloned();
            ResourceChange {
                action: Action::Read,
                reason,
                moved_from,
                after: value.clone(),
                ..instance.no_change(None)
            }
        };
        finding.change = reason.map(change).map(Box::new);
        instance.postconditions(finding.value.insert(value))
    }

    fn reread(&self, instance: &Instance, new: Option<&Object>, value: &Value) -> Option<ResourceChange> {
        let old = self.state.object(&instance.address, None);
        let before = decode_stored(instance.schema(), old.filter(|old| new != Some(old))?)?;
        let change = ResourceChange { action: Action::Read, before, after: value.clone(), ..instance.no_change(None) };
        (!equal(&change.after, &change.before)).then_some(change)
    }

    fn reason_to_wait(&self, instance: &Instance, wait_set: &[NodeId], config: &Value) -> Option<Reason> {
        let graph = self.walk.graph;
        // Other instances of its own module are none of its business.
        let is_pending = |node: &NodeId| match self.jobs(*node).zip(graph.block(*node)) {
            Some((jobs, block)) if block.address.module == instance.block.address.module => {
                jobs.pending().contains_key(&instance.address.module)
            }
            other => other.is_some_and(|(jobs, _)| !jobs.pending().is_empty()),
        };
        match config.has_unknown() {
            true => Some(Reason::ReadBecauseConfigUnknown),
            false => wait_set.iter().any(is_pending).then_some(Reason::ReadBecauseDependencyPending),
        }
    }
}
