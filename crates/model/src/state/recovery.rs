//! What a state says about applies and moves that have not ended. It is kept under the `terrane` key.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use terrane_diagnostic::shell_word;

use crate::{DeposedKey, InstanceAddress, Operation, Target};

/// A provider call that changes an object.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Call {
    pub address: InstanceAddress,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub deposed: Option<DeposedKey>,
    pub operation: Operation,
}

/// Marks a state as a snapshot of an apply that was still under way.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct OpenApply {
    /// How many entries of the apply's journal the snapshot holds.
    pub entries: usize,
    pub in_flight: BTreeSet<Call>,
    /// Absent if the backend does not hold the journal.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pieces: Option<Pieces>,
}

/// The numbered pieces in which a backend holds a journal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pieces {
    /// Random, so that no two runs share a name. It is below 2^53, which every JSON tool keeps exact.
    pub run: u64,
    /// Those before it have been deleted.
    pub first_kept: u64,
    /// The snapshot holds those before it.
    pub first_needed: u64,
}

/// Marks the objects of a move between two roots' states, in each of them, until the move is complete.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct OpenMove {
    pub side: MoveSide,
    pub from: Target,
    pub to: Target,
    /// The destination's folder as the source names it, and the source's as the destination does.
    pub to_root: String,
    pub from_root: String,
    /// The workspaces of the source and of the destination.
    pub workspaces: [String; 2],
    /// By their addresses in the state that has this mark.
    pub instances: BTreeSet<InstanceAddress>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MoveSide {
    Source,
    Destination,
}

impl OpenMove {
    /// How to finish the move or undo it, from the folder of the state that has this mark.
    pub fn way_out(&self) -> String {
        let chdir = match self.side {
            MoveSide::Source => String::new(),
            MoveSide::Destination => format!(" -chdir={}", shell_word(&self.from_root)),
        };
        let [to_root, from, to] = [shell_word(&self.to_root), shell_word(&self.from), shell_word(&self.to)];
        format!(
            "To finish the move, run this. To undo it, put -undo after mv.\n  \
             terrane{chdir} state mv -to-root={to_root} {from} {to}"
        )
    }
}
