//! Standard output and error.
//!
//! Output is gathered and written a few milliseconds later, so thousands of lines from ten threads cost a handful of
//! system calls. It is always written before anything goes to standard error, which keeps the two in order. A failed
//! write never interrupts the work: the rest of the output is dropped.

use std::io::{self, Write};
use std::sync::{Arc, OnceLock};
use std::thread::{self, Thread};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use parking_lot::Mutex;
use terrane_os::terminal::reader_has_left;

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
    pub fn start() -> Arc<Streams> {
        let streams = Arc::<Streams>::default();
        let shared = streams.clone();
        // Without a thread, output waits for the next error, question or full buffer.
        if let Ok(flusher) = thread::Builder::new().spawn(move || shared.flush_when_woken()) {
            streams.flusher.get_or_init(|| flusher.thread().clone());
        }
        streams
    }

    pub fn write_output(&self, bytes: &[u8]) {
        let mut pending = self.pending.lock();
        let was_empty = pending.is_empty();
        pending.extend_from_slice(bytes);
        if pending.len() >= CAPACITY {
            self.drain(&mut pending);
        } else if was_empty && let Some(flusher) = self.flusher.get() {
            flusher.unpark();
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
        self.failure.get().filter(|error| !reader_has_left(error))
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

    fn flush_when_woken(&self) {
        loop {
            thread::park();
            thread::sleep(DELAY);
            self.flush();
        }
    }
}
