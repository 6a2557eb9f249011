//! What every command is given.

use std::path::Path;
use std::sync::OnceLock;

use terrane_diagnostic::{Diagnostic, Errors, Reported, Sink};
use terrane_engine::{Overall, Parallelism};
use terrane_environment::Environment;
use terrane_operation::{Controls, Invocation, Locking};
use terrane_os::conventions::environment_of_process;
use terrane_os::terminal::on_interrupt;
use terrane_plugin::SchemaCatalog;
use terrane_provider::Cancellation;
use terrane_store::{LockTerms, StuckLocks};

use crate::exit::Exit;
use crate::flags::{LockFlags, VariableFlags};
use crate::ui::Ui;

pub struct App {
    pub ui: Ui,
    /// What goes here is shown at the next `checkpoint`, or when the command ends.
    pub sink: Sink,
    pub environment: Environment,
    catalog: SchemaCatalog,
    stuck_locks: StuckLocks,
    cancellation: OnceLock<Cancellation>,
}

impl App {
    /// `directory` is that of `-chdir`.
    pub fn enter(directory: Option<&Path>, ui: &Ui) -> Result<App, Diagnostic> {
        Ok(App {
            ui: ui.clone(),
            sink: ui.sink(),
            environment: environment_in(directory)?,
            catalog: SchemaCatalog::default(),
            stuck_locks: StuckLocks::default(),
            cancellation: OnceLock::new(),
        })
    }

    pub fn invocation<'a>(&'a self, variables: &'a VariableFlags) -> Invocation<'a> {
        Invocation { variables: &variables.0, ..self.invocation_without_variables() }
    }

    pub fn invocation_without_variables(&self) -> Invocation<'_> {
        Invocation {
            environment: &self.environment,
            catalog: &self.catalog,
            variables: &[],
            ignores_remote_version: false,
            sink: &self.sink,
        }
    }

    /// For work that has no progress to show.
    pub fn quiet_controls(&self) -> Controls<'_> {
        static USUAL: Parallelism = Parallelism::of(Overall::Default);
        Controls::new(&USUAL, self.cancellation())
    }

    /// Ends the command: `return Err(app.fail(error))`.
    pub fn fail(&self, error: impl Into<Errors>) -> Reported {
        self.sink.fail(error)
    }

    /// Call it between an operation and the printing of its result. It fails after an error, or shows the warnings.
    pub fn checkpoint(&self) -> Result<(), Reported> {
        self.sink.stop_if_errors()?;
        self.ui.show_held();
        Ok(())
    }

    /// Ends a command with a JSON document that holds its errors and warnings.
    pub fn conclude_with(&self, document: &str) -> Result<Exit, Reported> {
        self.ui.print(document);
        self.ui.keep_only_advice();
        self.sink.stop_if_errors().map(|()| Exit::Success)
    }

    /// How to take the lock, unless `-lock=false`.
    pub fn locking(&self, flags: &LockFlags) -> Option<Locking<'_>> {
        let cancellation = self.cancellation();
        let announce_wait = Box::new(|| self.ui.status("Acquiring state lock. This may take a few moments..."));
        Some(Locking { terms: self.lock_terms(flags)?, cancellation, announce_wait })
    }

    /// `None` under `-lock=false`.
    pub fn lock_terms(&self, flags: &LockFlags) -> Option<LockTerms> {
        flags.lock.then(|| LockTerms { timeout: flags.lock_timeout, stuck: self.stuck_locks.clone() })
    }

    /// A lock that stays behind fails the command, however that ended.
    pub fn check_no_lock_is_stuck(&self) -> Result<(), Reported> {
        Errors::check(self.stuck_locks.take()).map_err(|stuck| self.fail(stuck))
    }

    /// From the first call on, Ctrl-C and SIGTERM cancel this and leave the command to wind down; a second signal
    /// ends the process. Until then the first one does. Call it before taking a lock.
    pub fn cancellation(&self) -> &Cancellation {
        self.cancellation.get_or_init(|| {
            let cancellation = Cancellation::default();
            let signalled = cancellation.clone();
            let ui = self.ui.clone();
            // Without a handler a signal ends the process, which the journal covers for.
            let _ = on_interrupt(Exit::Failure as i32, move || ui.interrupted(|| signalled.cancel()));
            cancellation
        })
    }
}

/// The process moves too, so that messages name files by the short paths that the user wrote.
#[expect(clippy::disallowed_methods, reason = "the command line builds the one environment")]
fn environment_in(directory: Option<&Path>) -> Result<Environment, Diagnostic> {
    let lost = |error| {
        Diagnostic::error("Cannot find the current directory")
            .detail(format!("{error}."))
            .hint("Change to a directory that exists.")
    };
    let starting_folder = std::env::current_dir().map_err(lost)?;
    if let Some(directory) = directory {
        std::env::set_current_dir(directory).map_err(|error| {
            Diagnostic::error(format!("Cannot change to {}", directory.display()))
                .detail(format!("{error}."))
                .hint("Give -chdir the directory that holds the configuration.")
        })?;
    }
    let root = std::env::current_dir().map_err(lost)?;
    Ok(environment_of_process(&root).started_in(&starting_folder))
}
