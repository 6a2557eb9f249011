//! Runs a graph on threads. It knows only nodes, edges, slots, lanes and cancellation.
//!
//! A job takes one of a few slots, unless it is in a lane, which lets jobs start by a rule of its own. A job that waits
//! for either is only an entry in a queue, and has no thread. What waits for a node that has halted never runs; all
//! else does.

mod admission;
mod pool;
mod queue;
#[cfg(test)]
mod tests;
mod work;

pub use admission::{Admission, Entry, LaneId, Outcome, Ticket};
pub use pool::run_schedule;
pub use work::{Batch, Remaining, Schedule, Start};
