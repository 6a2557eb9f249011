//! Runs a command in a console group and a job of its own, so that it can be ended with all its children.

use std::io::{self, PipeReader};
use std::os::windows::io::AsRawHandle;
use std::process::{Child, Command};
use std::ptr::null_mut;
use std::time::{Duration, Instant};

use windows_sys::Win32::System::Console::{CTRL_BREAK_EVENT, GenerateConsoleCtrlEvent};
use windows_sys::Win32::System::Pipes::PeekNamedPipe;

use super::{Tether, isolate};
use crate::check;
use crate::process::{Ending, GRACE};

/// The pipes of the standard library cannot be waited for, only looked at.
const BETWEEN_LOOKS: Duration = Duration::from_millis(2);

pub struct ProcessGroup {
    leader: Child,
    tether: Tether,
}

impl ProcessGroup {
    /// Takes the command, whose copies of the child's pipes must be closed.
    pub fn spawn(mut command: Command) -> io::Result<ProcessGroup> {
        isolate(&mut command);
        let leader = command.spawn()?;
        Ok(ProcessGroup { tether: Tether::to(leader.id())?, leader })
    }

    /// How the command ended, if it has.
    pub fn check(&mut self) -> io::Result<Option<Ending>> {
        Ok(self.leader.try_wait()?.and_then(|status| status.code()).map(Ending::Exited))
    }

    /// Does what Ctrl-Break would, which alone can be sent to one group, and kills whatever is left after a while.
    pub fn end(mut self) {
        // With its leader gone, the event might go to everything on the console.
        let is_led = matches!(self.check(), Ok(None));
        // SAFETY: no memory is passed.
        if is_led && check(unsafe { GenerateConsoleCtrlEvent(CTRL_BREAK_EVENT, self.leader.id()) }).is_ok() {
            let start = Instant::now();
            while start.elapsed() < GRACE && !self.tether.job.is_empty() {
                std::thread::sleep(Duration::from_millis(10));
            }
        }
        self.tether.kill_with_descendants();
        self.tether.await_end();
    }
}

/// Whether a read would return at once, after waiting at most `limit`.
pub fn is_ready(pipe: &PipeReader, limit: Duration) -> bool {
    let start = Instant::now();
    loop {
        let mut waiting = 0;
        // SAFETY: the handle is open, and the call writes one number.
        let look = unsafe { PeekNamedPipe(pipe.as_raw_handle(), null_mut(), 0, null_mut(), &mut waiting, null_mut()) };
        // It fails once the other end has closed, which a read then reports.
        if check(look).is_err() || waiting > 0 {
            return true;
        }
        if start.elapsed() >= limit {
            return false;
        }
        std::thread::sleep(BETWEEN_LOOKS);
    }
}
