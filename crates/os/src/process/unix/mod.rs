//! A child leads a process group. Linux kills it when we die; elsewhere a watcher does.

mod group;
mod watcher;

use std::io;
use std::os::unix::process::CommandExt;
use std::process::Command;

pub use group::{ProcessGroup, is_ready};
use nix::sys::signal::{self, SigHandler, Signal};
use nix::unistd::{Pid, setsid};
use watcher::Watcher;

/// Unix cannot bind all descendants at once. Each [`Tether`] sees to its own child.
pub fn bind_descendants() {}

/// Puts a child out of reach of Ctrl-C, so that it can finish its work. Call [`Tether::to`] once it has started.
pub fn isolate(command: &mut Command) {
    lead_a_group(command);
    let ignore_stops = || {
        // Outside the foreground group, asking the terminal would suspend it for good. This makes it fail.
        for stop in [Signal::SIGTTIN, Signal::SIGTTOU] {
            // SAFETY: ignoring a signal installs no handler.
            unsafe { signal::signal(stop, SigHandler::SigIgn) }?;
        }
        Ok(())
    };
    // SAFETY: between fork and exec this makes only system calls, and neither allocates nor locks.
    unsafe { command.pre_exec(ignore_stops) };
}

fn lead_a_group(command: &mut Command) {
    command.process_group(0);
    // A signal to our own group no longer reaches it, so it must learn of our death another way.
    #[cfg(target_os = "linux")]
    // SAFETY: between fork and exec this makes one system call, and neither allocates nor locks.
    unsafe {
        command.pre_exec(|| Ok(nix::sys::prctl::set_pdeathsig(Signal::SIGKILL)?));
    }
}

/// The child can ask nothing, and leads a group.
pub fn deny_terminal(command: &mut Command) {
    // SAFETY: between fork and exec this makes one system call, and neither allocates nor locks.
    unsafe { command.pre_exec(|| Ok(setsid().map(drop)?)) };
}

/// The child is to stay, however we end.
pub fn detach(command: &mut Command) {
    command.process_group(0);
}

/// A child that leads a group. Drop this soon after the child is reaped, since its id may then be given to another.
pub struct Tether {
    process: Pid,
    _watcher: Option<Watcher>,
}

impl Tether {
    pub fn to(process: u32) -> io::Result<Tether> {
        let mut tether = Tether { process: Pid::from_raw(process as i32), _watcher: None };
        if cfg!(not(target_os = "linux")) {
            tether._watcher = Some(Watcher::over(process).inspect_err(|_| tether.kill_with_descendants())?);
        }
        Ok(tether)
    }

    pub fn kill(&self) {
        signal::kill(self.process, Signal::SIGKILL).ok();
    }

    pub fn kill_with_descendants(&self) {
        signal::killpg(self.process, Signal::SIGKILL).ok();
    }

    /// Waits until the child is gone, and returns at once if it has just been reaped.
    pub fn await_end(&self) {
        nix::sys::wait::waitpid(self.process, None).ok();
    }
}
