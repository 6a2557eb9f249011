//! Tells whether an instance, as a rehearsal configures it, would keep an object that is not its own.

use terrane_config::{IgnoreChanges, Resource};
use terrane_model::{Action, Name, ProviderAddress, ResourceChange, schema};
use terrane_value::{Marks, Path, PathStep, Value};

use crate::object::{Fit, Nested, ignore_changes};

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

/// All that decides which objects an instance would keep.
#[derive(PartialEq, Eq, Hash)]
pub struct Demand {
    provider: ProviderAddress,
    type_name: Name,
    config: Value,
    planned: Value,
    is_planned_afresh: bool,
    /// Absent if all changes are ignored.
    ignored: Option<Vec<Path>>,
}

impl Configured<'_> {
    pub fn demand(&self) -> Demand {
        Demand {
            provider: self.change.provider.clone(),
            type_name: self.change.address.resource.type_name.clone(),
            config: self.config.clone(),
            planned: self.change.after.without_marks_deep(Marks::ALL),
            is_planned_afresh: self.is_planned_afresh(),
            ignored: match &self.resource.lifecycle().ignore_changes {
                IgnoreChanges::All => None,
                IgnoreChanges::Paths(paths) => Some(paths.iter().map(|path| path.value.clone()).collect()),
            },
        }
    }

    fn is_planned_afresh(&self) -> bool {
        matches!(self.change.action, Action::Create | Action::Replace(_))
    }

    /// Whether the instance would leave the object of another change as it is, were that its own.
    pub fn would_keep(&self, other: &ResourceChange) -> bool {
        self.fits(&self.config, other)
    }

    /// The same for an object of another root, whose provider block may have any name.
    pub fn would_keep_from_elsewhere(&self, other: &ResourceChange) -> bool {
        other.provider.source == self.change.provider.source && self.describes(&self.config, other)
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
        other.provider == self.change.provider && self.describes(config, other)
    }

    fn describes(&self, config: &Value, other: &ResourceChange) -> bool {
        let object = other.before.without_marks_deep(Marks::ALL);
        let planned = self.change.after.without_marks_deep(Marks::ALL);
        let config = ignore_changes(&self.resource.lifecycle().ignore_changes, Some(self.schema), &object, config);
        let fit = Fit { is_planned_afresh: self.is_planned_afresh() };
        fit.holds(self.schema, &config, &planned, &object)
    }

    /// The arguments whose strings, numbers and bools an object must have to the letter, to be kept.
    pub fn exact_arguments(&self) -> impl Iterator<Item = (&str, &Value)> {
        let is_exact = move |(name, _): &(&str, &Value)| {
            let is_stored = self.schema.attributes.get(*name).is_some_and(|attribute| !attribute.write_only);
            is_stored && Nested::of(self.schema, name).is_none() && !self.ignores_part_of(name)
        };
        self.config.entries().into_iter().flatten().map(|(name, value)| (&**name, value)).filter(is_exact)
    }

    fn ignores_part_of(&self, argument: &str) -> bool {
        let IgnoreChanges::Paths(paths) = &self.resource.lifecycle().ignore_changes else { return true };
        paths.iter().any(|path| match path.value.first() {
            Some(PathStep::Attribute(name)) => **name == *argument,
            _ => true,
        })
    }
}
