//! One place in an object: as it was stored, as it is now, and as the next apply would leave it, and as it is configured.

use terrane_value::{Marks, PathStep, Type, Value};

use crate::essence::document;

#[derive(Clone)]
pub struct Sides {
    pub before: Value,
    pub after: Value,
    pub planned: Value,
    /// It has no marks, and is never shown.
    pub configured: Value,
}

impl Sides {
    fn map(&self, change: impl Fn(&Value) -> Value) -> Sides {
        Sides {
            before: change(&self.before),
            after: change(&self.after),
            planned: change(&self.planned),
            configured: change(&self.configured),
        }
    }

    fn all(&self) -> [&Value; 3] {
        [&self.before, &self.after, &self.planned]
    }

    /// What is absent is null.
    pub fn at(&self, step: &PathStep) -> Sides {
        self.map(|value| match value.child(step) {
            Some(child) => child.clone().with_marks(value.marks()),
            None if value.is_unknown() => value.clone(),
            None => Value::null(Type::Dynamic),
        })
    }

    /// Whether the refresh has found another value. Marks do not count.
    pub fn differ(&self) -> bool {
        self.before != self.after
            && self.before.without_marks_deep(Marks::ALL) != self.after.without_marks_deep(Marks::ALL)
    }

    pub fn is_secret(&self) -> bool {
        self.all().iter().any(|value| !value.marks().is_empty())
    }

    pub fn holds_secret(&self) -> bool {
        self.all().iter().any(|value| value.has_marks())
    }

    /// For a value that a provider copies from `original`, without its marks.
    pub fn as_secret_as(&self, original: &Sides) -> Sides {
        let paths: Vec<_> = original.all().iter().flat_map(|value| value.paths_marked(Marks::SENSITIVE)).collect();
        self.map(|value| value.with_mark_at(Marks::SENSITIVE, &paths))
    }

    /// With the value from `defaults` on each side that had none before, or is to have none.
    pub fn or(&self, defaults: &Sides) -> Sides {
        let filled =
            |own: &Value, default: &Value| if own.is_null() && !default.is_unknown() { default } else { own }.clone();
        Sides {
            before: filled(&self.before, &defaults.before),
            planned: filled(&self.planned, &defaults.planned),
            ..self.clone()
        }
    }

    /// What two strings of JSON say, if both are such.
    pub fn as_documents(&self) -> Option<Sides> {
        let planned = document(&self.planned).unwrap_or_else(|| self.planned.clone());
        Some(Sides { before: document(&self.before)?, after: document(&self.after)?, planned, ..self.clone() })
    }
}
