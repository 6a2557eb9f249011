//! Work whose warnings are not for this user, but whose error is.

use terrane_diagnostic::{Diagnostic, Reported, Sink};

/// Drops the warnings of `work`, which has to end at its first error, and gives that error back.
pub fn without_warnings<T>(work: impl FnOnce(&Sink) -> Result<T, Reported>) -> Result<T, Diagnostic> {
    let (result, found) = Sink::collect(work);
    result.map_err(|_| {
        let error = found.into_iter().find(Diagnostic::is_error);
        // Only work that reported to some other sink leaves none here.
        error.unwrap_or_else(|| Diagnostic::error("Cannot use the state"))
    })
}
