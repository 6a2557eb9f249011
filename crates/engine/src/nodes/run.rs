//! Runs a graph for a walk: on the scheduler, under the profile, and with its ephemeral resources kept alive.

use std::io;

use terrane_diagnostic::{Diagnostic, counted};

use super::ephemeral::with_leases;
use crate::digraph::Digraph;
use crate::graph::NodeId;
use crate::halt::Halt;
use crate::id::{Id, IdSet};
use crate::schedule::{Schedule, Start, run_schedule};
use crate::walk::Walk;

/// The graph that a walk runs: the graph of blocks, or one that is made from it.
pub struct Course<'a, I, N, E> {
    pub graph: &'a Digraph<I, N, E>,
    pub selected: &'a IdSet<I>,
    /// Of the nodes that are ready, the one that ranks highest starts first.
    pub rank: &'a (dyn Fn(I) -> u32 + Sync),
    /// Once this holds, nothing new starts.
    pub is_halted: &'a (dyn Fn() -> bool + Sync),
    /// Told of each node that has succeeded.
    pub done: &'a (dyn Fn(I) + Sync),
    /// The node of the graph of blocks that a node stands for, if any. A profile names its jobs by that.
    pub origin: &'a dyn Fn(I) -> Option<NodeId>,
}

/// Runs the selected nodes of the graph of blocks.
pub fn run_blocks(walk: &Walk, selected: &IdSet<NodeId>, start: Start<'_, '_, NodeId>) -> Result<(), Halt> {
    let graph = &walk.graph.nodes;
    let course = Course { graph, selected, rank: &|_| 0, is_halted: &|| false, done: &|_| {}, origin: &Some };
    run_course(walk, course, start)
}

pub fn run_course<I: Id + 'static, N: Sync, E: Sync>(
    walk: &Walk,
    course: Course<I, N, E>,
    start: Start<'_, '_, I>,
) -> Result<(), Halt> {
    let Course { graph, selected, rank, is_halted, done, origin } = course;
    let context = walk.context;
    let schedule = Schedule {
        graph,
        selected,
        rank,
        slots: context.parallelism.slots(),
        lanes: &walk.lanes,
        done,
        stopped: &|| context.cancellation.is_cancelled() || is_halted(),
        short_handed: &|workers, error| walk.sink.report(too_few_threads(workers, &error)),
    };
    let name = |node| match origin(node) {
        Some(origin) => walk.graph.name(origin).to_string(),
        None => "(scheduling)".into(),
    };
    let outcome = with_leases(walk, || match context.profile {
        Some(profile) => profile.time_walk(walk.rules.title, &schedule, &name, start),
        None => run_schedule(&schedule, start),
    });
    if let Some(profile) = context.profile {
        profile.add_limits(walk.lanes.take_samples());
    }
    if outcome.is_err() && context.cancellation.is_cancelled() {
        let error = Diagnostic::error("Interrupted").detail("The run stopped before it was complete.");
        return Err(walk.sink.fail(error).into());
    }
    outcome
}

fn too_few_threads(workers: usize, error: &io::Error) -> Diagnostic {
    Diagnostic::note("The run had fewer threads than it wanted")
        .detail(format!("It did {} at a time: {error}.", counted(workers, "thing")))
        .hint("Raise the limit on virtual memory (ulimit -v) or on processes (ulimit -u), or lower -parallelism.")
}
