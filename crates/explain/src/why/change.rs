//! Why the plan does what it does to one instance.

use terrane_config::{KeyedReference, Resource};
use terrane_model::{Action, InstanceAddress, PlanMode, Reason, ResourceChange, change_at, changes_of};
use terrane_value::Path;

use super::cause::{Cause, Kind};
use super::tracer::{Focus, Site, Tracer};
use super::values::Values;
use crate::wording::MOST_LISTED;

const FORCES: &str = ", which forces the replacement";

impl<'a> Tracer<'a> {
    pub(super) fn block(&self, address: &InstanceAddress) -> Option<&'a Resource> {
        self.config.resource(&address.block())
    }

    pub(super) fn about(&self, kind: Kind, address: &InstanceAddress, statement: impl Into<String>) -> Cause {
        Cause::new(kind, address, statement).at(self.block(address).map(|block| &block.span))
    }

    /// A data source inside a check has been read, though it will be again.
    pub(super) fn pending(&self, address: &InstanceAddress) -> Option<&'a ResourceChange> {
        let change = change_at(&self.plan.changes, address);
        change.filter(|it| it.action != Action::NoOp && (it.action != Action::Read || it.after.has_unknown()))
    }

    pub(super) fn whole_instance(&mut self, site: &Site, address: &InstanceAddress) -> Option<Cause> {
        if let Some(change) = self.pending(address) {
            return self.change(site, change);
        }
        let unchanged = self.about(Kind::Unchanged, address, "has no change in this plan").possible();
        self.found_changed(site, address, &[]).or((site.focus == Focus::Inputs).then_some(unchanged))
    }

    pub(super) fn change(&mut self, site: &Site, change: &ResourceChange) -> Option<Cause> {
        let mut cause = self.about(Kind::Change, &change.address, fate(change));
        cause.subject.extend(change.deposed.map(|key| format!(" (deposed object {key})")));
        self.link(&site.in_the_open(), cause, &[], |tracer, site| tracer.reasons(site, change))
    }

    /// Also says why arguments are unknown, where that is not what calls for the change.
    pub(super) fn change_in_full(&mut self, site: &Site, change: &ResourceChange) -> Option<Cause> {
        let mut cause = self.change(site, change)?;
        if matches!(change.action, Action::Create | Action::Replace(_)) {
            let mut places = Values::of(change).unknown_places();
            places.retain(|place| !change.replace_paths.iter().any(|forcing| place.starts_with(forcing)));
            cause.causes.extend(self.arguments(site, change, places, "").into_iter().map(Cause::into_aside));
        }
        Some(cause)
    }

    fn reasons(&mut self, site: &Site, change: &ResourceChange) -> Vec<Cause> {
        let address = &change.address;
        let root = |kind, statement: &str| vec![Cause::new(kind, address, statement).certain()];
        let mut causes = match (change.action, change.reason) {
            (_, Some(Reason::ForgotBecauseLifecycleDestroyInState)) => {
                root(Kind::Configuration, "would be destroyed, but the state marks it with skip_destroy")
            }
            _ if self.plan.options.mode == PlanMode::Destroy => root(Kind::Request, "is part of a destroy"),
            _ if change.deposed.is_some() => root(Kind::Taint, "left it over from a replacement that did not finish"),
            (Action::Forget, _) => root(Kind::Configuration, "has a `removed` block with destroy = false"),
            (Action::NoOp, _) => Vec::new(),
            (Action::Create, _) => self.why_created(site, address),
            (Action::Delete, reason) => self.why_deleted(site, address, reason),
            (Action::Update, _) => self.why_updated(site, change),
            (Action::Read, Some(Reason::ReadBecauseConfigUnknown)) => {
                self.arguments(site, change, Values::of(change).unknown_places(), "")
            }
            (Action::Read, Some(Reason::ReadBecauseDependencyPending)) => self.awaited(site, address),
            (Action::Read, _) => root(Kind::Configuration, "is inside a check, which looks again after every apply"),
            (_, Some(Reason::ReplaceBecauseTainted)) => {
                root(Kind::Taint, "is tainted, by a failed create or by `taint`")
            }
            (_, Some(Reason::ReplaceByRequest)) => root(Kind::Request, "is named by -replace"),
            (_, Some(Reason::ReplaceByTriggers)) => self.triggers(site, address),
            (Action::Replace(_), _) => Vec::new(),
        };
        causes.extend(change.replace_paths.iter().flat_map(|path| self.why_forced(site, change, path)));
        causes
    }

    fn why_forced(&mut self, site: &Site, change: &ResourceChange, path: &Path) -> Vec<Cause> {
        let values = Values::of(change);
        let path = values.in_the_open(path);
        let causes = self.arguments(site, change, values.differences_at(&path), FORCES);
        let (subject, statement) = (format!("{}{path}", change.address), format!("is changed by the provider{FORCES}"));
        if causes.is_empty() { vec![Cause::new(Kind::Provider, subject, statement).certain()] } else { causes }
    }

    fn why_updated(&mut self, site: &Site, change: &ResourceChange) -> Vec<Cause> {
        let values = Values::of(change);
        let root = |kind, statement| vec![Cause::new(kind, &change.address, statement).certain()];
        if !values.differ() {
            return root(Kind::Configuration, "changes only in which of its values are sensitive");
        }
        let causes = self.arguments(site, change, values.differences_at(&Path::new()), "");
        if causes.is_empty() { root(Kind::Provider, "is changed by the provider, and by no argument") } else { causes }
    }

    fn triggers(&mut self, site: &Site, address: &InstanceAddress) -> Vec<Cause> {
        let Some(block) = self.block(address) else { return Vec::new() };
        let site =
            &self.in_instance(site.in_module(&address.module), &block.repetition, &address.key).seeking(Focus::Changed);
        let fired = |trigger: &KeyedReference| {
            let causes = self.fired(site, trigger);
            let cause = Cause::new(Kind::Argument, "replace_triggered_by", format!("names {}", trigger.resource));
            (!causes.is_empty()).then(|| cause.at(trigger.expression.span()).because(causes))
        };
        block.lifecycle().replace_triggered_by.iter().filter_map(fired).collect()
    }

    fn fired(&mut self, site: &Site, trigger: &KeyedReference) -> Vec<Cause> {
        let key = trigger.key.as_ref().and_then(|key| self.choice(site, key));
        let is_named = |change: &ResourceChange| key.is_none() || change.address.key.to_value() == key;
        let changes = changes_of(&self.plan.changes, &site.module, &trigger.resource).iter();
        let fires = |it: &&ResourceChange| matches!(it.action, Action::Update | Action::Replace(_)) && is_named(it);
        let mut fired = changes.filter(fires).take(MOST_LISTED + 1);
        match trigger.rest.is_empty() {
            true => fired.filter_map(|change| self.change(site, change)).collect(),
            false => self.trace_each(site, fired.next().map(|_| &trigger.expression), &[]),
        }
    }

    fn awaited(&mut self, site: &Site, address: &InstanceAddress) -> Vec<Cause> {
        let own = address.block();
        let awaited = self.stage.awaited_by(&own);
        let holds_back = |change: &&ResourceChange| {
            let block = change.address.block();
            let is_near = block.module != own.module || change.address.module == address.module;
            change.action != Action::NoOp && is_near && awaited.contains(&&block)
        };
        let pending = self.plan.changes.iter().filter(holds_back).take(MOST_LISTED + 1);
        let causes = pending.filter_map(|change| self.change(site, change)).collect();
        vec![self.about(Kind::Argument, address, "waits for the changes of what it depends on").because(causes)]
    }
}

fn fate(change: &ResourceChange) -> String {
    match (change.action, &change.moved_from) {
        (Action::NoOp, _) if change.importing.is_some() => "will be imported, and not changed".into(),
        (Action::NoOp, Some(from)) => format!("has moved from {from}, and will not be changed"),
        (Action::NoOp, None) => "has no change in this plan".into(),
        (Action::Create, _) => "will be created".into(),
        (Action::Read, _) => "will be read during apply".into(),
        (Action::Update, _) => "will be updated in-place".into(),
        (Action::Replace(_), _) => "will be replaced".into(),
        (Action::Delete, _) => "will be destroyed".into(),
        (Action::Forget, _) => "will be forgotten".into(),
    }
}
