//! Tells whether an instance, as a rehearsal configures it, would keep an object that is not its own.

use terrane_config::{IgnoreChanges, Resource};
use terrane_model::{Action, ResourceChange, schema};
use terrane_value::{Marks, Value};

use crate::object::{Fit, ignore_changes};

/// A declared instance, with its configuration as it comes out in a rehearsal.
pub struct Configured<'a> {
    pub change: &'a ResourceChange,
    /// It has no marks.
    pub config: Value,
    pub(super) resource: &'a Resource,
    pub(super) schema: &'a schema::Block,
}

impl Configured<'_> {
    /// Whether the instance would leave the object of another change as it is, were that its own.
    pub fn would_keep(&self, other: &ResourceChange) -> bool {
        self.fits(&self.config, other)
    }

    /// The same, if its unknown arguments turned out right.
    pub fn might_keep(&self, other: &ResourceChange) -> bool {
        let hopeful = self.config.transform(&mut |path, value| {
            if value.is_unknown()
                && let Some(stored) = other.before.get_path(path)
                && stored.ty().conforms_to(value.ty())
            {
                return stored.without_marks_deep(Marks::ALL);
            }
            value
        });
        self.fits(&hopeful, other)
    }

    fn fits(&self, config: &Value, other: &ResourceChange) -> bool {
        let object = other.before.without_marks_deep(Marks::ALL);
        let planned = self.change.after.without_marks_deep(Marks::ALL);
        let config = ignore_changes(&self.resource.lifecycle().ignore_changes, Some(self.schema), &object, config);
        let fit = Fit { is_planned_afresh: matches!(self.change.action, Action::Create | Action::Replace(_)) };
        other.provider == self.change.provider && fit.holds(self.schema, &config, &planned, &object)
    }

    /// The arguments that an object must have to the letter, to be kept.
    pub fn exact_arguments(&self) -> impl Iterator<Item = (&str, &Value)> {
        let ignored = &self.resource.lifecycle().ignore_changes;
        let ignores_nothing = matches!(ignored, IgnoreChanges::Paths(paths) if paths.is_empty());
        let is_exact = move |(name, value): &(&str, &Value)| {
            let is_stored = self.schema.attributes.get(*name).is_some_and(|attribute| !attribute.write_only);
            ignores_nothing && is_stored && value.ty().is_primitive() && !value.is_null()
        };
        self.config.entries().into_iter().flatten().map(|(name, value)| (&**name, value)).filter(is_exact)
    }
}
