//! The history of a folder: one private file for each run that writes the state, encrypted when the state is.
//!
//! Invariant: a step is noted as begun before the journal has its intent, and as ended only after the journal has its
//! outcome. So whatever a killed run's record calls finished is recovered, and whatever is recovered is in the record.

mod draft;
mod files;
mod git;
mod recorder;
#[cfg(test)]
mod tests;
mod witness;

use std::io;
use std::path::{Path, PathBuf};

use terrane_diagnostic::{Diagnostic, Sink};
use terrane_environment::Environment;
use terrane_model::PlanMode;
use terrane_model::history::{Ending, PastRun, Step, VERSION};
use terrane_store::Cipher;

use self::files::{Files, Unreadable};
pub use self::recorder::Recorder;
pub use self::witness::Witness;

pub struct History {
    files: Files,
}

/// What a record says of a run before it has begun.
pub struct Heading<'a> {
    pub environment: &'a Environment,
    pub workspace: &'a str,
    pub command: &'a str,
    pub mode: PlanMode,
    pub detail: Option<String>,
    pub serial: Option<u64>,
}

/// A write of the state that is not an apply's.
pub struct Edit {
    /// As it is typed.
    pub command: &'static str,
    pub detail: Option<String>,
    pub steps: Vec<Step>,
}

impl Edit {
    pub fn new(command: &'static str, steps: impl IntoIterator<Item = Step>) -> Edit {
        Edit { command, detail: None, steps: steps.into_iter().collect() }
    }

    pub fn detail(self, detail: String) -> Edit {
        let details: Vec<_> = self.detail.into_iter().chain([detail]).collect();
        Edit { detail: Some(details.join(", ")), ..self }
    }
}

impl History {
    pub fn new(folder: PathBuf, cipher: &Cipher) -> History {
        History { files: Files { folder, cipher: cipher.clone() } }
    }

    /// Whatever writes the state calls this first. A failure to record never stops the work.
    pub fn begin(self, heading: Heading, sink: &Sink) -> Recorder {
        self.files.close_abandoned();
        // This is when the state takes the present key.
        if let Err(error) = self.files.encrypt_anew() {
            let advice = Diagnostic::advice("Earlier runs in the history keep their old encryption, or lack of it");
            sink.report(advice.detail(format!("Cannot rewrite {}: {error}.", self.files.folder.display())));
        }
        let now = jiff::Timestamp::now();
        let run = PastRun {
            version: VERSION,
            started: format!("{now:.0}"),
            who: terrane_store::who(heading.environment),
            workspace: heading.workspace.into(),
            command: heading.command.into(),
            detail: heading.detail,
            mode: heading.mode,
            git: git::revision(heading.environment),
            serial_before: heading.serial,
            serial_after: None,
            outcome: Ending::Unfinished,
            duration_ms: 0,
            steps: Vec::new(),
            omitted_steps: 0,
        };
        let name = format!("{}-{}", now.strftime("%Y%m%dT%H%M%S%.6fZ"), std::process::id());
        Recorder::new(self.files, name, run)
    }

    /// The runs, oldest first. One that cannot be read is reported and passed over.
    pub fn runs(&self, sink: &Sink) -> Vec<PastRun> {
        let mut runs = Vec::new();
        let paths = match self.files.list() {
            Ok(paths) => paths,
            Err(error) if error.kind() == io::ErrorKind::NotFound => return runs,
            Err(error) => {
                sink.report(passed_over(&self.files.folder, &error.into()));
                return runs;
            }
        };
        for path in paths {
            match self.files.load(&path) {
                Ok(run) => runs.push(run),
                Err(cause) => sink.report(passed_over(&path, &cause)),
            }
        }
        runs
    }
}

fn passed_over(path: &Path, cause: &Unreadable) -> Diagnostic {
    Diagnostic::advice(format!("Cannot read {}", path.display())).detail(cause.to_string())
}
