//! Why a backend has failed.

use std::fmt;

use terrane_diagnostic::Diagnostic;
use terrane_net::cloud::LoginError;

pub const FAILED_LOGIN: &str = "Cannot log in to the backend";

/// Its caller knows what was being done, and words the diagnostic.
#[derive(Debug)]
pub struct BackendError {
    /// A clause, such as "the server answered 403".
    pub cause: String,
    pub kind: BackendErrorKind,
    /// The way out, where the failure knows a better one than its caller.
    pub hint: Option<String>,
}

/// The failures that a caller treats apart from the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BackendErrorKind {
    /// There are no credentials, or the server does not accept them.
    Login,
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

    pub fn with_hint(self, hint: impl Into<String>) -> BackendError {
        BackendError { hint: Some(hint.into()), ..self }
    }

    /// A failed login has its own title and way out, whatever it has interrupted. `usual` is for any other failure,
    /// and gives the detail of both.
    pub fn titled(&self, usual: Diagnostic) -> Diagnostic {
        match &self.hint {
            _ if self.kind == BackendErrorKind::Login => self.as_failed_login().detail(usual.detail.clone()),
            Some(hint) => usual.hint(hint),
            None => usual,
        }
    }

    pub fn as_failed_login(&self) -> Diagnostic {
        Diagnostic::error(FAILED_LOGIN).detail(format!("The cause: {self}.")).hint(
            self.hint.as_deref().unwrap_or("Check the backend's credentials, and renew them if they have expired."),
        )
    }
}

/// For a login that fails while a backend is being set up.
pub fn cannot_log_in(error: LoginError) -> Diagnostic {
    BackendError::from(error).as_failed_login()
}

impl From<LoginError> for BackendError {
    fn from(error: LoginError) -> BackendError {
        BackendError { cause: error.cause, kind: BackendErrorKind::Login, hint: error.hint }
    }
}

impl From<terrane_net::Error> for BackendError {
    fn from(error: terrane_net::Error) -> BackendError {
        let is_login = matches!(error, terrane_net::Error::NotAdmitted { .. });
        BackendError::from(error.to_string()).of_kind(if is_login {
            BackendErrorKind::Login
        } else {
            BackendErrorKind::Other
        })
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
                BackendError { cause: cause.to_string(), kind: BackendErrorKind::Other, hint: None }
            }
        }
    )*};
}

from_causes!(&str, String, std::io::Error, serde_json::Error, quick_xml::DeError);
