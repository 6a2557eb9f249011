//! The lock that Terraform takes on a local state. The system frees it when its holder dies.
//!
//! It belongs to the open file. So it also holds within one process, outlives other descriptors of the same file, and
//! keeps nobody from reading.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

pub use system::{is_at, is_locked, try_lock, unlock};
