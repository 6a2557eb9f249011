//! How far one root has got in a run of many.

use serde::{Deserialize, Serialize};

/// What came of planning or applying a root. Its serialised form is part of the saved plan format.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fate<T> {
    Done(T),
    /// Nothing is wrong, but it cannot be planned until these roots have been applied.
    Waiting(Vec<String>),
    /// These roots have failed, or are held back themselves.
    HeldBack(Vec<String>),
    Failed,
    /// The run was interrupted before its turn.
    NotStarted,
}

impl<T> Fate<T> {
    pub fn done(&self) -> Option<&T> {
        if let Fate::Done(result) = self { Some(result) } else { None }
    }

    /// Carries any other fate over as it is.
    pub fn and_then<'s, U>(&'s self, next: impl FnOnce(&'s T) -> Fate<U>) -> Fate<U> {
        match self {
            Fate::Done(result) => next(result),
            Fate::Waiting(roots) => Fate::Waiting(roots.clone()),
            Fate::HeldBack(roots) => Fate::HeldBack(roots.clone()),
            Fate::Failed => Fate::Failed,
            Fate::NotStarted => Fate::NotStarted,
        }
    }
}
