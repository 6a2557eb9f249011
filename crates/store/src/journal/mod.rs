//! Remembers what an apply has done, so that a killed run can be recovered. `docs/formats.md` has the format.
//!
//! Invariant: any prefix of a journal, replayed on a snapshot that it names, gives a state that the apply was in.

mod account;
mod entry;
mod file;
mod leftover;
pub mod notices;
pub mod piece;

pub use account::{Account, Missing};
pub use entry::{Entry, Fingerprint, Header};
pub use file::JournalFile;
pub use leftover::{Leftover, Search};

/// Tells a journal of a state that is about to be stored. A failure stops the write.
pub type Note<'a> = &'a dyn Fn(Fingerprint) -> Result<(), terrane_diagnostic::Diagnostic>;
