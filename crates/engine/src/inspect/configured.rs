//! Tells how an instance, as a rehearsal configures it, differs from an object that is not its own.

use terrane_config::Resource;
use terrane_model::{Action, Name, ResourceChange, schema};
use terrane_value::{Marks, Path, Value};

use crate::object::{Fit, ignore_changes};

/// A declared instance, with its configuration as it comes out in a rehearsal.
pub struct Configured<'a> {
    pub change: &'a ResourceChange,
    /// It has no marks.
    pub config: Value,
    /// Where the configuration holds sensitive values.
    pub sensitive_paths: Vec<Path>,
    pub(super) resource: &'a Resource,
    pub(super) schema: &'a schema::Block,
}

impl Configured<'_> {
    /// The arguments that the instance would change in the object of another change, were that its own. No provider
    /// is asked, so one that a provider rewrites is among them.
    pub fn differences(&self, other: &ResourceChange) -> Vec<Name> {
        self.differences_of(&self.config, other)
    }

    /// The same, if its unknown arguments turned out right.
    pub fn certain_differences(&self, other: &ResourceChange) -> Vec<Name> {
        let hopeful = self.config.transform(&mut |path, value| {
            if value.is_unknown()
                && let Some(stored) = other.before.get_path(path)
                && stored.ty().conforms_to(value.ty())
            {
                return stored.without_marks_deep(Marks::ALL);
            }
            value
        });
        self.differences_of(&hopeful, other)
    }

    fn differences_of(&self, config: &Value, other: &ResourceChange) -> Vec<Name> {
        let object = other.before.without_marks_deep(Marks::ALL);
        let planned = self.change.after.without_marks_deep(Marks::ALL);
        let config = ignore_changes(&self.resource.lifecycle().ignore_changes, Some(self.schema), &object, config);
        let fit = Fit { is_planned_afresh: matches!(self.change.action, Action::Create | Action::Replace(_)) };
        fit.misfits(self.schema, &config, &planned, &object).cloned().collect()
    }
}
