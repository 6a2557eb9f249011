//! What an apply remembers of its inputs and expressions, so that a later plan can tell which have changed.
//!
//! Invariant: an item is only ever ruled out. One that has no digest, for whatever reason, stays a suspect.
//!
//! The memory has no names. Both sides make the same [`Survey`] of the configuration: an apply stores its digests, and
//! `why` asks whether they are among those stored.

mod digest;
mod folding;
mod item;
mod reach;
mod recollection;
mod recording;
mod survey;
mod surveyor;
mod words;

pub use item::{Item, Owner};
pub use reach::reads_the_disk;
pub use recollection::{Recollection, Status, note_origins};
pub use recording::{Completion, Recording};
pub use surveyor::PASSED_TO_RESOURCES;
pub use words::{holds_a_literal, literal_words};
