//! Why the plan does what it does to one instance.

mod attributes;
mod dependencies;
mod drift;
mod existence;
mod upstream;

use terrane_config::Resource;
use terrane_diagnostic::Span;
use terrane_model::{Action, InstanceAddress, PlanMode, Reason, ResourceChange, change_at};
use terrane_value::{Path, PathStep};

use super::cause::{Cause, CauseKind};
use super::evaluations::is_read_already;
use super::site::Site;
use super::tracer::Tracer;
use super::value_pair::ValuePair;

const FORCES_REPLACEMENT: &str = ", which forces the replacement";

impl<'a> Tracer<'a> {
    /// Explains a change, and also why its arguments are unknown, where that is not what calls for it.
    pub fn change_in_full(&mut self, site: &Site, change: &ResourceChange) -> Option<Cause> {
        let mut cause = self.change(site, change)?;
        if matches!(change.action, Action::Create | Action::Replace(_)) {
            let mut places = ValuePair::of(change).unknown_places();
            places.retain(|place| !change.replace_paths.iter().any(|forcing| place.starts_with(forcing)));
            cause.causes.extend(self.arguments(site, change, &places).into_iter().map(Cause::into_aside));
        }
        Some(cause)
    }

    /// Explains a change, and also the arguments that a replacement takes along without being forced by them.
    pub(super) fn change_with_all_arguments(&mut self, site: &Site, change: &ResourceChange) -> Vec<Cause> {
        let mut causes = Vec::from_iter(self.change(site, change));
        if let Action::Replace(_) = change.action {
            causes.extend(self.arguments(site, change, &ValuePair::of(change).differences_at(&Path::new())));
        }
        causes
    }

    /// Explains an instance that a reference reads as a whole.
    pub fn whole_instance(&mut self, site: &Site, address: &InstanceAddress) -> Option<Cause> {
        if let Some(read) = self.upstream_outputs(site, address, &[]) {
            return Some(read);
        }
        if let Some(change) = self.pending_change(address) {
            return self.change(site, change);
        }
        let unchanged = Cause::new(CauseKind::Unchanged, address, "has no change in this plan");
        self.found_changed_or(site, address, &[], unchanged.at(self.block_span(address)))
    }

    /// Explains a place that the plan does not change. If it has not been found changed either, it is a mere input.
    fn found_changed_or(
        &mut self,
        site: &Site,
        address: &InstanceAddress,
        path: &[PathStep],
        unchanged: Cause,
    ) -> Option<Cause> {
        match self.found_changed(site, address, path) {
            Some(found) => Some(found),
            None => site.input(unchanged),
        }
    }

    fn change(&mut self, site: &Site, change: &ResourceChange) -> Option<Cause> {
        let subject = match change.deposed {
            Some(key) => format!("{} (deposed object {key})", change.address),
            None => change.address.to_string(),
        };
        let cause = Cause::new(CauseKind::Change, subject, fate(change)).at(self.block_span(&change.address));
        self.link(&site.in_the_open(), cause, &[], |tracer, site| {
            let mut causes = tracer.why_this_action(site, change);
            for path in &change.replace_paths {
                causes.extend(tracer.why_forced(site, change, path));
            }
            causes
        })
    }

    fn why_this_action(&mut self, site: &Site, change: &ResourceChange) -> Vec<Cause> {
        let address = &change.address;
        if change.reason == Some(Reason::ForgotBecauseLifecycleDestroyInState) {
            let statement = "would be destroyed, but the state marks it with skip_destroy";
            return sole_root(CauseKind::Configuration, address, statement);
        }
        if self.plan.options.mode == PlanMode::Destroy {
            return sole_root(CauseKind::Request, address, "is part of a destroy");
        }
        if change.deposed.is_some() {
            return sole_root(CauseKind::Taint, address, "left it over from a replacement that did not finish");
        }
        match change.action {
            Action::NoOp => Vec::new(),
            Action::Create => vec![self.why_created(site, address)],
            Action::Delete => vec![self.why_deleted(site, change)],
            Action::Update => self.why_updated(site, change),
            Action::Read => self.why_read(site, change),
            Action::Replace(_) => self.why_replaced(site, change),
            Action::Forget => {
                sole_root(CauseKind::Configuration, address, "has a `removed` block with destroy = false")
            }
        }
    }

    fn why_updated(&mut self, site: &Site, change: &ResourceChange) -> Vec<Cause> {
        let address = &change.address;
        let values = ValuePair::of(change);
        if !values.differ() {
            return sole_root(CauseKind::Configuration, address, "changes only in which of its values are sensitive");
        }
        let causes = self.arguments(site, change, &values.differences_at(&Path::new()));
        if causes.is_empty() {
            return sole_root(CauseKind::Provider, address, "is changed by the provider, and by no argument");
        }
        causes
    }

    fn why_read(&mut self, site: &Site, change: &ResourceChange) -> Vec<Cause> {
        match change.reason {
            Some(Reason::ReadBecauseConfigUnknown) => {
                self.arguments(site, change, &ValuePair::of(change).unknown_places())
            }
            Some(Reason::ReadBecauseDependencyPending) => vec![self.why_put_off(site, change)],
            Some(Reason::ReadBecauseUpstreamChanges) => {
                Vec::from_iter(self.upstream_outputs(site, &change.address, &[]))
            }
            _ => {
                let statement = "is inside a check, which looks again after every apply";
                sole_root(CauseKind::Configuration, &change.address, statement)
            }
        }
    }

    /// With no change to wait for, it is put off because its arguments come from a root that has yet to be applied.
    fn why_put_off(&mut self, site: &Site, change: &ResourceChange) -> Cause {
        let awaited = self.awaited_changes(site, &change.address);
        if !awaited.causes.is_empty() || self.plan.upstream_reads.is_empty() {
            return awaited;
        }
        let places: Vec<Path> = ValuePair::of(change).steps().into_iter().map(|step| Path::from(vec![step])).collect();
        Cause::new(CauseKind::Argument, &change.address, "may ask for something that another root has yet to make")
            .at(self.block_span(&change.address))
            .because(self.arguments(site, change, &places))
    }

    /// The reasons other than the attributes that force a replacement.
    fn why_replaced(&mut self, site: &Site, change: &ResourceChange) -> Vec<Cause> {
        let address = &change.address;
        match change.reason {
            Some(Reason::ReplaceBecauseTainted) => {
                sole_root(CauseKind::Taint, address, "is tainted, by a failed create or by `taint`")
            }
            Some(Reason::ReplaceByRequest) => sole_root(CauseKind::Request, address, "is named by -replace"),
            Some(Reason::ReplaceByTriggers) => self.fired_triggers(site, address),
            _ => Vec::new(),
        }
    }

    /// Why the attribute at `path`, which forces a replacement, changes.
    fn why_forced(&mut self, site: &Site, change: &ResourceChange, path: &Path) -> Vec<Cause> {
        let values = ValuePair::of(change);
        let path = values.open_part(path);
        let mut causes = self.arguments(site, change, &values.differences_at(&path));
        if causes.is_empty() {
            causes = sole_root(CauseKind::Provider, format!("{}{path}", change.address), "is changed by the provider");
        }
        causes.into_iter().map(|cause| cause.noting(FORCES_REPLACEMENT)).collect()
    }

    /// The change of an instance, if the apply will give it another value.
    fn pending_change(&self, address: &InstanceAddress) -> Option<&'a ResourceChange> {
        let change = change_at(&self.plan.changes, address)?;
        if change.action == Action::NoOp || is_read_already(change) { None } else { Some(change) }
    }

    fn block(&self, address: &InstanceAddress) -> Option<&'a Resource> {
        self.config.resource(&address.block())
    }

    fn block_span(&self, address: &InstanceAddress) -> Option<&'a Span> {
        Some(&self.block(address)?.span)
    }
}

fn sole_root(kind: CauseKind, subject: impl ToString, statement: &str) -> Vec<Cause> {
    vec![Cause::new(kind, subject, statement).certain()]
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

/// Names a place in an instance. The attribute's own name is in the schema, so it is never a secret.
fn place(site: &Site, address: &InstanceAddress, path: &[PathStep]) -> String {
    match path.split_first() {
        Some((attribute, rest)) => format!("{address}{attribute}{}", site.shown(rest)),
        None => address.to_string(),
    }
}
