//! The limits of the process: open files, memory and address space.

use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::OnceLock;

use rlimit::Resource;
use sysinfo::{MemoryRefreshKind, Pid, ProcessRefreshKind, ProcessesToUpdate, System};

/// The soft and the hard limit that the process started with.
static GIVEN_OPEN_FILES: OnceLock<(u64, u64)> = OnceLock::new();

/// Each command under way takes a few descriptors, and the soft limit is often as low as 256.
pub fn allow_many_open_files() {
    if let Ok(given) = Resource::NOFILE.get()
        && rlimit::increase_nofile_limit(u64::MAX).is_ok_and(|raised| raised > given.0)
    {
        GIVEN_OPEN_FILES.get_or_init(|| given);
    }
}

/// Gives a child the limit on open files that the user set, since some programs break with a high one.
pub(crate) fn restore_for(command: &mut Command) {
    if let Some(&(soft, hard)) = GIVEN_OPEN_FILES.get() {
        // SAFETY: between fork and exec this makes one system call, and neither allocates nor locks.
        unsafe { command.pre_exec(move || Resource::NOFILE.set(soft, hard)) };
    }
}

/// In bytes: the machine's memory, or the limit of the container if that is lower. It is 0 if the system will not say.
pub fn usable_memory() -> u64 {
    let Ok(mut system) = System::new() else { return 0 };
    let own = Pid::from_u32(std::process::id());
    system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
    system.refresh_processes_specifics(
        ProcessesToUpdate::Some(&[own]),
        false,
        ProcessRefreshKind::nothing().without_tasks(),
    );
    match system.process(own).and_then(|process| process.cgroup_limits()) {
        Some(limits) => limits.total_memory,
        None => system.total_memory(),
    }
}

/// Has a reqwest builder's connections end when their peer has taken nothing for so long, where the system can.
/// It is a macro so that this crate need not depend on reqwest.
#[cfg(target_os = "linux")]
#[macro_export]
macro_rules! limit_stalled_sending {
    ($builder:expr, $limit:expr) => {
        $builder.tcp_user_timeout($limit)
    };
}

#[cfg(not(target_os = "linux"))]
#[macro_export]
macro_rules! limit_stalled_sending {
    ($builder:expr, $limit:expr) => {
        $builder
    };
}
