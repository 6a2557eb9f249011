//! The profile of one command, which each of its walks adds to.

use std::fmt::Display;
use std::io::{self, Write};
use std::sync::Arc;

use parking_lot::Mutex;
use terrane_diagnostic::Errors;
use terrane_provider::Provider;

use super::calls::CallTimer;
use super::clock::Clock;
use super::jobs::{JobTimer, name_running_job};
use super::summary::where_the_time_went;
use super::timed_walk::TimedWalk;
use super::trace::write_trace;
use crate::halt::Halt;
use crate::id::Id;
use crate::pacing::LimitSample;
use crate::schedule::{Schedule, Start, run_schedule};

/// Holds addresses and times, never a value. Its clones share one recording.
#[derive(Clone)]
pub struct Profile {
    clock: Clock,
    calls: CallTimer,
    walks: Arc<Mutex<Vec<TimedWalk>>>,
    limits: Arc<Mutex<Vec<LimitSample>>>,
}

impl Default for Profile {
    fn default() -> Profile {
        let clock = Clock::start();
        Profile { clock, calls: CallTimer::new(clock), walks: Arc::default(), limits: Arc::default() }
    }
}

impl Profile {
    /// A short table of each walk that took a fifth of the time or more, and of the calls that were paced.
    pub fn summary(&self) -> String {
        where_the_time_went(&self.walks.lock(), &self.limits.lock())
    }

    /// Writes the recording in the Trace Event Format, which Perfetto opens.
    pub fn write_trace(&self, out: &mut impl Write) -> io::Result<()> {
        write_trace(self.clock, &self.walks.lock(), &self.calls.slices(), &self.limits.lock(), out)
    }

    /// Times the wait for a provider's process, and each call to it from then on.
    pub(crate) fn watch_provider(
        &self,
        get: impl FnOnce() -> Result<Arc<dyn Provider>, Errors>,
    ) -> Result<Arc<dyn Provider>, Errors> {
        let provider = self.calls.time("waiting for the provider to start", get)?;
        Ok(self.calls.watch(provider))
    }

    pub(crate) fn add_limits(&self, samples: Vec<LimitSample>) {
        self.limits.lock().extend(samples);
    }

    /// Says which instance the job on this thread has turned out to be about.
    pub(crate) fn name_job(&self, name: impl Display) {
        name_running_job(name.to_string());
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
        let (outcome, whole) =
            self.clock.time(|| title.to_owned(), || run_schedule(schedule, &|node| timer.start(node, start)));
        let mut jobs = timer.take_jobs();
        for (node, slice) in &mut jobs {
            if slice.name.is_empty() {
                slice.name = node_name(*node);
            }
        }
        self.walks.lock().push(TimedWalk::new(schedule.graph, jobs, whole));
        outcome
    }
}
