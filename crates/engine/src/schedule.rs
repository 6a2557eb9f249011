//! Runs a graph on threads. It knows only nodes, edges, a limit and cancellation.
//!
//! An edge leads from what runs first to what waits for it. What waits for a failure never runs; all else does.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::io;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::thread;

use parking_lot::{Condvar, Mutex, MutexGuard};
use petgraph::graph::{DiGraph, NodeIndex};
use terrane_syntax::STACK_BYTES;

const HEADROOM_BYTES: usize = 256 << 20;

/// The cause has been reported already.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Failed;

pub type Outcome<T = ()> = Result<T, Failed>;

/// What a node has left to do once it has started.
pub trait Batch: Send + Sync {
    /// How many parts it has. They run side by side.
    fn parts(&self) -> usize;
    fn run(&self, part: usize) -> Outcome;
    /// Runs after the last part, unless one failed.
    fn finish(&self) -> Outcome;
}

pub type Started<'a> = Outcome<Option<Arc<dyn Batch + 'a>>>;

pub struct Schedule<'a, N, E> {
    /// Has no cycle.
    pub graph: &'a DiGraph<N, E>,
    /// The nodes to run. Edges from the others are ignored.
    pub selected: &'a [bool],
    /// Of the nodes that are ready, the one that ranks highest starts first.
    pub rank: &'a (dyn Fn(NodeIndex) -> u32 + Sync),
    pub parallelism: usize,
    /// Once this holds, nothing new starts.
    pub stopped: &'a (dyn Fn() -> bool + Sync),
    /// Told once if the system refuses a thread, with how many workers there are.
    pub short_handed: &'a (dyn Fn(usize, io::Error) + Sync),
}

impl<N: Sync, E: Sync> Schedule<'_, N, E> {
    /// Succeeds if every selected node did.
    pub fn run<'w>(&self, start: &(dyn Fn(NodeIndex) -> Started<'w> + Sync)) -> Outcome {
        let mut queue = Queue::new(self.graph.node_count());
        let chosen = |node: &NodeIndex| self.selected[node.index()];
        for node in self.graph.node_indices().filter(chosen) {
            queue.unfinished += 1;
            queue.waits[node.index()] = self.graph.neighbors_directed(node, petgraph::Incoming).filter(chosen).count();
            if queue.waits[node.index()] == 0 {
                queue.ready.push(((self.rank)(node), Reverse(node)));
            }
        }
        let pool = Pool { schedule: self, start, queue: Mutex::new(queue), wake: Condvar::new() };
        thread::scope(|scope| pool.work(scope));
        let queue = pool.queue.into_inner();
        if let Some(payload) = queue.panic {
            panic::resume_unwind(payload);
        }
        if queue.unfinished == 0 { Ok(()) } else { Err(Failed) }
    }
}

struct Queue<'w> {
    ready: BinaryHeap<(u32, Reverse<NodeIndex>)>,
    waits: Vec<usize>,
    batches: Vec<Option<Progress<'w>>>,
    unfinished: usize,
    workers: usize,
    was_refused_a_thread: bool,
    busy: usize,
    asleep: usize,
    panic: Option<Box<dyn std::any::Any + Send>>,
}

struct Progress<'w> {
    batch: Arc<dyn Batch + 'w>,
    started: usize,
    succeeded: usize,
}

enum Job<'w> {
    Start,
    Part(Arc<dyn Batch + 'w>, usize),
}

impl<'w> Queue<'w> {
    fn new(nodes: usize) -> Queue<'w> {
        let batches = (0..nodes).map(|_| None).collect();
        let (ready, waits) = (BinaryHeap::new(), vec![0; nodes]);
        Queue {
            ready,
            waits,
            batches,
            unfinished: 0,
            workers: 1,
            was_refused_a_thread: false,
            busy: 0,
            asleep: 0,
            panic: None,
        }
    }

    /// A node with parts stays in the queue until its last one has started.
    fn next(&mut self) -> Option<(NodeIndex, Job<'w>)> {
        let &(_, Reverse(node)) = self.ready.peek()?;
        let Some(progress) = &mut self.batches[node.index()] else {
            self.ready.pop();
            return Some((node, Job::Start));
        };
        let job = Job::Part(progress.batch.clone(), progress.started);
        progress.started += 1;
        if progress.started == progress.batch.parts() {
            self.ready.pop();
        }
        Some((node, job))
    }
}

struct Pool<'a, 'w, N, E> {
    schedule: &'a Schedule<'a, N, E>,
    start: &'a (dyn Fn(NodeIndex) -> Started<'w> + Sync),
    queue: Mutex<Queue<'w>>,
    wake: Condvar,
}

impl<'w, N: Sync, E: Sync> Pool<'_, 'w, N, E> {
    fn work<'s>(&'s self, scope: &'s thread::Scope<'s, '_>) {
        let mut queue = self.queue.lock();
        loop {
            if queue.panic.is_some() || (self.schedule.stopped)() {
                queue.ready.clear();
            }
            if let Some((node, job)) = queue.next() {
                queue.busy += 1;
                if !queue.ready.is_empty() {
                    self.recruit(&mut queue, scope);
                }
                if let Err(payload) = panic::catch_unwind(AssertUnwindSafe(|| self.perform(&mut queue, node, job))) {
                    queue.panic = Some(payload);
                }
                queue.busy -= 1;
            } else if queue.busy == 0 {
                self.wake.notify_all();
                return;
            } else {
                queue.asleep += 1;
                self.wake.wait(&mut queue);
                queue.asleep -= 1;
            }
        }
    }

    /// Threads start only when there is work to spare. If the system refuses one, the others do its share.
    fn recruit<'s>(&'s self, queue: &mut Queue<'w>, scope: &'s thread::Scope<'s, '_>) {
        if queue.asleep > 0 {
            self.wake.notify_one();
        } else if queue.workers < self.schedule.parallelism && !queue.was_refused_a_thread {
            let spawn = |()| thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, || self.work(scope));
            match check_headroom().and_then(spawn) {
                Ok(_) => queue.workers += 1,
                Err(error) => {
                    queue.was_refused_a_thread = true;
                    (self.schedule.short_handed)(queue.workers, error);
                }
            }
        }
    }

    fn perform(&self, queue: &mut MutexGuard<'_, Queue<'w>>, node: NodeIndex, job: Job<'w>) {
        let outcome = match job {
            Job::Start => match MutexGuard::unlocked(queue, || self.begin(node)) {
                Ok(Some(batch)) => {
                    queue.batches[node.index()] = Some(Progress { batch, started: 0, succeeded: 0 });
                    queue.ready.push(((self.schedule.rank)(node), Reverse(node)));
                    return;
                }
                started => started.map(drop),
            },
            Job::Part(batch, part) => {
                let succeeded = MutexGuard::unlocked(queue, || batch.run(part)).is_ok();
                let progress = &mut queue.batches[node.index()];
                let count_as_last = |progress: &mut Progress| {
                    progress.succeeded += usize::from(succeeded);
                    progress.succeeded == batch.parts()
                };
                if progress.take_if(count_as_last).is_none() {
                    return;
                }
                MutexGuard::unlocked(queue, move || batch.finish())
            }
        };
        if outcome.is_ok() {
            self.release(queue, node);
        }
    }

    /// Sees a node through at once, unless it has parts to share.
    fn begin(&self, node: NodeIndex) -> Started<'w> {
        match (self.start)(node)? {
            Some(batch) if batch.parts() <= 1 => {
                (0..batch.parts()).try_for_each(|part| batch.run(part))?;
                batch.finish().map(|()| None)
            }
            rest => Ok(rest),
        }
    }

    fn release(&self, queue: &mut Queue<'w>, node: NodeIndex) {
        queue.unfinished -= 1;
        for next in self.schedule.graph.neighbors(node).filter(|next| self.schedule.selected[next.index()]) {
            queue.waits[next.index()] -= 1;
            if queue.waits[next.index()] == 0 {
                queue.ready.push(((self.schedule.rank)(next), Reverse(next)));
            }
        }
    }
}

/// Under a limit on address space, stacks must not take what the work itself needs. No page is touched.
fn check_headroom() -> io::Result<()> {
    let mut probe = Vec::<u8>::new();
    probe.try_reserve_exact(HEADROOM_BYTES).or(Err(io::ErrorKind::OutOfMemory))?;
    std::hint::black_box(probe);
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;

    use super::*;

    fn run<'w>(edges: &[(u32, u32)], parallelism: usize, start: &(dyn Fn(NodeIndex) -> Started<'w> + Sync)) -> Outcome {
        let graph = DiGraph::<(), ()>::from_edges(edges);
        let selected = vec![true; graph.node_count()];
        Schedule {
            graph: &graph,
            selected: &selected,
            rank: &|_| 0,
            parallelism,
            stopped: &|| false,
            short_handed: &|_, error| panic!("{error}"),
        }
        .run(start)
    }

    #[test]
    fn a_failure_holds_back_only_what_waits_for_it() {
        let ran = Mutex::new(Vec::new());
        let outcome = run(&[(0, 1), (1, 2), (0, 3)], 1, &|node| {
            ran.lock().push(node.index());
            if node.index() == 1 { Err(Failed) } else { Ok(None) }
        });
        assert_eq!((outcome, ran.into_inner()), (Err(Failed), vec![0, 1, 3]));
    }

    struct Meeting(Barrier);

    impl Batch for Meeting {
        fn parts(&self) -> usize {
            8
        }

        fn run(&self, _: usize) -> Outcome {
            self.0.wait();
            Ok(())
        }

        fn finish(&self) -> Outcome {
            Ok(())
        }
    }

    #[test]
    fn parts_fill_every_slot() {
        assert_eq!(run(&[(0, 1)], 4, &|_| Ok(Some(Arc::new(Meeting(Barrier::new(4)))))), Ok(()));
    }

    #[test]
    fn a_panic_reaches_the_caller_and_strands_no_thread() {
        let walk = || run(&[(0, 1), (0, 2), (0, 3)], 3, &|node| if node.index() == 2 { panic!() } else { Ok(None) });
        assert!(panic::catch_unwind(walk).is_err());
    }
}
