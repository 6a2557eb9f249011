//! Remembers what an apply has done, so that a killed run can be recovered. `docs/formats.md` has the format.
//!
//! Invariant: any prefix of a journal, replayed on a snapshot that it names, gives a state that the apply was in.
//!
//! A journal is a list of entries. It is always in a file, and most backends hold a second copy, cut into pieces.

mod entry;
mod file;
mod framing;
mod ledger;
mod leftover;
pub mod notices;
pub mod piece;

pub use entry::{Entry, Fingerprint, JournalHeader};
pub use file::JournalFile;
pub use ledger::{CallLedger, MissingWork};
pub use leftover::{JournalSearch, Leftover};
use terrane_diagnostic::Diagnostic;

/// Tells a journal of a state that is about to be stored. A failure stops the write.
pub type BeforeWrite<'a> = &'a dyn Fn(Fingerprint) -> Result<(), Diagnostic>;

/// For a write that no journal needs to hear of.
pub const NO_JOURNAL: BeforeWrite<'static> = &|_| Ok(());
