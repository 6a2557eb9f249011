//! Says what would become of an object at another index.
//!
//! The plan shows much of that: which arguments force a replacement, and which are updated in place. The provider is
//! asked only about the others, such as a tag made from `count.index`, and its answer then holds for the whole block.

use std::collections::{BTreeSet, HashMap, HashSet};

use terrane_engine::{Configured, Rehearsal, Trial, Trials};
use terrane_model::{Action, Name, Plan, Reason, ResourceBlock, ResourceChange};
use terrane_value::{Marks, Path, Value};

use crate::moves::resemblance::argument_of;

pub enum Prospect {
    Kept,
    /// It has the value that references would see.
    Updated(Value),
    Replaced,
    /// The provider could not say.
    Unclear,
}

pub struct Prospects(HashMap<ResourceBlock, Lessons>);

/// What is known of the arguments of one block.
#[derive(Default)]
struct Lessons {
    forcing: HashSet<Path>,
    updatable: HashSet<Name>,
    /// The attributes that an update leaves unknown until the apply.
    recomputed: BTreeSet<Name>,
    /// Differences for which the provider would replace an object.
    refused: HashSet<Vec<Name>>,
}

impl Lessons {
    fn learn_from_update(&mut self, before: &Value, after: &Value) {
        let before = before.without_marks_deep(Marks::ALL);
        for (name, value) in after.without_marks_deep(Marks::ALL).entries().into_iter().flatten() {
            if before.get(name) != Some(value) {
                self.updatable.insert(name.clone());
            }
            if value.is_unknown() {
                self.recomputed.insert(name.clone());
            }
        }
    }

    fn forces(&self, instance: &Configured, object: &Value, differences: &[Name]) -> bool {
        self.forcing.iter().any(|path| {
            let is_among_them = differences.iter().any(|name| argument_of(path) == Some(name));
            let stored = || Some(object.get_path(path)?.without_marks_deep(Marks::ALL));
            let is_set_otherwise = |value: Value| !value.is_null() && Some(value) != stored();
            is_among_them && (path.len() == 1 || instance.config.get_path(path).is_none_or(is_set_otherwise))
        })
    }

    fn updated(&self, instance: &Configured, object: &Value, differences: &[Name]) -> Value {
        let Some(attributes) = object.entries() else { return object.clone() };
        let updated = attributes.map(|name, stored| match instance.config.get(name) {
            Some(configured) if !configured.is_null() && differences.contains(name) => configured.clone(),
            Some(configured) if !configured.is_null() => stored.clone(),
            _ if differences.contains(name) || self.recomputed.contains(name) => Value::unknown(stored.ty().clone()),
            _ => stored.clone(),
        });
        updated.into()
    }
}

impl Prospects {
    pub fn shown_by(plan: &Plan) -> Prospects {
        let mut by_block = HashMap::<_, Lessons>::new();
        for change in &plan.changes {
            if change.action == Action::Update {
                by_block.entry(change.address.block()).or_default().learn_from_update(&change.before, &change.after);
            } else if !change.replace_paths.is_empty() {
                by_block
                    .entry(change.address.block())
                    .or_default()
                    .forcing
                    .extend(change.replace_paths.iter().cloned());
            }
        }
        Prospects(by_block)
    }

    /// Whether the plan replaces instances of the block for their arguments.
    pub fn knows_what_forces(&self, block: &ResourceBlock) -> bool {
        self.0.get(block).is_some_and(|lessons| !lessons.forcing.is_empty())
    }

    /// Whether one of the `differences` between an instance and an object is known to force a replacement.
    pub fn forces(&self, instance: &Configured, object: &Value, differences: &[Name]) -> bool {
        let lessons = self.0.get(&instance.change.address.block());
        lessons.is_some_and(|lessons| lessons.forces(instance, object, differences))
    }

    pub fn of(&mut self, rehearsal: &Rehearsal, instance: &Configured, source: &ResourceChange) -> Prospect {
        let is_forced = matches!(instance.change.reason, Some(Reason::ReplaceByRequest | Reason::ReplaceByTriggers));
        if is_forced || source.provider != instance.change.provider {
            return Prospect::Replaced;
        }
        let differences = instance.differences(source);
        if differences.is_empty() {
            return Prospect::Kept;
        }
        let lessons = self.0.entry(instance.change.address.block()).or_default();
        if lessons.forces(instance, &source.before, &differences) || lessons.refused.contains(&differences) {
            return Prospect::Replaced;
        }
        if differences.iter().all(|name| lessons.updatable.contains(name)) {
            return Prospect::Updated(lessons.updated(instance, &source.before, &differences));
        }
        match Trials(rehearsal).plan(instance, source) {
            Some(Trial::Keeps) => Prospect::Kept,
            Some(Trial::Updates(after)) => {
                lessons.learn_from_update(&source.before, &after);
                Prospect::Updated(after)
            }
            Some(Trial::Replaces(_)) => {
                lessons.refused.insert(differences);
                Prospect::Replaced
            }
            None => Prospect::Unclear,
        }
    }
}
