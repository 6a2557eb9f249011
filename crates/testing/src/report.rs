//! What became of each run and file, and who hears of it.

use std::path::PathBuf;
use std::time::Duration;

use terrane_config::{Config, TestFile, TestRun};
use terrane_diagnostic::Diagnostic;
use terrane_model::{Name, Plan, State};
use terrane_operation::KeepError;

/// Ordered so that the status of a group is the greatest of its members'.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    Skip,
    Pass,
    /// An assertion was false. The file goes on.
    Fail,
    /// The run could not be carried out. The rest of the file is skipped.
    Error,
}

pub struct RunReport {
    pub name: Name,
    pub status: Status,
    pub diagnostics: Vec<Diagnostic>,
    /// Absent if it was skipped.
    pub timing: Option<(jiff::Timestamp, Duration)>,
}

pub struct FileReport {
    pub path: String,
    pub status: Status,
    pub runs: Vec<RunReport>,
    /// Those that belong to no run.
    pub diagnostics: Vec<Diagnostic>,
}

pub struct SuiteReport {
    /// An interrupted suite never passes.
    pub status: Status,
    pub files: Vec<FileReport>,
}

#[derive(Clone, Copy)]
pub enum Produced<'a> {
    Plan(&'a Plan, &'a Config),
    State(&'a State),
}

/// What a failed teardown left in existence.
pub struct Leftovers {
    pub state: State,
    pub errors: Vec<Diagnostic>,
    /// The file that now holds the state.
    pub kept: Result<PathBuf, KeepError>,
}

/// Hears of each step as it happens.
pub trait Listener {
    fn file_started(&self, file: &TestFile);
    fn run_started(&self, file: &TestFile, run: &TestRun);
    fn run_finished(&self, file: &TestFile, report: &RunReport, produced: Option<Produced<'_>>);
    fn teardown_started(&self, file: &TestFile);
    /// `run` is the last to have applied to the state that is about to be destroyed.
    fn destroying(&self, file: &TestFile, run: &TestRun);
    fn destroy_failed(&self, file: &TestFile, run: &TestRun, leftovers: &Leftovers);
    fn file_finished(&self, report: &FileReport);
}
