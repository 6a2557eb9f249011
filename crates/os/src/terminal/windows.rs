use std::io::{self, IsTerminal};
use std::os::windows::io::AsRawHandle;
use std::sync::{Mutex, PoisonError};

use windows_sys::Win32::System::Console::{
    CONSOLE_MODE, CTRL_CLOSE_EVENT, ENABLE_ECHO_INPUT, ENABLE_VIRTUAL_TERMINAL_PROCESSING, GetConsoleMode,
    SetConsoleCtrlHandler, SetConsoleMode,
};
use windows_sys::Win32::System::Threading::{GetCurrentProcess, TerminateProcess};
use windows_sys::core::BOOL;

use crate::check;

struct Reaction {
    first: Option<Box<dyn FnOnce() + Send>>,
    status: i32,
}

static REACTION: Mutex<Reaction> = Mutex::new(Reaction { first: None, status: 1 });

/// Calls `first` on a thread of its own at the first Ctrl-C or Ctrl-Break, or when the window is closed. The second
/// ends the process with `status`, which works even when every other thread is stuck.
pub fn on_interrupt(status: i32, first: impl FnOnce() + Send + 'static) -> io::Result<()> {
    *REACTION.lock().unwrap_or_else(PoisonError::into_inner) = Reaction { first: Some(Box::new(first)), status };
    // SAFETY: `react` is a plain function, which stays valid until the process ends.
    check(unsafe { SetConsoleCtrlHandler(Some(react), 1) })
}

/// Windows starts a thread for each event.
extern "system" fn react(event: u32) -> BOOL {
    let mut reaction = REACTION.lock().unwrap_or_else(PoisonError::into_inner);
    let (first, status) = (reaction.first.take(), reaction.status);
    drop(reaction);
    match first {
        Some(first) => first(),
        // SAFETY: it takes no memory, and does not return.
        None => drop(check(unsafe { TerminateProcess(GetCurrentProcess(), status as u32) })),
    }
    // Once a closing window has its answer, the process is ended. Without one it gets a few seconds to wind down.
    if event == CTRL_CLOSE_EVENT {
        loop {
            std::thread::park();
        }
    }
    1
}

/// Runs `read` while the terminal, if there is one, does not show what is typed.
pub fn without_echo<T>(read: impl FnOnce() -> T) -> T {
    let Ok(before) = mode_of(&io::stdin()) else { return read() };
    let _ = set_mode(&io::stdin(), before & !ENABLE_ECHO_INPUT);
    let answer = read();
    let _ = set_mode(&io::stdin(), before);
    answer
}

/// Whether a stream leads to a terminal that obeys escape sequences. A console does once it is told to, as it is here.
pub fn takes_colour(stream: impl IsTerminal + AsRawHandle) -> bool {
    match mode_of(&stream) {
        Ok(mode) => set_mode(&stream, mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING).is_ok(),
        // The terminal of Git for Windows is no console.
        Err(_) => stream.is_terminal(),
    }
}

fn mode_of(console: &impl AsRawHandle) -> io::Result<CONSOLE_MODE> {
    let mut mode = 0;
    // SAFETY: the call writes one number, and fails on a handle that is no console's.
    check(unsafe { GetConsoleMode(console.as_raw_handle(), &mut mode) })?;
    Ok(mode)
}

fn set_mode(console: &impl AsRawHandle, mode: CONSOLE_MODE) -> io::Result<()> {
    // SAFETY: no memory is passed.
    check(unsafe { SetConsoleMode(console.as_raw_handle(), mode) })
}
