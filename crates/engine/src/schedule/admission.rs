//! What the scheduler asks of whatever keeps the lanes.

use std::time::Instant;

use crate::id::id_type;

id_type! {
    pub struct LaneId
}

/// How the call went that a job in a lane was let in to make.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Answered,
    Failed,
    /// It turned out that no call was needed.
    NotMade,
}

/// Decides when the jobs in each lane may start.
pub trait Admission: Sync {
    fn enter(&self, lane: LaneId) -> Entry;
    fn leave(&self, lane: LaneId, ticket: Ticket, outcome: Outcome);
}

pub enum Entry {
    Now(Ticket),
    /// Ask again when a job has left any lane, and at this time if there is one.
    Later(Option<Instant>),
}

/// Tells a job from the others in its lane.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Ticket(pub u64);
