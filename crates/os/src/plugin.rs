//! A plugin's process, and the socket that leads to it.

use std::fs::Permissions;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use nix::libc;
use nix::sys::signal::{self, SigHandler, Signal};
use nix::unistd::Pid;
use terrane_environment::Environment;
use tokio::net::UnixStream;
use tokio::process::Command;

/// A socket's whole path must fit in about 100 bytes.
const LONGEST_TEMPORARY_FOLDER: usize = 60;

/// Puts a plugin out of reach of Ctrl-C, so that it can finish its work, and on Linux ends it when we end.
pub fn isolate(command: &mut Command) {
    let prepare = || {
        // Outside the foreground group, asking the terminal would suspend the plugin for good. This makes it fail.
        for stop in [Signal::SIGTTIN, Signal::SIGTTOU] {
            // SAFETY: ignoring a signal installs no handler.
            unsafe { signal::signal(stop, SigHandler::SigIgn) }?;
        }
        #[cfg(target_os = "linux")]
        nix::sys::prctl::set_pdeathsig(Signal::SIGKILL)?;
        Ok(())
    };
    // SAFETY: between fork and exec, `prepare` makes only system calls, and neither allocates nor locks.
    unsafe { command.process_group(0).pre_exec(prepare) };
}

/// Makes a folder that only this user can enter.
pub fn socket_folder(environment: &Environment) -> io::Result<PathBuf> {
    let usual = environment.temporary_folder();
    let fits = usual.is_absolute() && usual.as_os_str().len() <= LONGEST_TEMPORARY_FOLDER;
    let parent = if fits { usual } else { Path::new("/tmp") };
    Ok(tempfile::Builder::new()
        .prefix("terrane-")
        .permissions(Permissions::from_mode(0o700))
        .tempdir_in(parent)?
        .keep())
}

/// Connecting to a socket takes write permission.
pub fn others_can_connect(socket: &Path) -> bool {
    std::fs::metadata(socket).is_ok_and(|metadata| metadata.permissions().mode() & 0o022 != 0)
}

/// The connection, and the id of the process that serves it.
pub async fn connect(socket: &Path) -> io::Result<(UnixStream, Option<u32>)> {
    let stream = UnixStream::connect(socket).await?;
    let server = peer_process(&stream);
    Ok((stream, server))
}

fn peer_process(stream: &UnixStream) -> Option<u32> {
    let process = stream.peer_cred().ok()?.pid()?;
    process.try_into().ok()
}

pub fn kill(process: u32) {
    signal::kill(Pid::from_raw(process as i32), Signal::SIGKILL).ok();
}

pub fn kill_group(leader: u32) {
    signal::killpg(Pid::from_raw(leader as i32), Signal::SIGKILL).ok();
}

/// Waits until a child is gone, and returns at once if it has just been reaped.
pub fn await_end(child: u32) {
    nix::sys::wait::waitpid(Pid::from_raw(child as i32), None).ok();
}

pub fn at_exit(action: extern "C" fn()) {
    // SAFETY: `action` is a plain function, which stays valid until the process ends.
    unsafe { libc::atexit(action) };
}
