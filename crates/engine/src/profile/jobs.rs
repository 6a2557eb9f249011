//! Times the jobs of the scheduler: the start of each node, and each of its parts.

use std::cell::RefCell;
use std::sync::Arc;

use parking_lot::Mutex;
use terrane_diagnostic::Reported;

use super::clock::{Clock, Slice};
use crate::halt::Halt;
use crate::id::Id;
use crate::schedule::{Batch, LaneId, Outcome, Remaining, Start};

thread_local! {
    /// The instance that this thread's job has turned out to be about.
    static RUNNING_JOB: RefCell<Option<String>> = const { RefCell::new(None) };
}

pub fn name_running_job(name: String) {
    RUNNING_JOB.set(Some(name));
}

#[derive(Clone)]
pub struct JobTimer<I> {
    clock: Clock,
    jobs: Arc<Mutex<Vec<(I, Slice)>>>,
}

impl<I: Id + 'static> JobTimer<I> {
    pub fn new(clock: Clock) -> JobTimer<I> {
        JobTimer { clock, jobs: Arc::default() }
    }

    /// Starts a node, and sees that its parts are timed too.
    pub fn start<'w>(&self, node: I, start: Start<'_, 'w, I>) -> Result<Remaining<'w>, Halt> {
        Ok(match self.time(node, || start(node))? {
            Remaining::Nothing => Remaining::Nothing,
            Remaining::Parts(batch) => Remaining::Parts(Arc::new(TimedBatch { batch, node, timer: self.clone() })),
        })
    }

    /// In the order in which they ended, so each comes after all that it waited for.
    pub fn take_jobs(&self) -> Vec<(I, Slice)> {
        std::mem::take(&mut self.jobs.lock())
    }

    fn time<T>(&self, node: I, work: impl FnOnce() -> T) -> T {
        RUNNING_JOB.set(None);
        let (result, slice) = self.clock.time(|| RUNNING_JOB.take().unwrap_or_default(), work);
        self.jobs.lock().push((node, slice));
        result
    }
}

struct TimedBatch<'w, I> {
    batch: Arc<dyn Batch + 'w>,
    node: I,
    timer: JobTimer<I>,
}

impl<I: Id + 'static> Batch for TimedBatch<'_, I> {
    fn parts(&self) -> usize {
        self.batch.parts()
    }

    fn run(&self, part: usize) -> Result<(), Reported> {
        self.timer.time(self.node, || self.batch.run(part))
    }

    fn finish(&self) {
        self.batch.finish();
    }

    fn lane(&self) -> Option<LaneId> {
        self.batch.lane()
    }

    fn outcome(&self, part: usize) -> Outcome {
        self.batch.outcome(part)
    }
}
