//! Ctrl-C, the terminal's echo and colours, and output that nobody reads.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

pub use system::{on_interrupt, takes_colour, without_echo};

/// What Windows may call a broken pipe.
const PIPE_NOT_CONNECTED: i32 = 233;

/// Whether a write failed only because nothing reads the pipe any more.
pub fn reader_has_left(error: &std::io::Error) -> bool {
    error.kind() == std::io::ErrorKind::BrokenPipe
        || (cfg!(windows) && error.raw_os_error() == Some(PIPE_NOT_CONNECTED))
}
