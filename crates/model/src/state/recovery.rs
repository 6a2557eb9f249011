//! What a state says about applies that have not ended. It is kept under the `terrane` key.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::{DeposedKey, InstanceAddress, Operation};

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
