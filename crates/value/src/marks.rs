//! The labels that say that a value is sensitive or ephemeral.

use std::fmt;
use std::ops::{BitOr, BitOrAssign};

use serde::{Deserialize, Serialize};

use crate::Path;

/// A set of labels that travel with a value through every operation.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Marks(u8);

/// The marks of one place inside a value.
pub type MarkedPath = (Path, Marks);

// Saved plans hold these bits: never renumber them.
impl Marks {
    pub const NONE: Self = Self(0);
    pub const SENSITIVE: Self = Self(1);
    pub const EPHEMERAL: Self = Self(2);
    /// The result of the console's `type` function, which stands for its type and is only fit for printing.
    pub const TYPE: Self = Self(4);
    pub const ALL: Self = Self(7);

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// Whether every one of `other` is in this set.
    pub fn contains(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }

    pub fn intersects(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    #[must_use]
    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}

impl BitOr for Marks {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for Marks {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

impl FromIterator<Marks> for Marks {
    fn from_iter<I: IntoIterator<Item = Marks>>(sets: I) -> Self {
        sets.into_iter().fold(Self::NONE, BitOr::bitor)
    }
}

impl fmt::Debug for Marks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = [(Self::SENSITIVE, "sensitive"), (Self::EPHEMERAL, "ephemeral"), (Self::TYPE, "type")];
        let present: Vec<_> = names.iter().filter(|(mark, _)| self.contains(*mark)).map(|(_, name)| *name).collect();
        f.write_str(if present.is_empty() { "unmarked".to_owned() } else { present.join("+") }.as_str())
    }
}
