//! Source files, spans and diagnostics as data, and the way that a failure travels.
//!
//! A diagnostic says what is wrong, points at the smallest span that is wrong, and offers a way out. Work reports it
//! to a [`Sink`], and fails with [`Reported`]. A leaf that only fails returns its error, for the caller to report.
//!
//! This crate never prints: rendering belongs to the command line.

mod diagnostic;
mod errors;
mod sink;
mod source;
mod suggest;
mod wording;

pub use diagnostic::{Diagnostic, InModule, Involved, Parts, Severity};
pub use errors::Errors;
pub use sink::{OrReport, Reported, Sink};
pub use source::{MAX_FILE_BYTES, Position, Source, Span, Spanned, read_file};
pub use suggest::{Guesses, closest, did_you_mean};
pub use wording::{a_few, bullets, counted, shell_word};
