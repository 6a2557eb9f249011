//! This process and all its descendants are in one job object, which Windows kills when we die. A tethered child has
//! a job of its own inside that.

mod group;
mod job;

use std::io;
use std::os::windows::io::{AsRawHandle, HandleOrNull, OwnedHandle};
use std::os::windows::process::CommandExt;
use std::process::Command;
use std::sync::OnceLock;

pub use group::{ProcessGroup, is_ready};
use job::Job;
use windows_sys::Win32::System::Threading::{
    CREATE_BREAKAWAY_FROM_JOB, CREATE_NEW_PROCESS_GROUP, CREATE_NO_WINDOW, GetCurrentProcess, INFINITE, OpenProcess,
    PROCESS_SET_QUOTA, PROCESS_SYNCHRONIZE, PROCESS_TERMINATE, TerminateProcess, WaitForSingleObject,
};

/// The exit status of a process that we kill.
const KILLED: u32 = 1;

static OWN_JOB: OnceLock<Job> = OnceLock::new();

/// From now on, every descendant dies with us if we are killed. Call it before any child starts.
pub fn bind_descendants() {
    let bind = || -> io::Result<Job> {
        let job = Job::new()?;
        job.kill_when_closed(true)?;
        // SAFETY: the call takes nothing, and cannot fail.
        job.add(unsafe { GetCurrentProcess() })?;
        Ok(job)
    };
    // A sandbox may forbid jobs, and the journal covers for a child that stays.
    if let Ok(job) = bind() {
        // Closing it would kill us, so nothing must ever drop it.
        OWN_JOB.get_or_init(|| job);
        super::at_exit(release_descendants);
    }
}

/// What a command has left running on purpose, such as a tunnel, stays after an orderly end, as under Terraform.
extern "C" fn release_descendants() {
    if let Some(job) = OWN_JOB.get() {
        let _ = job.kill_when_closed(false);
    }
}

/// Puts a child out of reach of Ctrl-C, so that it can finish its work. Call [`Tether::to`] once it has started.
pub fn isolate(command: &mut Command) {
    command.creation_flags(CREATE_NEW_PROCESS_GROUP);
}

/// The child can ask nothing.
pub fn deny_terminal(command: &mut Command) {
    command.creation_flags(CREATE_NO_WINDOW);
}

/// The child is to stay, however we end.
pub fn detach(command: &mut Command) {
    command.creation_flags(CREATE_NEW_PROCESS_GROUP | CREATE_BREAKAWAY_FROM_JOB);
}

/// A child, and those that it starts from here on.
pub struct Tether {
    process: OwnedHandle,
    job: Job,
}

impl Tether {
    pub fn to(process: u32) -> io::Result<Tether> {
        let rights = PROCESS_SET_QUOTA | PROCESS_TERMINATE | PROCESS_SYNCHRONIZE;
        // SAFETY: no memory is passed, and the handle that comes back is ours.
        let process = owned(unsafe { HandleOrNull::from_raw_handle(OpenProcess(rights, 0, process)) })?;
        let job = Job::new()?;
        // This fails if the child has ended already.
        let _ = job.add(process.as_raw_handle());
        Ok(Tether { process, job })
    }

    pub fn kill(&self) {
        // SAFETY: the handle is open, and no memory is passed.
        unsafe { TerminateProcess(self.process.as_raw_handle(), KILLED) };
    }

    pub fn kill_with_descendants(&self) {
        self.job.kill_all();
        self.kill();
    }

    /// Waits until the child is gone.
    pub fn await_end(&self) {
        // SAFETY: the handle is open, and no memory is passed.
        unsafe { WaitForSingleObject(self.process.as_raw_handle(), INFINITE) };
    }
}

fn owned(handle: HandleOrNull) -> io::Result<OwnedHandle> {
    handle.try_into().map_err(|_| io::Error::last_os_error())
}
