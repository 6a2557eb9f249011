//! Ctrl-C, and the terminal's echo and colours.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

pub use system::{on_interrupt, takes_colour, without_echo};
