//! The changes of other instances that replace an object or put off a read, although no value passes between them.

use terrane_config::KeyedReference;
use terrane_model::{Action, InstanceAddress, ResourceChange, changes_of};

use crate::why::cause::CauseKind;
use crate::why::finding::{Finding, MOST_SOUGHT, shortlist};
use crate::why::site::{Focus, Site};
use crate::why::tracer::Tracer;

impl Tracer<'_> {
    /// One cause for each entry of `replace_triggered_by` that has fired.
    pub(super) fn fired_triggers(&mut self, site: &Site, address: &InstanceAddress) -> Vec<Finding> {
        let Some(block) = self.block(address) else { return Vec::new() };
        let site = self.inside(site, address, block).seeking(Focus::Changed);
        let mut fired = Vec::new();
        for trigger in &block.lifecycle().replace_triggered_by {
            let causes = self.why_fired(&site, trigger);
            if !causes.is_empty() {
                let statement = format!("names {}", trigger.resource);
                let cause = Finding::new(CauseKind::Argument, "replace_triggered_by", statement);
                fired.push(cause.at(trigger.expression.span()).because(causes));
            }
        }
        fired
    }

    fn why_fired(&mut self, site: &Site, trigger: &KeyedReference) -> Vec<Finding> {
        let key = trigger.key.as_ref().and_then(|key| self.evaluations.choice(site, key));
        let fires = |change: &ResourceChange| {
            let is_named = key.is_none() || change.address.key.to_value() == key;
            is_named && matches!(change.action, Action::Update | Action::Replace(_))
        };
        let changes = changes_of(&self.plan.changes, &site.module, &trigger.resource);
        let names_attribute = !trigger.rest.is_empty();
        if !changes.iter().any(fires) {
            Vec::new()
        } else if names_attribute {
            self.trace(site, &trigger.expression, &[])
        } else {
            self.changes(site, changes.iter().filter(|change| fires(change)))
        }
    }

    /// The pending changes that put off the read of a data source.
    pub(super) fn awaited_changes(&mut self, site: &Site, address: &InstanceAddress) -> Finding {
        let own_block = address.block();
        let awaited = self.stage.awaited_by(&own_block);
        let pending = self.plan.changes.iter().filter(|change| {
            let block = change.address.block();
            let is_in_sibling_module = block.module == own_block.module && change.address.module != address.module;
            change.action != Action::NoOp && !is_in_sibling_module && awaited.contains(&&block)
        });
        let causes = self.changes(site, pending);
        Finding::new(CauseKind::Argument, address, "waits for the changes of what it depends on")
            .at(self.block_span(address))
            .because(causes)
    }

    fn changes<'c>(&mut self, site: &Site, changes: impl Iterator<Item = &'c ResourceChange>) -> Vec<Finding> {
        let mut causes = Vec::new();
        for change in changes.take(MOST_SOUGHT) {
            causes.extend(self.change(site, change));
        }
        shortlist(causes)
    }
}
