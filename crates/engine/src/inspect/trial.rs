//! Asks providers about what no plan has tried: an instance with another object, and a read that a plan has put off.
//!
//! A provider is configured when it first gets a question. Nothing that it answers changes a plan or a state. There is
//! no answer if its settings are not known in a rehearsal, or if it fails.

use terrane_model::ResourceChange;
use terrane_provider::Remote;
use terrane_value::{Marks, Path, PathStep, Type, Value};

use super::configured::Configured;
use super::rehearsal::Rehearsal;
use crate::instance::{Instance, ask_for_data, plan_create, plan_update, validate};
use crate::nodes::configure_if_known;
use crate::object::equal;

/// What a plan would do with an object, were it an instance's own.
pub enum Trial {
    Keeps,
    /// It has the planned value, without marks.
    Updates(Value),
    /// It has the paths that force the replacement.
    Replaces(Vec<Path>),
}

/// The providers of a rehearsal.
pub struct Trials<'r>(pub &'r Rehearsal<'r>);

impl Trials<'_> {
    /// Has the provider plan an instance against the object of another change.
    pub fn plan(&self, instance: &Configured, other: &ResourceChange) -> Option<Trial> {
        let (after, forcing) = self.plan_against(instance, &instance.config, other)?;
        if !forcing.is_empty() {
            return Some(Trial::Replaces(forcing));
        }
        let after = after.without_marks_deep(Marks::ALL);
        let is_kept = equal(&after, &other.before.without_marks_deep(Marks::ALL));
        Some(if is_kept { Trial::Keeps } else { Trial::Updates(after) })
    }

    /// Where the instance has text that the object of another change could not take other text for.
    pub fn fixed_paths(&self, instance: &Configured, other: &ResourceChange) -> Vec<Path> {
        let hide_text = &mut |_: &Path, value: Value| match value.as_str() {
            Some(_) => Value::unknown(Type::String),
            None => value,
        };
        let answer = self.plan_against(instance, &instance.config.transform(hide_text), other);
        answer.map(|(_, forcing)| forcing).unwrap_or_default()
    }

    /// Whether the provider would give a new object the same value for an argument, were that left out.
    pub fn is_default(&self, instance: &Configured, argument: &str) -> bool {
        if !instance.schema.attributes.get(argument).is_some_and(|attribute| attribute.optional) {
            return false;
        }
        let Some(handle) = self.with_provider(instance) else { return false };
        let place = [PathStep::attribute(argument)];
        let without = instance
            .config
            .transform(&mut |path, value| if **path == place { Value::null(value.ty().clone()) } else { value });
        // A provider may crash on a configuration that it would not have let pass.
        validate(&handle, &without).is_ok()
            && plan_create(&handle, &without, Vec::new()).is_ok_and(|planned| {
                planned.value.without_marks_deep(Marks::ALL).get(argument) == instance.config.get(argument)
            })
    }

    /// Reads a data source, if its configuration is known.
    pub fn read(&self, instance: &Configured) -> Option<Value> {
        if instance.config.has_unknown() {
            return None;
        }
        let handle = self.with_provider(instance)?;
        validate(&handle, &instance.config).ok()?;
        ask_for_data(&handle, &instance.config.with_mark_at(Marks::SENSITIVE, &instance.sensitive_paths)).ok()
    }

    fn plan_against(
        &self,
        instance: &Configured,
        config: &Value,
        other: &ResourceChange,
    ) -> Option<(Value, Vec<Path>)> {
        // Another root may have another version of the provider.
        if !other.before.ty().conforms_to(instance.schema.ty()) {
            return None;
        }
        let handle = self.with_provider(instance)?;
        validate(&handle, config).ok()?;
        let object = Remote {
            value: other.before.clone(),
            private: other.private.clone(),
            identity: other.before_identity.clone(),
        };
        let (planned, forcing) = plan_update(&handle, config, &object).ok()?;
        Some((planned.value, forcing))
    }

    fn with_provider(&self, instance: &Configured) -> Option<Instance<'_>> {
        let walk = &self.0.walk;
        if walk.context.cancellation.is_cancelled() {
            return None;
        }
        let ResourceChange { address, provider, .. } = instance.change;
        let block = walk.graph.declared_block(&address.block())?;
        let configure = || configure_if_known(walk, block.provider_node, provider);
        let is_ready = *self.0.providers_ready.lock().entry(provider.clone()).or_insert_with(configure);
        if is_ready { Instance::at(walk, block, address.clone(), provider.clone()).ok() } else { None }
    }
}
