//! One run of the scheduler, with its critical path worked out.

use std::time::Duration;

use super::clock::Slice;
use crate::digraph::Digraph;
use crate::id::{Id, IdVec, id_type};

id_type! {
    pub struct JobId
}

pub struct TimedWalk {
    pub whole: Slice,
    pub jobs: IdVec<JobId, TimedJob>,
    /// The last job of the longest chain of jobs that wait for each other.
    critical_end: Option<JobId>,
}

pub struct TimedJob {
    pub slice: Slice,
    /// When all that it waits for was done. From then on it waited only for a slot.
    pub ready: Duration,
    /// The job before it on the longest chain that leads to it.
    previous: Option<JobId>,
}

/// The longest chain of jobs up to some point.
#[derive(Clone, Copy, Default)]
struct Chain {
    length: Duration,
    last: Option<JobId>,
    /// When the latest job up to that point ended, whether it is on the chain or not.
    done: Duration,
}

#[derive(Default)]
struct NodeChains {
    to_its_start: Option<Chain>,
    to_its_end: Chain,
}

impl TimedWalk {
    /// A node's first job starts it, and its other jobs are parts that wait for that one alone.
    pub fn new<I: Id, N, E>(graph: &Digraph<I, N, E>, timed: Vec<(I, Slice)>, whole: Slice) -> TimedWalk {
        let mut chains: IdVec<I, NodeChains> = graph.table();
        let mut jobs = IdVec::default();
        for (node, slice) in timed {
            let before = match chains[node].to_its_start {
                Some(chain) => chain,
                None => {
                    let awaited = graph.predecessors(node).map(|awaited| chains[awaited].to_its_end);
                    awaited.fold(Chain { done: whole.start, ..Chain::default() }, Chain::join)
                }
            };
            let chain = Chain { length: before.length + slice.length(), last: Some(jobs.next_id()), done: slice.end };
            chains[node].to_its_start.get_or_insert(chain);
            chains[node].to_its_end = chains[node].to_its_end.join(chain);
            jobs.push(TimedJob { ready: before.done.min(slice.start), previous: before.last, slice });
        }
        let longest = chains.iter().map(|node| node.to_its_end).fold(Chain::default(), Chain::join);
        TimedWalk { whole, jobs, critical_end: longest.last }
    }

    /// The longest chain of jobs that wait for each other, first to last.
    pub fn critical_path(&self) -> Vec<&TimedJob> {
        let mut path = Vec::new();
        let mut next = self.critical_end;
        while let Some(job) = next {
            path.push(&self.jobs[job]);
            next = self.jobs[job].previous;
        }
        path.reverse();
        path
    }

    /// How long it would take with a slot for every job.
    pub fn least_length(&self) -> Duration {
        self.critical_path().iter().map(|job| job.slice.length()).sum()
    }
}

impl Chain {
    fn join(self, other: Chain) -> Chain {
        let longer = if other.length > self.length { other } else { self };
        Chain { done: self.done.max(other.done), ..longer }
    }
}

#[cfg(test)]
impl TimedWalk {
    /// With one slot: `a`, then its parts `a0` and `a1`, then `b`, which waits for them, and the unrelated `c`.
    pub fn example() -> TimedWalk {
        let slice = |name: &str, start, end| Slice {
            name: name.into(),
            thread: std::thread::current().id(),
            start: Duration::from_secs(start),
            end: Duration::from_secs(end),
        };
        let timed = vec![
            (0, slice("a", 0, 1)),
            (0, slice("a0", 1, 5)),
            (0, slice("a1", 5, 7)),
            (1, slice("b", 7, 8)),
            (2, slice("c", 8, 12)),
        ];
        TimedWalk::new(&Digraph::of_edges(&[(0, 1), (2, 3)]), timed, slice("Apply", 0, 12))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_critical_path_takes_the_slowest_part_and_waits_count_from_readiness() {
        let walk = TimedWalk::example();
        let path: Vec<_> = walk.critical_path().iter().map(|job| job.slice.name.as_str()).collect();
        assert_eq!(path, ["a", "a0", "b"]);
        assert_eq!(walk.least_length().as_secs(), 6);
        assert_eq!(walk.jobs.iter().map(|job| job.ready.as_secs()).collect::<Vec<_>>(), [0, 1, 1, 7, 0]);
    }
}
