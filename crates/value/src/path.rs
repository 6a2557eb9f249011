//! Places inside a value.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Value, ValueKind};

/// One step into a value. Objects are entered by attribute; lists, tuples, maps and sets by index.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PathStep {
    Attribute(Arc<str>),
    /// A position, a map key, or a set's element itself.
    Index(Value),
}

impl PathStep {
    pub fn attribute(name: impl Into<Arc<str>>) -> Self {
        Self::Attribute(name.into())
    }

    pub fn index(key: impl Into<Value>) -> Self {
        Self::Index(key.into())
    }

    /// The attribute name or map key, if this step is either.
    pub fn name(&self) -> Option<&str> {
        match self {
            Self::Attribute(name) => Some(name),
            Self::Index(key) => key.as_str(),
        }
    }
}

/// A place inside a value. It prints as `.name[0]["key"]`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Path(Vec<PathStep>);

impl Path {
    /// The empty path, which stands for the whole value.
    pub const fn new() -> Self {
        Self(Vec::new())
    }

    pub fn steps(&self) -> &[PathStep] {
        &self.0
    }

    pub fn push(&mut self, step: PathStep) {
        self.0.push(step);
    }

    pub fn pop(&mut self) -> Option<PathStep> {
        self.0.pop()
    }

    #[must_use]
    pub fn join(&self, step: PathStep) -> Self {
        self.0.iter().cloned().chain([step]).collect()
    }

    #[must_use]
    pub fn attribute(&self, name: impl Into<Arc<str>>) -> Self {
        self.join(PathStep::attribute(name))
    }

    #[must_use]
    pub fn index(&self, key: impl Into<Value>) -> Self {
        self.join(PathStep::index(key))
    }
}

impl Deref for Path {
    type Target = [PathStep];

    fn deref(&self) -> &[PathStep] {
        &self.0
    }
}

impl From<Vec<PathStep>> for Path {
    fn from(steps: Vec<PathStep>) -> Self {
        Self(steps)
    }
}

impl FromIterator<PathStep> for Path {
    fn from_iter<I: IntoIterator<Item = PathStep>>(steps: I) -> Self {
        Self(steps.into_iter().collect())
    }
}

impl IntoIterator for Path {
    type Item = PathStep;
    type IntoIter = std::vec::IntoIter<PathStep>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl fmt::Display for PathStep {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Attribute(name) => write!(f, ".{name}"),
            Self::Index(key) => match key.kind() {
                ValueKind::String(text) if !key.has_marks() => write!(f, "[{}]", crate::text::quote(text)),
                ValueKind::Number(number) if !key.has_marks() => write!(f, "[{number}]"),
                _ => f.write_str("[...]"),
            },
        }
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|step| step.fmt(f))
    }
}
