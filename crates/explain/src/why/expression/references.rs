//! Follows a reference to what it names, and into the instances of a resource or a module call.

use terrane_config::Repetition;
use terrane_eval::{Reference, Subject};
use terrane_model::{InstanceKey, Mode, Name, ResourceAddress, ResourceName};
use terrane_syntax::{Step, Traversal};
use terrane_value::{PathStep, Value};

use super::{after_first, prepended};
use crate::memory::{Item, Status};
use crate::why::cause::CauseKind;
use crate::why::finding::Finding;
use crate::why::site::{Aspect, Focus, Site};
use crate::why::tracer::{Gathering, Tracer};
use crate::why::value_pair::{ValuePair, is_set};

impl Tracer<'_> {
    pub(super) fn trace_traversal(&mut self, site: &Site, traversal: &Traversal, path: &[PathStep]) -> Vec<Finding> {
        if let Some(binding) = site.bindings.iter().rfind(|binding| binding.name == traversal.root.value) {
            return self.trace_binding(site, binding, &by_way_of(&traversal.steps, path));
        }
        let Ok(reference) = Reference::parse(traversal) else { return Vec::new() };
        let path = &by_way_of(reference.steps_from_whole(), path);
        let outside = &site.in_module(&site.module);
        match &reference.subject {
            Subject::Resource { resource, .. } => self.trace_resource(outside, resource, path),
            Subject::Module { name, .. } => self.trace_module_call(outside, name, path),
            Subject::EachValue => self.trace_each_value(site, path).unwrap_or_default(),
            Subject::Workspace => Vec::from_iter(self.suspect_workspace(site)),
            Subject::PathCwd => {
                let folder =
                    Finding::new(CauseKind::Variable, "path.cwd", "is the working directory").at(&reference.span);
                Vec::from_iter(self.standing(site, || Status::Unknown).map(|standing| folder.standing(standing)))
            }
            subject => Vec::from_iter(self.named_value(outside, subject, path)),
        }
    }

    /// In a set, it is the instance's key, which cannot change.
    fn trace_each_value(&mut self, site: &Site, path: &[PathStep]) -> Option<Vec<Finding>> {
        let (for_each, InstanceKey::Key(key)) = site.instance.origin.as_ref()? else { return None };
        let outside = &site.in_module(&site.module);
        if is_set(&self.evaluations.of(outside, for_each)?.planned) {
            return None;
        }
        let path = prepended(PathStep::index(Value::string(key.clone())), path);
        Some(self.trace_text(outside, site.instance.item.clone()?, for_each, &path))
    }

    fn trace_module_call(&mut self, site: &Site, name: &Name, path: &[PathStep]) -> Vec<Finding> {
        let whole = Subject::Module { name: name.clone(), key: InstanceKey::None, output: None };
        let callee = site.module.path().child(name);
        let Some(call) = self.config.call(&callee) else { return Vec::new() };
        let Some(instances) = self.evaluations.named(&site.module, &whole) else { return Vec::new() };
        let mut findings =
            self.trace_instances(site, &call.repetition, &instances, path, |tracer, key, outputs, path| {
                tracer.trace_outputs(&site.in_module(&site.module.child(name, key)), outputs, path)
            });
        // Both evaluations have the module instances of the plan, so what decides on them is always asked.
        let is_there = path.first().is_some_and(|key| instances.planned.child(key).is_some());
        if site.focus == Focus::Inputs || !is_there {
            findings.extend(self.trace_repetition(site, Item::Expansion(callee), &call.repetition));
        }
        findings
    }

    /// Why a block has the instances that it has.
    pub fn trace_repetition(&mut self, site: &Site, item: Item, repetition: &Repetition) -> Vec<Finding> {
        let Some(expression) = repetition.expression() else { return Vec::new() };
        self.trace_text(&site.after(Aspect::Keys), item, expression, &[])
    }

    /// `site` is inside the module instance that has these outputs.
    fn trace_outputs(&mut self, site: &Site, outputs: &ValuePair, path: &[PathStep]) -> Vec<Finding> {
        let mut findings = Vec::new();
        if site.aspect == Aspect::Keys && path.is_empty() {
            return findings;
        }
        for step in first_steps(outputs, path) {
            if let Some(output) = step.name() {
                findings.extend(self.named_value(site, &Subject::Output(output.into()), after_first(path)));
            }
        }
        findings
    }

    fn trace_resource(&mut self, site: &Site, resource: &ResourceName, path: &[PathStep]) -> Vec<Finding> {
        let whole = Subject::Resource { resource: resource.clone(), key: InstanceKey::None };
        let address = ResourceAddress { module: site.module.clone(), resource: resource.clone() };
        let Some(block) = self.config.resource(&address.block()) else { return Vec::new() };
        let Some(instances) = self.evaluations.named(&site.module, &whole) else { return Vec::new() };
        let mut findings = Vec::new();
        if site.focus == Focus::Inputs {
            findings.extend(self.suspect_objects(site, &address, &block.span));
            // The plan has read the new instances of a data source and dropped the old ones, in both evaluations.
            if resource.mode == Mode::Data {
                findings.extend(self.trace_repetition(site, Item::Repetition(address.block()), &block.repetition));
            }
            // Neither evaluation has the earlier outputs of a root that is read for the first time.
            if !resource.is_remote_state() {
                return findings;
            }
        }
        findings.extend(self.trace_instances(
            site,
            &block.repetition,
            &instances,
            path,
            |tracer, key, object, path| {
                let address = address.instance(key);
                Vec::from_iter(match object.reachable(path) {
                    path if site.focus == Focus::Inputs => tracer.upstream_outputs(site, &address, path),
                    [] => tracer.whole_instance(site, &address),
                    path => tracer.attribute(site, &address, &object.at(path), path),
                })
            },
        ));
        findings
    }

    /// Visits the instance that `path` leads to, or else all that are worth following. `visit` is given an instance's
    /// key, its values and the rest of the path.
    fn trace_instances(
        &mut self,
        site: &Site,
        repetition: &Repetition,
        instances: &ValuePair,
        path: &[PathStep],
        visit: impl Fn(&mut Self, InstanceKey, &ValuePair, &[PathStep]) -> Vec<Finding>,
    ) -> Vec<Finding> {
        if !matches!(repetition, Repetition::Count(_) | Repetition::ForEach(_)) {
            return visit(self, InstanceKey::None, instances, path);
        }
        let rest = after_first(path);
        let seeks_keys = site.aspect == Aspect::Keys && path.is_empty();
        let mut found = Gathering::default();
        for step in first_steps(instances, path) {
            let instance = instances.child(&step);
            let comes_or_goes = site.focus == Focus::Changed && instances.only_one_has(&step);
            let is_sought = comes_or_goes || (!seeks_keys && site.enter(&instance, rest).is_some());
            if let Some(key) = instance_key(&step).filter(|_| is_sought)
                && !found.add(site, visit(self, key, &instance, rest))
            {
                break;
            }
        }
        found.finish(site)
    }
}

/// The steps that a reference spells out, and then `path`.
fn by_way_of(steps: &[Step], path: &[PathStep]) -> Vec<PathStep> {
    steps.iter().map(PathStep::from).chain(path.iter().cloned()).collect()
}

/// The step that `path` starts with, or every step into the values if it is empty.
fn first_steps(values: &ValuePair, path: &[PathStep]) -> Vec<PathStep> {
    match path.first() {
        Some(step) => vec![step.clone()],
        None => values.steps(),
    }
}

fn instance_key(step: &PathStep) -> Option<InstanceKey> {
    match step {
        PathStep::Attribute(name) => Some(InstanceKey::Key(name.clone())),
        PathStep::Index(key) => InstanceKey::from_value(key),
    }
}
