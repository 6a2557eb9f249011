//! What every command is given, and what it gives back.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use terrane_diagnostic::{Diagnostic, Diagnostics};
use terrane_operation::Folder;
use terrane_os::terminal::on_interrupt;
use terrane_provider::Cancellation;
use terrane_store::StuckLocks;

use crate::ui::Ui;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Success = 0,
    /// For a failure that the command has already reported.
    Failure = 1,
    /// `plan -detailed-exitcode` found changes.
    Changes = 2,
    /// `fmt -check` found a file to change.
    Unformatted = 3,
    Crash = 11,
    NoCommand = 127,
}

impl Exit {
    /// `fmt` fails with a status of its own.
    pub const UNFORMATTABLE: Exit = Exit::Changes;
}

/// An `Err` is reported for the command, and gives exit status 1.
pub type Outcome = Result<Exit, Diagnostics>;

/// A command's surroundings. The current directory is the root module: `-chdir` has been obeyed.
pub struct App {
    pub ui: Ui,
    /// Where the user was before `-chdir`, which is `path.cwd`.
    pub original_dir: PathBuf,
    /// `.terraform`, or `TF_DATA_DIR`.
    pub data_dir: PathBuf,
    pub stuck_locks: StuckLocks,
    cancellation: OnceLock<Cancellation>,
}

impl App {
    pub fn enter(directory: Option<&Path>, ui: Ui) -> Result<App, Diagnostic> {
        let original_dir = std::env::current_dir().map_err(|error| {
            Diagnostic::error("Cannot find the current directory")
                .detail(format!("{error}."))
                .hint("Change to a directory that exists.")
        })?;
        if let Some(directory) = directory {
            std::env::set_current_dir(directory).map_err(|error| {
                Diagnostic::error(format!("Cannot change to {}", directory.display()))
                    .detail(format!("{error}."))
                    .hint("Give -chdir the directory that holds the configuration.")
            })?;
        }
        let data_dir = setting("TF_DATA_DIR").unwrap_or_else(|| ".terraform".into()).into();
        Ok(App { ui, original_dir, data_dir, stuck_locks: StuckLocks::default(), cancellation: OnceLock::new() })
    }

    pub fn folder(&self, diagnostics: &mut Diagnostics) -> Folder {
        Folder::open(&self.data_dir, &self.original_dir, diagnostics)
    }

    /// Runs steps that gather diagnostics, and reports the warnings. It fails if any step reported an error.
    pub fn attempt<T>(&self, steps: impl FnOnce(&mut Diagnostics) -> Option<T>) -> Result<T, Diagnostics> {
        let mut diagnostics = Diagnostics::new();
        let Some(result) = steps(&mut diagnostics).filter(|_| !diagnostics.has_errors()) else {
            return Err(diagnostics);
        };
        self.ui.report(&diagnostics);
        Ok(result)
    }

    /// A lock that stays behind fails the command, however that ended.
    pub fn with_stuck_locks(&self, outcome: Outcome) -> Outcome {
        let stuck = self.stuck_locks.take();
        if stuck.is_empty() {
            return outcome;
        }
        let mut failures = outcome.err().unwrap_or_default();
        failures.extend(stuck);
        Err(failures)
    }

    /// From the first call on, Ctrl-C and SIGTERM cancel this and leave the command to wind down; a second signal
    /// ends the process. Until then the first one does. Call it before taking a lock.
    pub fn cancellation(&self) -> &Cancellation {
        self.cancellation.get_or_init(|| {
            let cancellation = Cancellation::default();
            let (ui, signalled) = (self.ui.clone(), cancellation.clone());
            // Without a handler a signal ends the process, which the journal covers for.
            let _ = on_interrupt(Exit::Failure as i32, move || ui.interrupted(|| signalled.cancel()));
            cancellation
        })
    }
}

/// An environment variable. Wrappers set the ones that they mean to unset to nothing.
pub fn setting(name: &str) -> Option<String> {
    std::env::var_os(name).filter(|value| !value.is_empty()).map(|value| value.to_string_lossy().into_owned())
}
