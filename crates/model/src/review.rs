//! What a saved plan keeps for its reviewers. Its serialised form is part of the saved plan format.
//!
//! Invariant: none of it holds a sensitive value, and an apply reads none of it.

use serde::{Deserialize, Serialize};

use crate::{DeposedKey, InstanceAddress};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Review {
    pub messages: Vec<Message>,
    pub causes: PlanCauses,
}

/// An error, a warning or a note, in words. It stands alone, since the file that it quotes may be gone or hold secrets.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Message {
    pub level: Level,
    pub title: String,
    /// The root that it comes from, in a run of many.
    pub root: Option<String>,
    /// The object that it is about.
    pub address: Option<String>,
    /// The lines that a terminal shows below the title: the address, the file, its quoted source and the values.
    pub place: String,
    /// The cause and the way out, in paragraphs that are not wrapped.
    pub prose: String,
}

/// The gravest comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    Error,
    Warning,
    Note,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct PlanCauses {
    pub changes: Vec<ChangeCauses>,
    /// How many changes were not traced, to bound the work.
    pub untraced: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ChangeCauses {
    pub address: InstanceAddress,
    pub deposed: Option<DeposedKey>,
    /// The likeliest comes first.
    pub roots: Vec<RootCause>,
}

/// `subject` and `statement` make a sentence.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RootCause {
    pub subject: String,
    pub statement: String,
    /// As in `main.tf:3`, from the root's folder.
    pub place: Option<String>,
    /// If not, it feeds the change, and may or may not be what has changed.
    pub is_certain: bool,
    /// It is drift of the very object, which the change undoes.
    pub is_undone_drift: bool,
}

impl InstanceAddress {
    /// Whether the subject of a cause is this instance, or a part of it.
    pub fn is_named_by(&self, subject: &str) -> bool {
        subject.strip_prefix(&self.to_string()).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    }
}
