//! Follows a reference to what it names, and into the instances of a resource or a module call.

use terrane_config::Repetition;
use terrane_eval::{Reference, Subject};
use terrane_model::{InstanceAddress, InstanceKey, Name, ResourceName};
use terrane_syntax::{Step, Traversal};
use terrane_value::{PathStep, Value};

use super::{after_first, prepended};
use crate::why::cause::{Cause, CauseKind, is_cut_short, shortlist};
use crate::why::site::{Focus, Site};
use crate::why::tracer::Tracer;
use crate::why::value_pair::ValuePair;

impl Tracer<'_> {
    pub(super) fn trace_traversal(&mut self, site: &Site, traversal: &Traversal, path: &[PathStep]) -> Vec<Cause> {
        if let Some(binding) = site.bindings.iter().rfind(|binding| binding.name == traversal.root.value) {
            return self.trace_binding(site, binding, &by_way_of(&traversal.steps, path));
        }
        let Ok(reference) = Reference::parse(traversal) else { return Vec::new() };
        let path = &by_way_of(reference.steps_from_whole(), path);
        let outside = &site.in_module(&site.module);
        match &reference.subject {
            Subject::Resource { resource, .. } => self.trace_resource(outside, resource, path),
            Subject::Module { name, .. } => self.trace_module_call(outside, name, path),
            Subject::EachValue => {
                let Some((for_each, InstanceKey::Key(key))) = &site.instance.origin else { return Vec::new() };
                self.trace(outside, for_each, &prepended(PathStep::index(Value::string(key.clone())), path))
            }
            Subject::PathCwd => {
                let cause = Cause::new(CauseKind::Variable, "path.cwd", "is the working directory");
                Vec::from_iter(site.input(cause.at(&reference.span)))
            }
            subject => Vec::from_iter(self.named_value(outside, subject, path)),
        }
    }

    fn trace_module_call(&mut self, site: &Site, name: &Name, path: &[PathStep]) -> Vec<Cause> {
        let whole = Subject::Module { name: name.clone(), key: InstanceKey::None, output: None };
        let Some(call) = self.config.call(&site.module.path().child(name)) else { return Vec::new() };
        let Some(instances) = self.evaluations.named(&site.module, &whole) else { return Vec::new() };
        self.trace_instances(site, &call.repetition, &instances, path, |tracer, key, outputs, path| {
            tracer.trace_outputs(&site.in_module(&site.module.child(name, key)), outputs, path)
        })
    }

    /// `site` is inside the module instance that has these outputs.
    fn trace_outputs(&mut self, site: &Site, outputs: &ValuePair, path: &[PathStep]) -> Vec<Cause> {
        let mut causes = Vec::new();
        for step in first_steps(outputs, path) {
            if let Some(output) = step.name() {
                causes.extend(self.named_value(site, &Subject::Output(output.into()), after_first(path)));
            }
        }
        causes
    }

    fn trace_resource(&mut self, site: &Site, resource: &ResourceName, path: &[PathStep]) -> Vec<Cause> {
        let whole = Subject::Resource { resource: resource.clone(), key: InstanceKey::None };
        let Some(module) = self.config.module(&site.module.path()) else { return Vec::new() };
        let Some(block) = module.resources.get(resource) else { return Vec::new() };
        let Some(instances) = self.evaluations.named(&site.module, &whole) else { return Vec::new() };
        self.trace_instances(site, &block.repetition, &instances, path, |tracer, key, object, path| {
            let address = InstanceAddress { module: site.module.clone(), resource: resource.clone(), key };
            let cause = match object.reachable(path) {
                [] => tracer.whole_instance(site, &address),
                path => tracer.attribute(site, &address, &object.at(path), path),
            };
            Vec::from_iter(cause)
        })
    }

    /// Visits the instance that `path` leads to, or else all that are worth following. `visit` is given an instance's
    /// key, its values and the rest of the path.
    fn trace_instances(
        &mut self,
        site: &Site,
        repetition: &Repetition,
        instances: &ValuePair,
        path: &[PathStep],
        visit: impl Fn(&mut Self, InstanceKey, &ValuePair, &[PathStep]) -> Vec<Cause>,
    ) -> Vec<Cause> {
        let (Repetition::Count(count_or_for_each) | Repetition::ForEach(count_or_for_each)) = repetition else {
            return visit(self, InstanceKey::None, instances, path);
        };
        let rest = after_first(path);
        let mut causes = Vec::new();
        for step in first_steps(instances, path) {
            let instance = instances.child(&step);
            if let Some(key) = instance_key(&step)
                && site.follows(&instance.at(instance.reachable(rest)))
            {
                causes.extend(visit(self, key, &instance, rest));
            }
            causes = shortlist(causes);
            if is_cut_short(&causes) {
                break;
            }
        }
        // How many instances there are is an input too.
        if path.is_empty() && site.focus == Focus::Inputs {
            causes.extend(self.trace(site, count_or_for_each, &[]));
        }
        causes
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
