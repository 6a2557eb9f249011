//! Where the time of a run went: every job of the scheduler, every provider call, and the waits between them.

mod calls;
mod clock;
mod jobs;
mod recording;
mod summary;
mod timed_walk;
mod trace;

pub use recording::Profile;
