//! Connections to other programs on this machine: Unix sockets, or named pipes on Windows.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

pub use system::{LocalStream, connect, folder_for_sockets, others_can_connect, serving_process};

/// Whether Go's plugin library listens on a port, which any user can reach, rather than on a socket in a folder.
pub const PLUGINS_LISTEN_ON_TCP: bool = cfg!(windows);

/// Where the SSH agent listens when `SSH_AUTH_SOCK` does not say.
pub const USUAL_SSH_AGENT: Option<&str> = if cfg!(windows) { Some(r"\\.\pipe\openssh-ssh-agent") } else { None };
