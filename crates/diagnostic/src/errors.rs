//! Errors that have not been reported yet, because the caller may excuse them or give them to several askers.

use std::ops::{Deref, DerefMut};

use crate::Diagnostic;

/// Why a text does not parse, an expression has no value, or a provider does not start.
///
/// Invariant: it holds at least one error. Warnings that came with the errors stay beside them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Errors(Vec<Diagnostic>);

impl Errors {
    /// Fails if an error is among what was found.
    pub fn check(found: Vec<Diagnostic>) -> Result<(), Errors> {
        if found.iter().any(Diagnostic::is_error) { Err(Errors(found)) } else { Ok(()) }
    }

    /// Adds to each, such as a place or an address. The change must leave an error an error.
    pub fn map(self, change: impl FnMut(Diagnostic) -> Diagnostic) -> Errors {
        Errors(self.0.into_iter().map(change).collect())
    }
}

impl From<Diagnostic> for Errors {
    fn from(error: Diagnostic) -> Errors {
        debug_assert!(error.is_error(), "a warning is no failure");
        Errors(vec![error])
    }
}

impl Deref for Errors {
    type Target = [Diagnostic];

    fn deref(&self) -> &[Diagnostic] {
        &self.0
    }
}

impl DerefMut for Errors {
    fn deref_mut(&mut self) -> &mut [Diagnostic] {
        &mut self.0
    }
}

impl IntoIterator for Errors {
    type Item = Diagnostic;
    type IntoIter = std::vec::IntoIter<Diagnostic>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}
