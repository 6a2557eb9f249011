//! What a call to a provider gives back: a result, problems, or both.

use terrane_diagnostic::Diagnostic;
use terrane_value::Path;

/// A diagnostic from a provider. The engine turns the path of the attribute into a place in a file.
#[derive(Clone, Debug)]
pub struct Problem {
    pub diagnostic: Diagnostic,
    pub path: Option<Path>,
}

impl From<Diagnostic> for Problem {
    fn from(diagnostic: Diagnostic) -> Problem {
        Problem { diagnostic, path: None }
    }
}

/// The reply to a call. A result may come with errors: a failed create can still leave an object behind.
#[derive(Clone, Debug)]
#[must_use]
pub struct Answer<T> {
    /// Absent only beside an error.
    pub result: Option<T>,
    pub problems: Vec<Problem>,
}

impl<T> Answer<T> {
    pub fn ok(result: T) -> Answer<T> {
        Answer { result: Some(result), problems: Vec::new() }
    }

    pub fn failed(problem: impl Into<Problem>) -> Answer<T> {
        Answer { result: None, problems: vec![problem.into()] }
    }

    pub fn has_errors(&self) -> bool {
        self.problems.iter().any(|problem| problem.diagnostic.is_error())
    }
}

impl<T, E: Into<Problem>> From<Result<T, E>> for Answer<T> {
    fn from(result: Result<T, E>) -> Answer<T> {
        match result {
            Ok(value) => Answer::ok(value),
            Err(problem) => Answer::failed(problem),
        }
    }
}
