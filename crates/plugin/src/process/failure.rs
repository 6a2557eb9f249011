//! Why a plugin could not be launched or reached, in whole sentences.

use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;

use super::handshake::{BadHandshake, HANDSHAKE_LIMIT};
use super::last_words::LastWords;
use super::reattach::VARIABLE;

#[derive(Debug, thiserror::Error)]
pub enum StartFailure {
    #[error("Running {} failed: {error}.", executable.display())]
    NotRun { executable: PathBuf, error: io::Error },
    #[error("{0}")]
    Ended(PluginEnding),
    #[error("It was not ready after {seconds} seconds.{0}", seconds = HANDSHAKE_LIMIT.as_secs())]
    NotReady(LastWords),
    #[error("It closed its output without a greeting.{0}")]
    NoHandshake(LastWords),
    #[error("{0}{1}")]
    BadHandshake(BadHandshake, LastWords),
    #[error("It listens at {}, where other users could reach it.", socket.display())]
    Exposed { socket: PathBuf },
    #[error("It listens on TCP at {0} without TLS, where other users could reach it.")]
    Unencrypted(SocketAddr),
    #[error("No certificate could be made for it: {0}.")]
    NoIdentity(#[from] rcgen::Error),
    #[error("It accepts no connection: {0}.{1}")]
    NoConnection(io::Error, LastWords),
    #[error("{VARIABLE} gives it protocol {0}. Terrane speaks 5 and 6.")]
    ReattachedProtocol(u8),
    #[error("{VARIABLE} says that it is running at {address}, but connecting failed: {error}.")]
    ReattachedUnreachable { address: String, error: io::Error },
    #[error("Its launch was abandoned.")]
    Abandoned,
}

/// How a plugin ended, when nobody had asked it to.
#[derive(Clone, Debug, thiserror::Error)]
#[error("Its process ended ({status}).{last_words}")]
pub struct PluginEnding {
    pub status: String,
    pub last_words: LastWords,
}
