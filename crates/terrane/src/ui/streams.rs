//! Standard output and error.
//!
//! Output is gathered and written a few milliseconds later, so thousands of lines from ten threads cost a handful of
//! system calls. It is always written before anything goes to standard error, which keeps the two in order. A failed
//! write never interrupts the work: the rest of the output is dropped.

use std::io::{self, ErrorKind, Write};
use std::sync::{Arc, OnceLock};
use std::thread::{self, Thread};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use parking_lot::Mutex;

const DELAY: Duration = Duration::from_millis(15);
const CAPACITY: usize = 64 << 10;

#[derive(Default)]
pub struct Streams {
    pending: Mutex<Vec<u8>>,
    failure: OnceLock<io::Error>,
    flusher: OnceLock<Thread>,
    footer: Mutex<Option<ProgressBar>>,
}

impl Streams {
    pub fn write_output(self: &Arc<Self>, bytes: &[u8]) {
        let mut pending = self.pending.lock();
        let was_empty = pending.is_empty();
        pending.extend_from_slice(bytes);
        if pending.len() >= CAPACITY {
            self.drain(&mut pending);
        } else if was_empty {
            self.flusher.get_or_init(|| self.clone().start_flusher()).unpark();
        }
    }

    pub fn write_error(&self, text: &str) {
        let mut pending = self.pending.lock();
        self.drain(&mut pending);
        let _ = self.above_footer(|| io::stderr().write_all(text.as_bytes()));
    }

    pub fn flush(&self) {
        self.drain(&mut self.pending.lock());
    }

    /// Why output was lost, unless its reader simply stopped listening.
    pub fn failure(&self) -> Option<&io::Error> {
        self.failure.get().filter(|error| error.kind() != ErrorKind::BrokenPipe)
    }

    /// Keeps these lines at the foot of the terminal, below whatever is printed.
    pub fn show_footer(&self, text: Option<String>) {
        let mut footer = self.footer.lock();
        let Some(text) = text else {
            if let Some(shown) = footer.take() {
                shown.finish_and_clear();
            }
            return;
        };
        let start = || {
            let style = ProgressStyle::with_template("{msg}").expect("the template is valid");
            ProgressBar::with_draw_target(None, ProgressDrawTarget::stdout()).with_style(style)
        };
        footer.get_or_insert_with(start).set_message(text);
    }

    fn above_footer<T>(&self, write: impl FnOnce() -> T) -> T {
        match &*self.footer.lock() {
            Some(footer) => footer.suspend(write),
            None => write(),
        }
    }

    fn drain(&self, pending: &mut Vec<u8>) {
        if !pending.is_empty() && self.failure.get().is_none() {
            let write = || io::stdout().write_all(pending).and_then(|()| io::stdout().flush());
            if let Err(error) = self.above_footer(write) {
                let _ = self.failure.set(error);
            }
        }
        pending.clear();
    }

    fn start_flusher(self: Arc<Self>) -> Thread {
        let flusher = thread::spawn(move || {
            loop {
                thread::park();
                thread::sleep(DELAY);
                self.flush();
            }
        });
        flusher.thread().clone()
    }
}
