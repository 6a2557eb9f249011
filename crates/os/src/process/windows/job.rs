//! A job object: a set of processes that those which they start join too.

use std::io;
use std::os::windows::io::{AsRawHandle, HandleOrNull, OwnedHandle, RawHandle};
use std::ptr::{null, null_mut};

use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_BREAKAWAY_OK, JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE,
    JOBOBJECT_BASIC_ACCOUNTING_INFORMATION, JOBOBJECT_EXTENDED_LIMIT_INFORMATION, JobObjectBasicAccountingInformation,
    JobObjectExtendedLimitInformation, QueryInformationJobObject, SetInformationJobObject, TerminateJobObject,
};

use super::{KILLED, owned};
use crate::check;

pub struct Job(OwnedHandle);

impl Job {
    pub fn new() -> io::Result<Job> {
        // SAFETY: no memory is passed, and the handle that comes back is ours.
        let job = Job(owned(unsafe { HandleOrNull::from_raw_handle(CreateJobObjectW(null(), null())) })?);
        job.kill_when_closed(false)?;
        Ok(job)
    }

    /// Either way a process may ask to leave the job, since one that asks in vain does not start.
    pub fn kill_when_closed(&self, kills: bool) -> io::Result<()> {
        let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
        let killing = if kills { JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE } else { 0 };
        limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_BREAKAWAY_OK | killing;
        let (class, size) = (JobObjectExtendedLimitInformation, size_of_val(&limits) as u32);
        // SAFETY: the handle is open, and the buffer has the type and the size that this class of information needs.
        check(unsafe { SetInformationJobObject(self.0.as_raw_handle(), class, (&raw const limits).cast(), size) })
    }

    pub fn add(&self, process: RawHandle) -> io::Result<()> {
        // SAFETY: no memory is passed, and the call fails on a handle that is no process's.
        check(unsafe { AssignProcessToJobObject(self.0.as_raw_handle(), process) })
    }

    pub fn is_empty(&self) -> bool {
        let mut counts = JOBOBJECT_BASIC_ACCOUNTING_INFORMATION::default();
        let (class, size) = (JobObjectBasicAccountingInformation, size_of_val(&counts) as u32);
        // SAFETY: the handle is open, and the buffer has the type and the size that this class of information needs.
        unsafe { QueryInformationJobObject(self.0.as_raw_handle(), class, (&raw mut counts).cast(), size, null_mut()) };
        counts.ActiveProcesses == 0
    }

    pub fn kill_all(&self) {
        // SAFETY: the handle is open, and no memory is passed.
        unsafe { TerminateJobObject(self.0.as_raw_handle(), KILLED) };
    }
}
