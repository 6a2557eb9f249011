//! Why the plan does what it does to one instance.

mod attributes;
mod dependencies;
mod drift;
mod existence;
mod providers;
mod upstream;

use terrane_config::Resource;
use terrane_diagnostic::Span;
use terrane_model::{Action, InstanceAddress, PlanMode, Reason, ReplaceOrder, ResourceChange, change_at};
use terrane_value::{Path, PathStep};

use super::cause::CauseKind;
use super::evaluations::is_read_already;
use super::finding::Finding;
use super::root::Standing;
use super::site::{Aspect, Site};
use super::tracer::Tracer;
use super::value_pair::ValuePair;
use crate::memory::Item;

const FORCES_REPLACEMENT: &str = ", which forces the replacement";

impl<'a> Tracer<'a> {
    /// Explains a change, and also why its arguments are unknown, where that is not what calls for it.
    pub fn change_in_full(&mut self, site: &Site, change: &ResourceChange) -> Option<Finding> {
        let finding = self.change(site, change)?;
        let mut causes = finding.below.to_vec();
        if matches!(change.action, Action::Create | Action::Replace(_)) {
            let mut places = ValuePair::of(change).unknown_places();
            places.retain(|place| !change.replace_paths.iter().any(|forcing| place.starts_with(forcing)));
            causes.extend(self.arguments(site, change, &places).into_iter().map(Finding::into_aside));
        }
        Some(finding.because(causes))
    }

    /// Explains a change, and also the arguments that a replacement takes along without being forced by them.
    pub(super) fn change_with_all_arguments(&mut self, site: &Site, change: &ResourceChange) -> Vec<Finding> {
        let mut causes = Vec::from_iter(self.change(site, change));
        if let Action::Replace(_) = change.action {
            causes.extend(self.arguments(site, change, &ValuePair::of(change).differences_at(&Path::new())));
        }
        causes
    }

    /// Explains an instance that a reference reads as a whole.
    pub fn whole_instance(&mut self, site: &Site, address: &InstanceAddress) -> Option<Finding> {
        if let Some(read) = self.upstream_outputs(site, address, &[]) {
            return Some(read);
        }
        if let Some(change) = self.pending_change(address) {
            return self.change(site, change);
        }
        self.found_changed(site, address, &[])
    }

    pub fn change(&mut self, site: &Site, change: &ResourceChange) -> Option<Finding> {
        let subject = match change.deposed {
            Some(key) => format!("{} (deposed object {key})", change.address),
            None => change.address.to_string(),
        };
        let cause = Finding::new(CauseKind::Change, subject, fate(change)).at(self.block_span(&change.address));
        self.link(&site.in_the_open(), cause, &[], |tracer, site| {
            let mut causes = tracer.why_this_action(site, change);
            causes.extend(tracer.why_forced(site, change));
            causes
        })
    }

    fn why_this_action(&mut self, site: &Site, change: &ResourceChange) -> Vec<Finding> {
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
            Action::Create => self.why_created(site, address),
            Action::Delete => self.why_deleted(site, change),
            Action::Update => self.why_updated(site, change),
            Action::Read => self.why_read(site, change),
            Action::Replace(_) => self.why_replaced(site, change),
            // A block that is still declared has only asked to keep what it no longer makes.
            Action::Forget if self.config.resource(&address.block()).is_some() => self.why_deleted(site, change),
            Action::Forget => {
                sole_root(CauseKind::Configuration, address, "has a `removed` block with destroy = false")
            }
        }
    }

    fn why_updated(&mut self, site: &Site, change: &ResourceChange) -> Vec<Finding> {
        let address = &change.address;
        let values = ValuePair::of(change);
        if !values.differ() {
            return sole_root(CauseKind::Configuration, address, "changes only in which of its values are sensitive");
        }
        self.arguments_or_provider(site, change, &values.differences_at(&Path::new()))
    }

    fn arguments_or_provider(&mut self, site: &Site, change: &ResourceChange, places: &[Path]) -> Vec<Finding> {
        let address = &change.address;
        if change.importing.is_some() {
            let import = Finding::new(CauseKind::Configuration, address, "is imported, and differs from its block");
            return vec![import.at(self.block_span(address)).certain()];
        }
        let causes = self.arguments(site, change, places);
        if !causes.is_empty() {
            return causes;
        }
        let subject = match places {
            [only] => place(&site.feeding(&ValuePair::of(change).at(only)), address, only),
            _ => address.to_string(),
        };
        let statement = "is changed by the provider: nothing that feeds it is known to have changed";
        vec![Finding::new(CauseKind::Provider, subject, statement).standing(Standing::Guess)]
    }

    fn why_read(&mut self, site: &Site, change: &ResourceChange) -> Vec<Finding> {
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
    fn why_put_off(&mut self, site: &Site, change: &ResourceChange) -> Finding {
        let awaited = self.awaited_changes(site, &change.address);
        if !awaited.below.is_empty() || self.plan.upstream_reads.is_empty() {
            return awaited;
        }
        let places: Vec<Path> = ValuePair::of(change).steps().into_iter().map(|step| Path::from(vec![step])).collect();
        Finding::new(CauseKind::Argument, &change.address, "may ask for something that another root has yet to make")
            .at(self.block_span(&change.address))
            .because(self.arguments(site, change, &places))
    }

    /// The reasons other than the attributes that force a replacement.
    fn why_replaced(&mut self, site: &Site, change: &ResourceChange) -> Vec<Finding> {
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

    /// Why the attributes change that force a replacement.
    fn why_forced(&mut self, site: &Site, change: &ResourceChange) -> Vec<Finding> {
        if change.replace_paths.is_empty() {
            return Vec::new();
        }
        let values = ValuePair::of(change);
        let forcing = change.replace_paths.iter();
        let places: Vec<_> = forcing.flat_map(|path| values.differences_at(&values.open_part(path))).collect();
        let causes = self.arguments_or_provider(site, change, &places);
        causes.into_iter().map(|cause| cause.noting(FORCES_REPLACEMENT)).collect()
    }

    /// The site inside an instance's block.
    fn inside(&self, site: &Site, address: &InstanceAddress, block: &Resource) -> Site {
        let repetition = (Item::Repetition(address.block()), &block.repetition);
        self.evaluations.in_instance(site.in_module(&address.module).after(Aspect::Value), repetition, &address.key)
    }

    /// The change of an instance, if the apply will give it another value.
    fn pending_change(&self, address: &InstanceAddress) -> Option<&'a ResourceChange> {
        let change = change_at(&self.plan.changes, address)?;
        if change.action == Action::NoOp || is_read_already(change) { None } else { Some(change) }
    }

    fn block(&self, address: &InstanceAddress) -> Option<&'a Resource> {
        self.config.resource(&address.block())
    }

    pub fn block_span(&self, address: &InstanceAddress) -> Option<&'a Span> {
        Some(&self.block(address)?.span)
    }
}

fn sole_root(kind: CauseKind, subject: impl ToString, statement: &str) -> Vec<Finding> {
    vec![Finding::new(kind, subject, statement).certain()]
}

fn fate(change: &ResourceChange) -> String {
    match (change.action, &change.moved_from) {
        (Action::NoOp, _) if change.importing.is_some() => "will be imported, and not changed".into(),
        (Action::NoOp, Some(from)) => format!("has moved from {from}, and will not be changed"),
        (Action::NoOp, None) => "has no change in this plan".into(),
        (Action::Create, _) => "will be created".into(),
        (Action::Read, _) => "will be read during apply".into(),
        (Action::Update, _) => "will be updated in-place".into(),
        (Action::Replace(ReplaceOrder::CreateThenForget), _) => "will be replaced, and its old object forgotten".into(),
        (Action::Replace(_), _) => "will be replaced".into(),
        (Action::Delete, _) => "will be destroyed".into(),
        (Action::Forget, _) => "will be forgotten".into(),
    }
}

/// Names a place in an instance. The attribute's own name is in the schema, so it is never a secret.
pub fn place(site: &Site, address: &InstanceAddress, path: &[PathStep]) -> String {
    match path.split_first() {
        Some((attribute, rest)) => format!("{address}{attribute}{}", site.shown(rest)),
        None => address.to_string(),
    }
}
