//! Runs a graph on threads. It knows only nodes, edges, a limit and cancellation.
//!
//! What waits for a node that has halted never runs; all else does.

use std::any::Any;
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::io;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::thread;

use parking_lot::{Condvar, Mutex, MutexGuard};
use terrane_diagnostic::Reported;
use terrane_syntax::STACK_BYTES;

use crate::digraph::Digraph;
use crate::halt::Halt;
use crate::id::{Id, IdSet, IdVec};

const HEADROOM_BYTES: usize = 256 << 20;

/// What a node has left to do once it has started.
pub trait Batch: Send + Sync {
    /// How many parts it has. They run side by side.
    fn parts(&self) -> usize;
    fn run(&self, part: usize) -> Result<(), Reported>;
    /// Runs after the last part, unless one failed.
    fn finish(&self) {}
}

/// What is left of a node once it has started.
pub enum Remaining<'w> {
    Nothing,
    Parts(Arc<dyn Batch + 'w>),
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
    pub parallelism: usize,
    /// Once this holds, nothing new starts.
    pub stopped: &'a (dyn Fn() -> bool + Sync),
    /// Told once if the system refuses a thread, with how many workers there are.
    pub short_handed: &'a (dyn Fn(usize, io::Error) + Sync),
}

impl<I: Id, N: Sync, E: Sync> Schedule<'_, I, N, E> {
    /// Succeeds if every selected node did.
    pub fn run(&self, start: Start<'_, '_, I>) -> Result<(), Halt> {
        let mut queue = Queue::new(self.graph.table());
        let is_selected = |node: &I| self.selected.contains(*node);
        for node in self.graph.ids().filter(is_selected) {
            queue.unfinished += 1;
            queue.nodes[node].waits_for = self.graph.predecessors(node).filter(is_selected).count();
            if queue.nodes[node].waits_for == 0 {
                self.make_ready(&mut queue, node);
            }
        }
        let pool = Pool { schedule: self, start, queue: Mutex::new(queue), wake: Condvar::new() };
        thread::scope(|scope| pool.work(scope));
        let queue = pool.queue.into_inner();
        if let Some(payload) = queue.panic {
            panic::resume_unwind(payload);
        }
        if queue.unfinished == 0 { Ok(()) } else { Err(queue.halt) }
    }

    fn make_ready(&self, queue: &mut Queue<'_, I>, node: I) {
        queue.ready.push(((self.rank)(node), Reverse(node)));
    }
}

struct Queue<'w, I> {
    /// The highest rank comes first, and among equals the lowest id.
    ready: BinaryHeap<(u32, Reverse<I>)>,
    nodes: IdVec<I, NodeState<'w>>,
    unfinished: usize,
    /// Why nodes are left unfinished, if any are.
    halt: Halt,
    workers: usize,
    was_refused_a_thread: bool,
    busy: usize,
    asleep: usize,
    panic: Option<Box<dyn Any + Send>>,
}

#[derive(Default)]
struct NodeState<'w> {
    /// How many of its predecessors are not done.
    waits_for: usize,
    batch: Option<RunningBatch<'w>>,
}

struct RunningBatch<'w> {
    batch: Arc<dyn Batch + 'w>,
    started: usize,
    succeeded: usize,
}

enum Job<'w> {
    Start,
    Part(Arc<dyn Batch + 'w>, usize),
}

impl<'w, I: Id> Queue<'w, I> {
    fn new(nodes: IdVec<I, NodeState<'w>>) -> Queue<'w, I> {
        Queue {
            ready: BinaryHeap::new(),
            nodes,
            unfinished: 0,
            halt: Halt::Stopped,
            workers: 1,
            was_refused_a_thread: false,
            busy: 0,
            asleep: 0,
            panic: None,
        }
    }

    /// A node with parts stays in the queue until its last one has started.
    fn next(&mut self) -> Option<(I, Job<'w>)> {
        let &(_, Reverse(node)) = self.ready.peek()?;
        let Some(running) = &mut self.nodes[node].batch else {
            self.ready.pop();
            return Some((node, Job::Start));
        };
        let job = Job::Part(running.batch.clone(), running.started);
        running.started += 1;
        if running.started == running.batch.parts() {
            self.ready.pop();
        }
        Some((node, job))
    }

    /// Counts a part that has succeeded, and tells whether all of the node's parts now have.
    fn count_success(&mut self, node: I) -> bool {
        let Some(running) = &mut self.nodes[node].batch else { return false };
        running.succeeded += 1;
        if running.succeeded < running.batch.parts() {
            return false;
        }
        self.nodes[node].batch = None;
        true
    }
}

struct Pool<'a, 'w, I, N, E> {
    schedule: &'a Schedule<'a, I, N, E>,
    start: Start<'a, 'w, I>,
    queue: Mutex<Queue<'w, I>>,
    wake: Condvar,
}

impl<'w, I: Id, N: Sync, E: Sync> Pool<'_, 'w, I, N, E> {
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
                match panic::catch_unwind(AssertUnwindSafe(|| self.perform(&mut queue, node, job))) {
                    Ok(Ok(())) => {}
                    Ok(Err(halt)) => queue.halt = queue.halt.or_graver(halt),
                    Err(payload) => queue.panic = Some(payload),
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
    fn recruit<'s>(&'s self, queue: &mut Queue<'w, I>, scope: &'s thread::Scope<'s, '_>) {
        if queue.asleep > 0 {
            self.wake.notify_one();
        } else if queue.workers < self.schedule.parallelism && !queue.was_refused_a_thread {
            match self.spawn_worker(scope) {
                Ok(()) => queue.workers += 1,
                Err(error) => {
                    queue.was_refused_a_thread = true;
                    (self.schedule.short_handed)(queue.workers, error);
                }
            }
        }
    }

    fn spawn_worker<'s>(&'s self, scope: &'s thread::Scope<'s, '_>) -> io::Result<()> {
        check_headroom()?;
        thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, || self.work(scope))?;
        Ok(())
    }

    /// The queue is unlocked while the work itself runs.
    fn perform(&self, queue: &mut MutexGuard<'_, Queue<'w, I>>, node: I, job: Job<'w>) -> Result<(), Halt> {
        match job {
            Job::Start => match MutexGuard::unlocked(queue, || self.begin(node))? {
                Remaining::Nothing => self.complete(queue, node),
                Remaining::Parts(batch) => {
                    queue.nodes[node].batch = Some(RunningBatch { batch, started: 0, succeeded: 0 });
                    self.schedule.make_ready(queue, node);
                }
            },
            Job::Part(batch, part) => {
                MutexGuard::unlocked(queue, || batch.run(part))?;
                if queue.count_success(node) {
                    MutexGuard::unlocked(queue, move || batch.finish());
                    self.complete(queue, node);
                }
            }
        }
        Ok(())
    }

    /// Sees a node through at once, unless it has parts to share.
    fn begin(&self, node: I) -> Result<Remaining<'w>, Halt> {
        match (self.start)(node)? {
            Remaining::Parts(batch) if batch.parts() <= 1 => {
                if batch.parts() == 1 {
                    batch.run(0)?;
                }
                batch.finish();
                Ok(Remaining::Nothing)
            }
            remaining => Ok(remaining),
        }
    }

    fn complete(&self, queue: &mut Queue<'w, I>, node: I) {
        queue.unfinished -= 1;
        for next in self.schedule.graph.successors(node).filter(|next| self.schedule.selected.contains(*next)) {
            queue.nodes[next].waits_for -= 1;
            if queue.nodes[next].waits_for == 0 {
                self.schedule.make_ready(queue, next);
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

    use terrane_diagnostic::{Diagnostic, Sink};
    use terrane_model::{ModuleInstance, Target};

    use super::*;
    use crate::halt::{Postponement, Postponements};

    fn run(edges: &[(u32, u32)], parallelism: usize, start: Start<'_, '_, usize>) -> Result<(), Halt> {
        let graph = Digraph::of_edges(edges);
        let schedule = Schedule {
            graph: &graph,
            selected: &graph.ids().collect(),
            rank: &|_| 0,
            parallelism,
            stopped: &|| false,
            short_handed: &|_, error| panic!("{error}"),
        };
        schedule.run(start)
    }

    fn failure() -> Halt {
        Sink::ignoring().fail(Diagnostic::error("wrong")).into()
    }

    #[test]
    fn a_failure_holds_back_only_what_waits_for_it() {
        let ran = Mutex::new(Vec::new());
        let outcome = run(&[(0, 1), (1, 2), (0, 3)], 1, &|node| {
            ran.lock().push(node);
            if node == 1 { Err(failure()) } else { Ok(Remaining::Nothing) }
        });
        assert_eq!(outcome, Err(failure()));
        assert_eq!(ran.into_inner(), [0, 1, 3]);
    }

    #[test]
    fn a_run_counts_as_postponed_only_if_nothing_has_failed() {
        let postponement =
            Postponement { target: Target::Module(ModuleInstance::root()), error: Diagnostic::error("") };
        let postponed = Halt::Postponed(Postponements::default().add(postponement));
        for (halts, expected) in [
            ([postponed, postponed], postponed),
            ([postponed, failure()], failure()),
            ([failure(), postponed], failure()),
        ] {
            assert_eq!(run(&[(0, 2), (1, 2)], 1, &|node| Err(halts[node])), Err(expected));
        }
    }

    /// Its parts end only if four of them run at once.
    struct Meeting(Barrier);

    impl Batch for Meeting {
        fn parts(&self) -> usize {
            8
        }

        fn run(&self, _: usize) -> Result<(), Reported> {
            self.0.wait();
            Ok(())
        }
    }

    #[test]
    fn parts_fill_every_slot() {
        assert_eq!(run(&[(0, 1)], 4, &|_| Ok(Remaining::Parts(Arc::new(Meeting(Barrier::new(4)))))), Ok(()));
    }

    #[test]
    fn a_panic_reaches_the_caller_and_strands_no_thread() {
        let start = |node| if node == 2 { panic!() } else { Ok(Remaining::Nothing) };
        assert!(panic::catch_unwind(|| run(&[(0, 1), (0, 2), (0, 3)], 3, &start)).is_err());
    }
}
