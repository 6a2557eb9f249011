//! Sees to it that neither a plugin's process nor its socket folder is left behind.
//!
//! A run owns its plugins through [`PluginChild`], and dropping one ends it. But `exit` runs no destructors, so the
//! process also keeps a table of the children that it has not reaped, and clears that as it exits. A child leaves the
//! table once it is reaped, so a run that has ended leaves nothing there.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::sync::LazyLock;

use parking_lot::Mutex;
use terrane_environment::Environment;
use terrane_os::plugin as os;
use tokio::process::{Child, ChildStderr, ChildStdout};

use crate::io_thread;

/// The keys are process ids.
static UNREAPED: LazyLock<Mutex<BTreeMap<u32, ChildStatus>>> = LazyLock::new(|| {
    os::at_exit(end_all);
    Mutex::default()
});

enum ChildStatus {
    Running(Cleanup),
    /// It has been killed, and may not be gone yet.
    Killed,
}

/// What ending a plugin takes.
struct Cleanup {
    socket_folder: PathBuf,
    /// Whether the process that we launched is the one that serves, and not a wrapper around it.
    serves: bool,
}

impl Cleanup {
    fn perform(self, process: u32, reaped: bool) {
        // What a plugin itself started is spared, as in Terraform: it may be a tunnel that the next command needs.
        if !self.serves {
            os::kill_group(process);
        } else if !reaped {
            os::kill(process);
        }
        std::fs::remove_dir_all(self.socket_folder).ok();
    }
}

extern "C" fn end_all() {
    let mut unreaped = UNREAPED.lock();
    let processes: Vec<u32> = unreaped.keys().copied().collect();
    for (process, stage) in std::mem::take(&mut *unreaped) {
        if let ChildStatus::Running(cleanup) = stage {
            cleanup.perform(process, false);
        }
    }
    // An executable cannot be overwritten until its process is gone, and the next command may be a build of it.
    for process in processes {
        os::await_end(process);
    }
    // The lock stays taken, so that nothing is launched from now on.
    std::mem::forget(unreaped);
}

/// A launched process and its socket folder. Dropping this ends the one and removes the other.
pub struct PluginChild {
    /// Only `drop` takes it.
    child: Option<Child>,
    process: u32,
    pub socket_folder: PathBuf,
}

impl PluginChild {
    /// Makes a private folder for the socket, and gives it to `spawn`.
    pub fn spawn(environment: &Environment, spawn: impl FnOnce(&Path) -> io::Result<Child>) -> io::Result<PluginChild> {
        let mut unreaped = UNREAPED.lock();
        let socket_folder = os::socket_folder(environment)?;
        let child = match spawn(&socket_folder) {
            Ok(child) => child,
            Err(error) => {
                std::fs::remove_dir(&socket_folder).ok();
                return Err(error);
            }
        };
        let process = child.id().expect("a child has an id until it is awaited");
        unreaped.insert(process, ChildStatus::Running(Cleanup { socket_folder: socket_folder.clone(), serves: false }));
        Ok(PluginChild { child: Some(child), process, socket_folder })
    }

    pub fn take_pipes(&mut self) -> Option<(ChildStdout, ChildStderr)> {
        let child = self.child.as_mut()?;
        Some((child.stdout.take()?, child.stderr.take()?))
    }

    /// Notes which process answers at the socket.
    pub fn served_by(&self, server: Option<u32>) {
        if let Some(ChildStatus::Running(cleanup)) = UNREAPED.lock().get_mut(&self.process) {
            cleanup.serves = server == Some(self.process);
        }
    }

    pub async fn wait(&mut self) -> io::Result<ExitStatus> {
        self.child.as_mut().expect("the child is there until the drop").wait().await
    }
}

impl Drop for PluginChild {
    fn drop(&mut self) {
        let Some(mut child) = self.child.take() else { return };
        let process = self.process;
        let reaped = child.id().is_none();
        let mut unreaped = UNREAPED.lock();
        if let Some(ChildStatus::Running(cleanup)) = unreaped.remove(&process) {
            cleanup.perform(process, reaped);
        }
        if !reaped {
            unreaped.insert(process, ChildStatus::Killed);
            io_thread::start(async move {
                child.wait().await.ok();
                UNREAPED.lock().remove(&process);
            });
        }
    }
}
