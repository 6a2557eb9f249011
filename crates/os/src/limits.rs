//! The limits of the process: open files and memory.

#[cfg(unix)]
mod open_files;

/// Windows sets no limit on open files.
#[cfg(windows)]
mod open_files {
    pub fn allow_many_open_files() {}

    pub fn restore_for(_: &mut std::process::Command) {}
}

use sysinfo::{MemoryRefreshKind, Pid, ProcessRefreshKind, ProcessesToUpdate, System};

pub use open_files::allow_many_open_files;
pub(crate) use open_files::restore_for;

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
