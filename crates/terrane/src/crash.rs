//! Turns a panic into a report and exit status 11, which wrappers know as a crash.
//!
//! The stack still unwinds, so locks are released, and an apply's journal holds everything that it did.

use std::backtrace::{Backtrace, BacktraceStatus};
use std::io::Write;
use std::panic::PanicHookInfo;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use terrane_diagnostic::Diagnostic;

/// Only `main` has one. To every other part, a panic is an unwinding stack and leaves no mark.
pub struct PanicWatch {
    seen: Arc<AtomicBool>,
}

impl PanicWatch {
    pub fn start() -> PanicWatch {
        let watch = PanicWatch { seen: Arc::default() };
        let seen = watch.seen.clone();
        std::panic::set_hook(Box::new(move |panic| {
            // Later panics are the first one spreading to the threads that waited for it.
            let is_first = !seen.swap(true, Ordering::SeqCst);
            if is_first {
                report(panic);
            }
        }));
        watch
    }

    pub fn saw_one(&self) -> bool {
        self.seen.load(Ordering::SeqCst)
    }
}

fn report(panic: &PanicHookInfo) {
    let trace = Backtrace::capture();
    let trace = if trace.status() == BacktraceStatus::Captured { trace.to_string() } else { String::new() };
    let _ = writeln!(
        std::io::stderr(),
        "\nError: Terrane crashed\n\nTerrane {} {panic}\n{trace}\n\
         This is a bug in Terrane: please report it with the lines above.\n\
         Whatever an apply had done is in its journal, which the next command reads.",
        env!("CARGO_PKG_VERSION"),
    );
}

pub fn no_thread(error: &std::io::Error) -> Diagnostic {
    Diagnostic::error("Cannot start a thread")
        .detail(format!("{error}."))
        .hint("Raise the limit on virtual memory (ulimit -v) or on processes (ulimit -u).")
}
