//! What each launched plugin would leave behind. Whatever is still listed when we exit is cleared then.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use terrane_environment::Environment;

use parking_lot::Mutex;
use tokio::process::Child;

use super::os;

static LISTED: LazyLock<Mutex<BTreeMap<u32, Entry>>> = LazyLock::new(|| {
    os::at_exit(clear_all);
    Mutex::default()
});

/// Killed, but perhaps not gone yet.
static KILLED: Mutex<Vec<u32>> = Mutex::new(Vec::new());

struct Entry {
    folder: PathBuf,
    /// Whether the process that we launched is the one that serves, and not a wrapper around it.
    serves: bool,
}

impl Entry {
    fn clear(self, process: u32, reaped: bool) {
        // What a plugin itself started is spared, as in Terraform: it may be a tunnel that the next command needs.
        if !self.serves {
            os::kill_group(process);
        } else if !reaped {
            os::kill(process);
        }
        KILLED.lock().extend((!reaped).then_some(process));
        std::fs::remove_dir_all(self.folder).ok();
    }
}

extern "C" fn clear_all() {
    let mut listed = LISTED.lock();
    for (process, entry) in std::mem::take(&mut *listed) {
        entry.clear(process, false);
    }
    // An executable cannot be overwritten until its process is gone, and the next command may be a build of it.
    KILLED.lock().drain(..).for_each(os::await_end);
    // The lock stays taken, so that nothing is launched from now on.
    std::mem::forget(listed);
}

/// A launched process and its socket folder. Dropping this ends the one and removes the other.
pub struct Remains {
    pub child: Child,
    pub folder: PathBuf,
    process: u32,
}

impl Remains {
    pub fn spawn(environment: &Environment, spawn: impl FnOnce(&Path) -> io::Result<Child>) -> io::Result<Remains> {
        let mut listed = LISTED.lock();
        let folder = os::socket_folder(environment)?;
        let child = spawn(&folder).inspect_err(|_| drop(std::fs::remove_dir(&folder)))?;
        let process = child.id().expect("a child has an id until it is awaited");
        listed.insert(process, Entry { folder: folder.clone(), serves: false });
        Ok(Remains { child, folder, process })
    }

    pub fn served_by(&self, server: Option<u32>) {
        if let Some(entry) = LISTED.lock().get_mut(&self.process) {
            entry.serves = server == Some(self.process);
        }
    }
}

impl Drop for Remains {
    fn drop(&mut self) {
        let mut listed = LISTED.lock();
        if let Some(entry) = listed.remove(&self.process) {
            entry.clear(self.process, self.child.id().is_none());
        }
    }
}
