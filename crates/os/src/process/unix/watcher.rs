//! What macOS has in place of a signal at the parent's death: a shell that waits for a pipe of ours to close.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

/// Kills a process when we die, unless this has been dropped.
pub struct Watcher(Child);

impl Watcher {
    #[expect(clippy::disallowed_methods, reason = "it belongs to the process, and needs nothing of any run")]
    pub fn over(process: u32) -> io::Result<Watcher> {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", &format!("read -r _; kill -KILL {process}")]).env_clear().current_dir("/");
        // In a group of its own, it is spared by whatever ends ours.
        shell.process_group(0).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        shell.spawn().map(Watcher)
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;
    use std::os::unix::process::ExitStatusExt;

    use terrane_environment::Environment;

    use super::*;

    fn waiting_child() -> Child {
        let mut shell = crate::child::command(&Environment::isolated("/".as_ref()), "/bin/sh");
        shell.args(["-c", "read -r status; exit $status"]).stdin(Stdio::piped()).spawn().unwrap()
    }

    #[test]
    fn it_kills_once_our_end_of_the_pipe_closes() {
        let mut child = waiting_child();
        let _input = child.stdin.take();
        let mut watcher = Watcher::over(child.id()).unwrap();
        drop(watcher.0.stdin.take());
        assert_eq!(child.wait().unwrap().signal(), Some(9));
    }

    #[test]
    fn one_that_is_dropped_kills_nothing() {
        let mut child = waiting_child();
        drop(Watcher::over(child.id()).unwrap());
        writeln!(child.stdin.as_mut().unwrap(), "7").unwrap();
        assert_eq!(child.wait().unwrap().code(), Some(7));
    }
}
