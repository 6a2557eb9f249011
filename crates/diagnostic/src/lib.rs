//! Source files, spans and diagnostics as data.
//!
//! A diagnostic says what is wrong, points at the smallest span that is wrong, and offers a way out.
//! This crate never prints: rendering belongs to the command line.

mod diagnostic;
mod list;
mod source;
mod suggest;

pub use diagnostic::{Diagnostic, Diagnostics, Involved, Severity};
pub use list::bullets;
pub use source::{MAX_FILE_BYTES, Position, Source, Span, Spanned, read_file};
pub use suggest::{closest, did_you_mean};
