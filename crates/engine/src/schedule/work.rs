//! What the scheduler is given: a graph, and the work of each node.

use std::io;
use std::sync::Arc;

use terrane_diagnostic::Reported;

use super::admission::{Admission, LaneId, Outcome};
use crate::digraph::Digraph;
use crate::halt::Halt;
use crate::id::IdSet;

/// What a node has left to do once it has started.
pub trait Batch: Send + Sync {
    /// How many parts it has. They run side by side.
    fn parts(&self) -> usize;
    fn run(&self, part: usize) -> Result<(), Reported>;
    /// Runs after the last part, unless one failed.
    fn finish(&self) {}

    /// Without a lane, its parts take slots.
    fn lane(&self) -> Option<LaneId> {
        None
    }

    /// What the lane is told of a part that has run without an error.
    fn outcome(&self, _part: usize) -> Outcome {
        Outcome::Answered
    }
}

/// What is left of a node once it has started.
pub enum Remaining<'w> {
    Nothing,
    Parts(Arc<dyn Batch + 'w>),
}

impl<'w> Remaining<'w> {
    /// Does the work at once, or leaves it for its turn if it has a lane.
    pub fn after(
        lane: Option<LaneId>,
        work: impl Fn() -> Result<(), Reported> + Send + Sync + 'w,
    ) -> Result<Remaining<'w>, Reported> {
        match lane {
            Some(lane) => Ok(Remaining::Parts(Arc::new(OneJob { lane, work }))),
            None => work().and(Ok(Remaining::Nothing)),
        }
    }
}

struct OneJob<F> {
    lane: LaneId,
    work: F,
}

impl<F: Fn() -> Result<(), Reported> + Send + Sync> Batch for OneJob<F> {
    fn parts(&self) -> usize {
        1
    }

    fn run(&self, _: usize) -> Result<(), Reported> {
        (self.work)()
    }

    fn lane(&self) -> Option<LaneId> {
        Some(self.lane)
    }
}

/// Starts a node, and may see it through.
pub type Start<'s, 'w, I> = &'s (dyn Fn(I) -> Result<Remaining<'w>, Halt> + Sync);

pub struct Schedule<'a, I, N, E> {
    /// Has no cycle.
    pub graph: &'a Digraph<I, N, E>,
    /// The nodes to run. Edges from the others are ignored.
    pub selected: &'a IdSet<I>,
    /// Of the nodes that are ready, the one that ranks highest starts first.
    pub rank: &'a (dyn Fn(I) -> u32 + Sync),
    pub slots: usize,
    pub lanes: &'a dyn Admission,
    /// Told of each node that has succeeded. It must be quick.
    pub done: &'a (dyn Fn(I) + Sync),
    /// Once this holds, nothing new starts.
    pub stopped: &'a (dyn Fn() -> bool + Sync),
    /// Told once if the system refuses a thread, with how many workers there are.
    pub short_handed: &'a (dyn Fn(usize, io::Error) + Sync),
}
