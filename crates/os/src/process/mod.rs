//! Keeps hold of child processes, so that they can be ended, and do not outlive a Terrane that is killed.
//!
//! A [`Tether`] holds one child. A [`ProcessGroup`] runs a user's command, and can interrupt it.

#[cfg_attr(unix, path = "unix/mod.rs")]
#[cfg_attr(windows, path = "windows/mod.rs")]
mod system;

use std::time::Duration;

pub use system::{ProcessGroup, Tether, bind_descendants, is_ready, isolate};
pub(crate) use system::{deny_terminal, detach};

/// How long an interrupted command gets to tidy up.
const GRACE: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Exited(i32),
    Signalled(&'static str),
}

/// Runs `action` when the process ends of its own accord, which runs no destructors.
pub fn at_exit(action: extern "C" fn()) {
    // SAFETY: `action` is a plain function, which stays valid until the process ends.
    unsafe { libc::atexit(action) };
}
