use std::io;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use rustix::termios::{LocalModes, OptionalActions, tcgetattr, tcsetattr};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;
use signal_hook::iterator::Signals;

/// Calls `first` on a thread of its own at the first Ctrl-C or SIGTERM. The second ends the process with `status`
/// from inside the handler, which works even when every thread is stuck.
pub fn on_interrupt(status: i32, first: impl FnOnce() + Send + 'static) -> io::Result<()> {
    let mut signals = Signals::new([SIGINT, SIGTERM])?;
    let interrupted = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        flag::register_conditional_shutdown(signal, status, interrupted.clone())?;
        flag::register(signal, interrupted.clone())?;
    }
    let wait = move || {
        signals.forever().next();
        first();
    };
    std::thread::Builder::new().spawn(wait).map(drop)
}

/// Runs `read` while the terminal, if there is one, does not show what is typed.
pub fn without_echo<T>(read: impl FnOnce() -> T) -> T {
    let Ok(before) = tcgetattr(io::stdin()) else { return read() };
    let mut hidden = before.clone();
    hidden.local_modes.remove(LocalModes::ECHO);
    let _ = tcsetattr(io::stdin(), OptionalActions::Now, &hidden);
    let answer = read();
    let _ = tcsetattr(io::stdin(), OptionalActions::Now, &before);
    answer
}

/// Whether a stream leads to a terminal that obeys escape sequences.
pub fn takes_colour(stream: impl io::IsTerminal) -> bool {
    stream.is_terminal()
}
