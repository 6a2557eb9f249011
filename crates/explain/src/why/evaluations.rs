//! The two evaluations of a configuration: with the objects as the last apply left them, and as planned.

use std::collections::HashMap;

use terrane_config::Repetition;
use terrane_engine::{Rehearsal, Stage, Substitutes};
use terrane_eval::{Bindings, Subject};
use terrane_model::{Action, InstanceKey, ModuleInstance, Plan, ResourceBlock, ResourceChange};
use terrane_syntax::Expression;
use terrane_value::{PathStep, Type, Value, convert};

use super::site::{InstanceScope, Site};
use super::value_pair::{ValuePair, object_before};
use crate::memory::Item;

pub struct Evaluations<'a> {
    earlier: Rehearsal<'a>,
    planned: Rehearsal<'a>,
}

impl<'a> Evaluations<'a> {
    pub fn new(stage: &'a Stage<'a>, plan: &Plan) -> Evaluations<'a> {
        let mut earlier_objects = objects_as_last_applied(plan);
        Evaluations {
            earlier: stage.rehearse(|_, block| earlier_objects.remove(block).unwrap_or_default()),
            planned: stage.rehearse(|_, _| Substitutes::new()),
        }
    }

    /// It is `None` if the expression has no planned value.
    pub fn of(&self, site: &Site, expression: &Expression) -> Option<ValuePair> {
        let bindings = site.bindings.iter().map(|binding| (binding.name.clone(), binding.values.planned.clone()));
        let planned = self.planned.evaluate(&site.module, &site.instance.planned, bindings.collect(), expression)?;
        Some(ValuePair { earlier: self.earlier(site, expression), planned })
    }

    pub fn earlier(&self, site: &Site, expression: &Expression) -> Option<Value> {
        let mut bindings = Bindings::new();
        for binding in &site.bindings {
            let earlier = binding.values.earlier.clone().unwrap_or(Value::unknown(Type::Dynamic));
            bindings.push((binding.name.clone(), earlier));
        }
        self.earlier.evaluate(&site.module, &site.instance.earlier, bindings, expression)
    }

    /// A variable, a local, an output, or all the instances of a resource or a call.
    pub fn named(&self, module: &ModuleInstance, subject: &Subject) -> Option<ValuePair> {
        let planned = self.planned.named(module, subject)?;
        Some(ValuePair { earlier: self.earlier.named(module, subject), planned })
    }

    /// The planned value of a condition, a key or an index, if it may decide which way a trace goes. An unknown one
    /// cannot, and to follow a secret one would give it away.
    pub fn choice(&self, site: &Site, expression: &Expression) -> Option<Value> {
        let value = self.of(site, expression)?.planned;
        if value.has_unknown() || value.has_marks() { None } else { Some(value) }
    }

    pub fn choice_as(&self, site: &Site, expression: &Expression, ty: &Type) -> Option<Value> {
        convert(&self.choice(site, expression)?, ty).ok()
    }

    /// Whether the key of an object's item is the one that `step` takes. A key that cannot be told may be.
    pub fn key_may_be(&self, site: &Site, key: &Expression, step: &PathStep) -> bool {
        self.choice_as(site, key, &Type::String).is_none_or(|key| key.as_str() == step.name())
    }

    /// Moves a site into one instance of a resource or a call in its module. `item` is the repetition's.
    pub fn in_instance(&self, site: Site, (item, repetition): (Item, &Repetition), key: &InstanceKey) -> Site {
        let instance = InstanceScope {
            earlier: self.earlier.each(&site.module, repetition, key),
            planned: self.planned.each(&site.module, repetition, key),
            origin: repetition.expression().map(|expression| (expression.clone(), key.clone())),
            item: Some(item),
        };
        Site { instance, ..site }
    }

    pub fn has_planned(&self, module: &ModuleInstance) -> bool {
        self.planned.instances_of(&module.path()).any(|planned| planned == module)
    }
}

fn objects_as_last_applied(plan: &Plan) -> HashMap<ResourceBlock, Substitutes> {
    let mut objects = HashMap::<_, Substitutes>::new();
    let changes = plan.changes.iter().filter(|change| change.deposed.is_none() && !is_read_already(change));
    // A change starts from the refreshed object. Drift and rereads know the one before that, so they overwrite it.
    for change in changes.chain(&plan.drift).chain(&plan.rereads) {
        objects.entry(change.address.block()).or_default().insert(change.address.clone(), object_before(change));
    }
    objects
}

/// A data source inside a check has been read, and has not changed, although the apply will read it again.
pub fn is_read_already(change: &ResourceChange) -> bool {
    change.action == Action::Read && !change.after.has_unknown()
}
