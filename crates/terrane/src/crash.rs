//! Turns a panic into a report and exit status 11, which wrappers know as a crash.
//!
//! The stack still unwinds, so locks are released, and an apply's journal holds everything that it did.

use std::backtrace::{Backtrace, BacktraceStatus};
use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};

use terrane_diagnostic::Diagnostic;

static PANICKED: AtomicBool = AtomicBool::new(false);

pub fn report_panics() {
    std::panic::set_hook(Box::new(|panic| {
        // Later panics are the first one spreading to the threads that waited for it.
        if PANICKED.swap(true, Ordering::SeqCst) {
            return;
        }
        let trace = Backtrace::capture();
        let trace = if trace.status() == BacktraceStatus::Captured { trace.to_string() } else { String::new() };
        let _ = writeln!(
            std::io::stderr(),
            "\nError: Terrane crashed\n\nTerrane {} {panic}\n{trace}\n\
             This is a bug in Terrane: please report it with the lines above.\n\
             Whatever an apply had done is in its journal, which the next command reads.",
            env!("CARGO_PKG_VERSION"),
        );
    }));
}

pub fn happened() -> bool {
    PANICKED.load(Ordering::SeqCst)
}

pub fn no_thread(error: &std::io::Error) -> Diagnostic {
    Diagnostic::error("Cannot start a thread")
        .detail(format!("{error}."))
        .hint("Raise the limit on virtual memory (ulimit -v) or on processes (ulimit -u).")
}
