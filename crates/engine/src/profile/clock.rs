//! Named stretches of time.

use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

/// Times count from the start of the recording.
#[derive(Clone)]
pub struct Slice {
    pub name: String,
    pub thread: ThreadId,
    pub start: Duration,
    pub end: Duration,
}

impl Slice {
    pub fn length(&self) -> Duration {
        self.end - self.start
    }
}

#[derive(Clone, Copy)]
pub struct Clock {
    origin: Instant,
}

impl Clock {
    pub fn start() -> Clock {
        Clock { origin: Instant::now() }
    }

    pub fn reading_at(self, time: Instant) -> Duration {
        time - self.origin
    }

    /// The name is asked for once the work is done.
    pub fn time<T>(self, name: impl FnOnce() -> String, work: impl FnOnce() -> T) -> (T, Slice) {
        let start = self.origin.elapsed();
        let result = work();
        let end = self.origin.elapsed();
        (result, Slice { name: name(), thread: thread::current().id(), start, end })
    }
}
