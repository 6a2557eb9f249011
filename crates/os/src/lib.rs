//! Everything that is particular to the operating system.
//!
//! Invariant: outside tests, no other crate names `nix`, `std::os` or a target in a `cfg`. So checking this crate for
//! another system checks the port.

#[cfg(not(unix))]
compile_error!("Terrane runs on Unix systems only. On Windows, build it under WSL.");

pub mod allocator;
pub mod child;
pub mod conventions;
pub mod file_lock;
pub mod fs;
pub mod limits;
pub mod plugin;
pub mod process_group;
pub mod terminal;

pub use tokio::net::UnixStream as LocalStream;

/// The name of the account that runs this process.
pub fn user_name() -> Option<String> {
    let user = nix::unistd::User::from_uid(nix::unistd::getuid()).ok().flatten()?;
    Some(user.name)
}

pub fn host_name() -> String {
    nix::unistd::gethostname().unwrap_or_default().to_string_lossy().into_owned()
}
