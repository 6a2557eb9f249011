//! How many calls each provider gets at once: what the user has asked for, and what a cloud turns out to bear.

mod accounts;
mod lanes;
mod pacer;
mod parallelism;

pub use accounts::Accounts;
pub use lanes::{Lanes, LimitSample, Purpose};
pub use parallelism::{Overall, Parallelism, retries_when_throttled};
