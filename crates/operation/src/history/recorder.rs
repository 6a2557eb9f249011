//! The record of a run under way. Each note is in the file before the run goes on, so a kill loses none.

use std::fs::File;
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
    progress: Mutex<Progress>,
}

struct Progress {
    draft: Draft,
    /// Absent if it cannot be written. The last save reports that.
    file: Option<File>,
    output_notes: usize,
}

impl Recorder {
    pub(super) fn new(files: Files, name: String, run: PastRun) -> Recorder {
        let file = files.open(&name, &run).ok();
        let progress = Mutex::new(Progress { draft: Draft::new(run), file, output_notes: 0 });
        Recorder { files, name, start: Instant::now(), progress }
    }

    pub(super) fn note(&self, note: Note) {
        let is_output = matches!(note, Note::ProvisionerOutput { .. });
        let note = TimedNote { at_ms: millis(self.start.elapsed()), note };
        let mut progress = self.progress.lock();
        progress.output_notes += usize::from(is_output);
        if let Some(file) = &progress.file
            && (!is_output || progress.output_notes <= MOST_OUTPUT_NOTES)
            && self.files.append(file, &note).is_err()
        {
            progress.file = None;
        }
        progress.draft.take(note);
    }

    pub fn note_done(&self, steps: impl IntoIterator<Item = Step>) {
        for step in steps {
            self.note(Note::Done(step));
        }
    }

    /// The run has failed if the sink has had an error.
    pub fn end(self, serial: Option<u64>, sink: &Sink) {
        // The file stays locked until it has been replaced.
        let Progress { draft, file: _locked, .. } = self.progress.into_inner();
        let run = PastRun {
            outcome: if sink.has_errors() { Ending::Failed } else { Ending::Succeeded },
            duration_ms: millis(self.start.elapsed()),
            serial_after: serial,
            ..draft.into_run()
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
