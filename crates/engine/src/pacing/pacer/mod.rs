//! Decides when the calls to one provider configuration may start, from nothing but how long they take.
//!
//! A cloud throttles each API action by its rate, and a provider hides that behind retries with pauses. So each kind of
//! call has a pace of its own, and a ceiling holds for them together. The caller keeps the time, in seconds.

mod calls;
mod ceiling;
mod pace;
mod spacing;
#[cfg(test)]
mod tests;
mod troubles;

pub use ceiling::{KindId, Pacer};
pub use pace::Turn;
