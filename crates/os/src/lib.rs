//! Everything that is particular to the operating system.
//!
//! Invariant: outside tests, no other crate names `nix`, `windows_sys`, `std::os` or a target in a `cfg`. A module
//! that differs has a `unix` and a `windows` half, which offer the same names and keep the same promises.

pub mod allocator;
pub mod child;
pub mod conventions;
pub mod file_lock;
pub mod fs;
pub mod limits;
pub mod paths;
pub mod process;
pub mod socket;
pub mod terminal;

/// The name of the account that runs this process.
pub fn user_name() -> Option<String> {
    whoami::username().ok()
}

pub fn host_name() -> String {
    whoami::hostname().unwrap_or_default()
}

/// Makes an error of the zero by which a call to Windows fails.
#[cfg(windows)]
fn check(succeeded: windows_sys::core::BOOL) -> std::io::Result<()> {
    if succeeded == 0 { Err(std::io::Error::last_os_error()) } else { Ok(()) }
}
