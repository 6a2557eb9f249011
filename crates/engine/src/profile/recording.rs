//! The profile of one command, which each of its walks adds to.

use std::io::{self, Write};
use std::sync::Arc;

use parking_lot::Mutex;
use terrane_diagnostic::{Diagnostic, Errors};
use terrane_model::InstanceAddress;
use terrane_provider::Provider;

use super::advice::where_the_time_went;
use super::calls::CallTimer;
use super::clock::Clock;
use super::jobs::{JobTimer, name_running_job};
use super::timed_walk::TimedWalk;
use super::trace::write_trace;
use crate::halt::Halt;
use crate::id::Id;
use crate::schedule::{Schedule, Start};

/// Holds addresses and times, never a value. Its clones share one recording.
#[derive(Clone)]
pub struct Profile {
    clock: Clock,
    calls: CallTimer,
    walks: Arc<Mutex<Vec<TimedWalk>>>,
}

impl Default for Profile {
    fn default() -> Profile {
        let clock = Clock::start();
        Profile { clock, calls: CallTimer::new(clock), walks: Arc::default() }
    }
}

impl Profile {
    /// Speaks of each walk that took a twentieth of the time or more.
    pub fn advice(&self) -> Diagnostic {
        where_the_time_went(&self.walks.lock())
    }

    /// Writes the recording in the Trace Event Format, which Perfetto opens.
    pub fn write_trace(&self, out: &mut impl Write) -> io::Result<()> {
        write_trace(&self.walks.lock(), &self.calls.slices(), out)
    }

    /// Times the wait for a provider's process, and each call to it from then on.
    pub(crate) fn watch_provider(
        &self,
        get: impl FnOnce() -> Result<Arc<dyn Provider>, Errors>,
    ) -> Result<Arc<dyn Provider>, Errors> {
        let provider = self.calls.time("waiting for the provider to start", get)?;
        Ok(self.calls.watch(provider))
    }

    /// Says which instance the job on this thread has turned out to be about.
    pub(crate) fn name_job(&self, address: &InstanceAddress) {
        name_running_job(address.to_string());
    }

    /// Runs a schedule, and times each job. A job that is about no instance takes the name of its node.
    pub(crate) fn time_walk<I: Id + 'static, N: Sync, E: Sync>(
        &self,
        title: &str,
        schedule: &Schedule<I, N, E>,
        node_name: &dyn Fn(I) -> String,
        start: Start<'_, '_, I>,
    ) -> Result<(), Halt> {
        let timer = JobTimer::new(self.clock);
        let (outcome, whole) = self.clock.time(|| title.to_owned(), || schedule.run(&|node| timer.start(node, start)));
        let mut jobs = timer.take_jobs();
        for (node, slice) in &mut jobs {
            if slice.name.is_empty() {
                slice.name = node_name(*node);
            }
        }
        self.walks.lock().push(TimedWalk::new(schedule.graph, jobs, whole, schedule.parallelism));
        outcome
    }
}
