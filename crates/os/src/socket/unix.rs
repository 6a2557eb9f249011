use std::fs::Permissions;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use terrane_environment::Environment;
pub use tokio::net::UnixStream as LocalStream;

/// A socket's whole path must fit in 103 bytes on macOS, whose temporary folders take 49. Our folder and a plugin's
/// name for its socket add up to 32.
const LONGEST_TEMPORARY_FOLDER: usize = 60;

pub async fn connect(socket: &Path) -> io::Result<LocalStream> {
    LocalStream::connect(socket).await
}

/// The id of the process at the other end.
pub fn serving_process(stream: &LocalStream) -> Option<u32> {
    let process = stream.peer_cred().ok()?.pid()?;
    process.try_into().ok()
}

/// Makes a folder that only this user can enter.
pub fn folder_for_sockets(environment: &Environment) -> io::Result<PathBuf> {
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
