//! Does a job for each root, a few at once, each after those that it waits for. It knows only positions and edges.

use std::collections::BTreeSet;
use std::sync::OnceLock;
use std::thread;

use parking_lot::{Condvar, Mutex};
use terrane_syntax::STACK_BYTES;

use crate::order::{Edges, reversed};

pub fn cores() -> usize {
    thread::available_parallelism().map_or(1, usize::from)
}

/// The results are in the order of the items.
pub fn each_side_by_side<T: Sync, R: Send + Sync>(
    items: &[T],
    at_once: usize,
    work: impl Fn(&T) -> R + Sync,
) -> Vec<R> {
    let results: Vec<OnceLock<R>> = items.iter().map(|_| OnceLock::new()).collect();
    in_order(&vec![BTreeSet::new(); items.len()], at_once, |position| {
        results[position].get_or_init(|| work(&items[position]));
    });
    results.into_iter().filter_map(OnceLock::into_inner).collect()
}

/// `before` must have no circle. Of the jobs that are ready, the first in position starts first.
pub fn in_order(before: &Edges, at_once: usize, job: impl Fn(usize) + Sync) {
    let queue = Queue::new(before);
    let work = || {
        while let Some(turn) = queue.take() {
            job(turn.position);
        }
    };
    thread::scope(|scope| {
        for _ in 1..at_once.min(before.len()) {
            // If the system has no thread to give, the others do its share.
            let _ = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work);
        }
        work();
    });
}

struct Queue {
    after: Edges,
    progress: Mutex<Progress>,
    changed: Condvar,
}

struct Progress {
    ready: BTreeSet<usize>,
    /// For each job, how many of those before it have yet to end.
    missing: Vec<usize>,
    unstarted: usize,
}

/// Dropping it ends the job, so that a panic leaves no thread waiting.
struct Turn<'a> {
    queue: &'a Queue,
    position: usize,
}

impl Queue {
    fn new(before: &Edges) -> Queue {
        let progress = Progress {
            ready: (0..before.len()).filter(|&job| before[job].is_empty()).collect(),
            missing: before.iter().map(BTreeSet::len).collect(),
            unstarted: before.len(),
        };
        Queue { after: reversed(before), progress: Mutex::new(progress), changed: Condvar::new() }
    }

    fn take(&self) -> Option<Turn<'_>> {
        let mut progress = self.progress.lock();
        while progress.unstarted > 0 {
            if let Some(position) = progress.ready.pop_first() {
                progress.unstarted -= 1;
                return Some(Turn { queue: self, position });
            }
            self.changed.wait(&mut progress);
        }
        None
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        let mut progress = self.queue.progress.lock();
        for &next in &self.queue.after[self.position] {
            progress.missing[next] -= 1;
            if progress.missing[next] == 0 {
                progress.ready.insert(next);
            }
        }
        self.queue.changed.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;

    use super::*;

    #[test]
    fn jobs_that_wait_for_the_same_one_run_together_after_it() {
        let before: Edges = [&[][..], &[0], &[0], &[1, 2]].map(|firsts| firsts.iter().copied().collect()).into();
        let (ended, both) = (Mutex::new(Vec::new()), Barrier::new(2));
        in_order(&before, 3, |job| {
            if job == 1 || job == 2 {
                both.wait();
            }
            ended.lock().push(job);
        });
        let ended = ended.into_inner();
        assert!(ended == [0, 1, 2, 3] || ended == [0, 2, 1, 3], "{ended:?}");
    }
}
