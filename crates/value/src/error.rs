//! The error of this crate.

use std::fmt;

use crate::limits::LimitError;
use crate::{NumberError, Path, PathStep};

/// Why a value could not be converted, encoded or decoded, and where in it.
///
/// The message never quotes a string or a number, but the path may hold map keys.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ValueError {
    pub path: Path,
    pub message: String,
}

impl ValueError {
    pub fn new(message: impl Into<String>) -> Self {
        Self { path: Path::new(), message: message.into() }
    }

    /// The same error, seen from the container that `step` starts at.
    pub fn inside(mut self, step: PathStep) -> Self {
        self.path = std::iter::once(step).chain(self.path).collect();
        self
    }
}

impl fmt::Display for ValueError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for step in self.path.iter() {
            match step {
                PathStep::Attribute(name) => write!(f, "attribute {name:?}: ")?,
                PathStep::Index(key) => match (key.as_str(), key.as_number()) {
                    (Some(key), _) => write!(f, "element {key:?}: ")?,
                    (_, Some(index)) => write!(f, "element {index}: ")?,
                    _ => f.write_str("an element: ")?,
                },
            }
        }
        f.write_str(&self.message)
    }
}

impl std::error::Error for ValueError {}

impl From<LimitError> for ValueError {
    fn from(error: LimitError) -> Self {
        Self::new(error.to_string())
    }
}

impl From<NumberError> for ValueError {
    fn from(error: NumberError) -> Self {
        Self::new(error.to_string())
    }
}
