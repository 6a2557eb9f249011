use std::io;
use std::os::windows::io::AsRawHandle;
use std::path::{Path, PathBuf};

use terrane_environment::Environment;
use tokio::net::windows::named_pipe::ClientOptions;
pub use tokio::net::windows::named_pipe::NamedPipeClient as LocalStream;
use windows_sys::Win32::System::Pipes::GetNamedPipeServerProcessId;

use crate::check;

pub async fn connect(pipe: &Path) -> io::Result<LocalStream> {
    ClientOptions::new().open(pipe)
}

/// The id of the process at the other end.
pub fn serving_process(stream: &LocalStream) -> Option<u32> {
    let mut process = 0;
    // SAFETY: the handle is open, and the call writes one number.
    check(unsafe { GetNamedPipeServerProcessId(stream.as_raw_handle(), &mut process) }).ok()?;
    Some(process)
}

/// Makes a folder inside the temporary one, which on Windows is the user's own.
pub fn folder_for_sockets(environment: &Environment) -> io::Result<PathBuf> {
    Ok(tempfile::Builder::new().prefix("terrane-").tempdir_in(environment.temporary_folder())?.keep())
}

/// A pipe's name says nothing of who may open it.
pub fn others_can_connect(_: &Path) -> bool {
    true
}
