//! The record of a run under way. Each note is in the file before the run goes on, so a kill loses none.

use std::fs::File;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use terrane_diagnostic::{Diagnostic, Sink};
use terrane_model::history::{Ending, PastRun, Step};

use super::draft::{Draft, Note, TimedNote};
use super::files::Files;

/// Provisioners may print without end. Past so many notes of that, only a run that ends has their last lines.
const MOST_OUTPUT_NOTES: usize = 20_000;

/// Dropped without `end`, it leaves the run unfinished.
pub struct Recorder {
    files: Files,
    name: String,
    start: Instant,
    draft: Mutex<Draft>,
    /// Locked until it has been replaced. It is absent if it cannot be made, and the last save reports that.
    file: Option<File>,
    /// No note is read after one that was cut short.
    has_failed_to_write: AtomicBool,
    output_notes: AtomicUsize,
}

impl Recorder {
    pub(super) fn new(files: Files, name: String, run: PastRun) -> Recorder {
        let file = files.open(&name, &run).ok();
        let (has_failed_to_write, output_notes) = Default::default();
        let draft = Mutex::new(Draft::new(run));
        Recorder { files, name, start: Instant::now(), draft, file, has_failed_to_write, output_notes }
    }

    /// A note is one write, so threads need not wait for each other's.
    pub(super) fn note(&self, note: Note) {
        let is_output = matches!(note, Note::ProvisionerOutput { .. });
        let is_too_much = is_output && self.output_notes.fetch_add(1, Relaxed) >= MOST_OUTPUT_NOTES;
        let note = TimedNote { at_ms: millis(self.start.elapsed()), note };
        if let Some(file) = &self.file
            && !is_too_much
            && !self.has_failed_to_write.load(Relaxed)
            && self.files.append(file, &note).is_err()
        {
            self.has_failed_to_write.store(true, Relaxed);
        }
        self.draft.lock().take(note);
    }

    pub fn note_done(&self, steps: impl IntoIterator<Item = Step>) {
        for step in steps {
            self.note(Note::Done(step));
        }
    }

    /// The run has failed if the sink has had an error.
    pub fn end(self, serial: Option<u64>, sink: &Sink) {
        let run = PastRun {
            outcome: if sink.has_errors() { Ending::Failed } else { Ending::Succeeded },
            duration_ms: millis(self.start.elapsed()),
            serial_after: serial,
            ..self.draft.into_inner().into_run()
        };
        if let Err(error) = self.files.close(&self.name, &run) {
            let advice = Diagnostic::advice("This run is missing from the history");
            sink.report(advice.detail(format!("Cannot write to {}: {error}.", self.files.folder.display())));
        }
    }
}

pub(super) fn millis(duration: Duration) -> u64 {
    duration.as_millis() as u64
}
