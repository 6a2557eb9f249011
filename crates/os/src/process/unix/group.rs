//! Runs a command as a Unix process group, so that it can be ended with all its children.

use std::fs::File;
use std::io::{self, PipeReader};
use std::os::fd::{AsFd, AsRawFd};
use std::process::Command;
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::signal::{SigSet, SigmaskHow, Signal, killpg};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::{Pid, getpgrp};

use super::{Tether, lead_a_group};
use crate::process::{Ending, GRACE};

pub struct ProcessGroup {
    leader: Pid,
    /// Until the leader is reaped.
    tether: Option<Tether>,
    ending: Option<Ending>,
    wants_terminal: bool,
    terminal: Option<LentTerminal>,
}

impl ProcessGroup {
    /// Takes the command, whose copies of the child's pipes must be closed.
    pub fn spawn(mut command: Command) -> io::Result<ProcessGroup> {
        lead_a_group(&mut command);
        let process = command.spawn()?.id();
        let (leader, tether) = (Pid::from_raw(process as i32), Some(Tether::to(process)?));
        Ok(ProcessGroup { leader, tether, ending: None, wants_terminal: false, terminal: None })
    }

    /// How the command ended, if it has. One that stopped to ask for a password is lent the terminal.
    pub fn check(&mut self) -> io::Result<Option<Ending>> {
        if self.ending.is_none() {
            match waitpid(self.leader, Some(WaitPidFlag::WNOHANG | WaitPidFlag::WUNTRACED))? {
                WaitStatus::Exited(_, status) => self.ending = Some(Ending::Exited(status)),
                WaitStatus::Signaled(_, signal, _) => self.ending = Some(Ending::Signalled(signal.as_str())),
                WaitStatus::Stopped(_, Signal::SIGTTIN | Signal::SIGTTOU | Signal::SIGTSTP) => {
                    self.wants_terminal = true
                }
                _ => {}
            }
        }
        if self.ending.is_some() {
            self.tether = None;
        }
        if self.wants_terminal {
            self.lend_terminal();
        }
        Ok(self.ending)
    }

    /// Lets the stopped command go on with the terminal. If another command has it, the next check tries again.
    fn lend_terminal(&mut self) {
        if self.terminal.is_none() {
            self.terminal = LentTerminal::to(self.leader);
        }
        if self.terminal.is_some() && killpg(self.leader, Signal::SIGCONT).is_ok() {
            self.wants_terminal = false;
        }
    }

    /// Does what Ctrl-C would, and kills whatever is left after a while.
    pub fn end(mut self) {
        killpg(self.leader, Signal::SIGINT).ok();
        let start = Instant::now();
        while start.elapsed() < GRACE && self.check().is_ok() && killpg(self.leader, None).is_ok() {
            std::thread::sleep(Duration::from_millis(10));
        }
        killpg(self.leader, Signal::SIGKILL).ok();
        if self.ending.is_none() {
            waitpid(self.leader, None).ok();
        }
    }
}

/// The terminal, in the hands of a command until this is dropped.
struct LentTerminal {
    device: File,
    _turn: MutexGuard<'static, ()>,
}

impl LentTerminal {
    fn to(group: Pid) -> Option<LentTerminal> {
        // A process has one terminal, however many runs it holds.
        static TURN: Mutex<()> = Mutex::new(());
        let turn = TURN.try_lock().ok()?;
        let device = File::open("/dev/tty").ok()?;
        // SAFETY: the descriptor is open, and no memory is passed.
        let foreground = unsafe { libc::tcgetpgrp(device.as_raw_fd()) };
        if foreground != getpgrp().as_raw() {
            return None;
        }
        let lent = LentTerminal { device, _turn: turn };
        lent.give_to(group);
        Some(lent)
    }

    fn give_to(&self, group: Pid) {
        // From the background, the attempt would stop us.
        let Ok(mask) = SigSet::from(Signal::SIGTTOU).thread_swap_mask(SigmaskHow::SIG_BLOCK) else { return };
        // SAFETY: the descriptor is open, and no memory is passed.
        unsafe { libc::tcsetpgrp(self.device.as_raw_fd(), group.as_raw()) };
        mask.thread_set_mask().ok();
    }
}

impl Drop for LentTerminal {
    fn drop(&mut self) {
        self.give_to(getpgrp());
    }
}

/// Whether a read would return at once, after waiting at most `limit`.
pub fn is_ready(pipe: &PipeReader, limit: Duration) -> bool {
    let limit = PollTimeout::try_from(limit).unwrap_or(PollTimeout::MAX);
    poll(&mut [PollFd::new(pipe.as_fd(), PollFlags::POLLIN)], limit).is_ok_and(|ready| ready > 0)
}
