//! The limit on open files, which is 256 on macOS and 1,024 on most of Linux until it is raised.

use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::OnceLock;

use rlimit::Resource;

/// The soft and the hard limit that the process started with.
static GIVEN_OPEN_FILES: OnceLock<(u64, u64)> = OnceLock::new();

/// Each command under way takes a few descriptors.
pub fn allow_many_open_files() {
    if let Ok(given) = Resource::NOFILE.get()
        && rlimit::increase_nofile_limit(u64::MAX).is_ok_and(|raised| raised > given.0)
    {
        GIVEN_OPEN_FILES.get_or_init(|| given);
    }
}

/// Gives a child the limit on open files that the user set, since some programs break with a high one.
pub fn restore_for(command: &mut Command) {
    if let Some(&(soft, hard)) = GIVEN_OPEN_FILES.get() {
        // SAFETY: between fork and exec this makes one system call, and neither allocates nor locks.
        unsafe { command.pre_exec(move || Resource::NOFILE.set(soft, hard)) };
    }
}
