//! The planned deletes whose objects could be moved, indexed so that a create need not be compared with each.

use std::collections::{HashMap, HashSet};

use terrane_engine::Configured;
use terrane_model::{Action, Plan, ResourceChange};
use terrane_value::Value;

use crate::moves::is_movable;

#[derive(Default)]
pub struct Deletes<'a> {
    by_type: HashMap<&'a str, Vec<&'a ResourceChange>>,
    by_argument: HashMap<Argument<'a>, Vec<&'a ResourceChange>>,
}

/// An attribute of a resource type, with a primitive value that it is or holds.
#[derive(PartialEq, Eq, Hash)]
struct Argument<'a> {
    type_name: &'a str,
    name: &'a str,
    value: Value,
}

impl<'a> Deletes<'a> {
    pub fn new(plan: &'a Plan) -> Deletes<'a> {
        let mut deletes = Deletes::default();
        deletes.add_those_of(plan);
        deletes
    }

    pub fn add_those_of(&mut self, plan: &'a Plan) {
        let moved = plan.changes.iter().filter(|change| change.moved_from.is_some());
        let moved_resources: HashSet<_> = moved.map(|change| change.address.resource_address()).collect();
        for change in &plan.changes {
            if change.action == Action::Delete
                && is_movable(plan, change)
                && !moved_resources.contains(&change.address.resource_address())
            {
                self.insert(change);
            }
        }
    }

    fn insert(&mut self, delete: &'a ResourceChange) {
        let type_name = &*delete.address.resource.type_name;
        self.by_type.entry(type_name).or_default().push(delete);
        let Some(attributes) = delete.before.entries() else { return };
        for (name, value) in attributes {
            for part in primitive_parts(value) {
                self.by_argument.entry(Argument { type_name, name, value: part }).or_default().push(delete);
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.by_type.is_empty()
    }

    pub fn has_type(&self, type_name: &str) -> bool {
        self.by_type.contains_key(type_name)
    }

    /// The deletes that share the instance's rarest argument, or else all of its type. No other can suit it.
    pub fn candidates<'d>(&'d self, instance: &'d Configured) -> &'d [&'a ResourceChange] {
        let type_name = &*instance.change.address.resource.type_name;
        let Some(mut rarest) = self.by_type.get(type_name) else { return &[] };
        for (name, value) in instance.exact_arguments() {
            for part in primitive_parts(value) {
                let Some(sharing) = self.by_argument.get(&Argument { type_name, name, value: part }) else {
                    return &[];
                };
                if sharing.len() < rarest.len() {
                    rarest = sharing;
                }
            }
        }
        rarest
    }
}

/// The strings, numbers and bools in a value, at any depth and without marks.
fn primitive_parts(value: &Value) -> HashSet<Value> {
    let mut parts = HashSet::new();
    value.walk(&mut |_, part| {
        if part.element_count().is_none() && part.ty().is_primitive() && !part.is_null() {
            parts.insert(part.unmark().0);
        }
        true
    });
    parts
}
