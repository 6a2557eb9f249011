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
use terrane_os::process::{Tether, at_exit};
use terrane_os::socket::folder_for_sockets;
use tokio::process::{Child, ChildStderr, ChildStdout};

use crate::io_thread;

/// The keys are process ids.
static UNREAPED: LazyLock<Mutex<BTreeMap<u32, Unreaped>>> = LazyLock::new(|| {
    at_exit(end_all);
    Mutex::default()
});

struct Unreaped {
    tether: Tether,
    /// There is none once it has been killed, though it may not be gone yet.
    cleanup: Option<Cleanup>,
}

/// What ending a plugin takes.
struct Cleanup {
    socket_folder: PathBuf,
    /// Whether the process that we launched is the one that serves, and not a wrapper around it.
    serves: bool,
}

impl Unreaped {
    fn end(&mut self, reaped: bool) {
        let Some(cleanup) = self.cleanup.take() else { return };
        // What a plugin itself started is spared, as in Terraform: it may be a tunnel that the next command needs.
        if !cleanup.serves {
            self.tether.kill_with_descendants();
        } else if !reaped {
            self.tether.kill();
        }
        std::fs::remove_dir_all(cleanup.socket_folder).ok();
    }
}

extern "C" fn end_all() {
    let mut unreaped = UNREAPED.lock();
    for child in unreaped.values_mut() {
        child.end(false);
    }
    // An executable cannot be overwritten until its process is gone, and the next command may be a build of it.
    for child in std::mem::take(&mut *unreaped).into_values() {
        child.tether.await_end();
    }
    // The lock stays taken, so that nothing is launched from now on.
    std::mem::forget(unreaped);
}

/// A launched process and its socket folder. Dropping this ends the one and removes the other.
pub struct PluginChild {
    /// Only `drop` takes it.
    child: Option<Child>,
    pub process: u32,
    pub socket_folder: PathBuf,
}

impl PluginChild {
    /// Makes a private folder for the socket, and gives it to `spawn`.
    pub fn spawn(environment: &Environment, spawn: impl FnOnce(&Path) -> io::Result<Child>) -> io::Result<PluginChild> {
        let mut unreaped = UNREAPED.lock();
        let socket_folder = folder_for_sockets(environment)?;
        let tethered = spawn(&socket_folder).and_then(|child| {
            let process = child.id().expect("a child has an id until it is awaited");
            Ok((child, process, Tether::to(process)?))
        });
        let (child, process, tether) = tethered.inspect_err(|_| drop(std::fs::remove_dir(&socket_folder)))?;
        let cleanup = Some(Cleanup { socket_folder: socket_folder.clone(), serves: false });
        unreaped.insert(process, Unreaped { tether, cleanup });
        Ok(PluginChild { child: Some(child), process, socket_folder })
    }

    pub fn take_pipes(&mut self) -> Option<(ChildStdout, ChildStderr)> {
        let child = self.child.as_mut()?;
        Some((child.stdout.take()?, child.stderr.take()?))
    }

    /// Notes which process answers at the socket.
    pub fn served_by(&self, server: Option<u32>) {
        if let Some(Unreaped { cleanup: Some(cleanup), .. }) = UNREAPED.lock().get_mut(&self.process) {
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
        let Some(mut entry) = unreaped.remove(&process) else { return };
        entry.end(reaped);
        if !reaped {
            unreaped.insert(process, entry);
            io_thread::start(async move {
                child.wait().await.ok();
                UNREAPED.lock().remove(&process);
            });
        }
    }
}
