//! Why a backend has failed.

use std::fmt;

/// Its caller knows what was being done, and words the diagnostic.
#[derive(Debug)]
pub struct BackendError {
    /// A clause, such as "the server answered 403".
    pub cause: String,
    pub kind: BackendErrorKind,
}

/// The failures that a caller treats apart from the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BackendErrorKind {
    /// The credentials do not allow it.
    Denied,
    /// The state is not at the version that a write expected.
    Conflict,
    /// The lock is no longer this run's.
    LockLost,
    Other,
}

impl BackendError {
    pub fn of_kind(self, kind: BackendErrorKind) -> BackendError {
        BackendError { kind, ..self }
    }
}

impl fmt::Display for BackendError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.cause.trim_end_matches('.'))
    }
}

macro_rules! from_causes {
    ($($cause:ty),*) => {$(
        impl From<$cause> for BackendError {
            fn from(cause: $cause) -> BackendError {
                BackendError { cause: cause.to_string(), kind: BackendErrorKind::Other }
            }
        }
    )*};
}

from_causes!(&str, String, std::io::Error, serde_json::Error, quick_xml::DeError, terrane_net::Error);
