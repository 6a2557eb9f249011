//! A state that a command has locked in order to change it.

use std::path::PathBuf;

use clap::Args;
use terrane_diagnostic::{Diagnostic, Diagnostics};
use terrane_model::State;
use terrane_operation::{Access, History, Root, Storage};
use terrane_store::{StateFiles, Store};

use crate::app::App;
use crate::flags::{LockFlags, VariableFlags};

#[derive(Args)]
pub struct EditFlags {
    /// Change this state file, whatever the backend
    #[arg(long, value_name = "FILE")]
    pub state: Option<PathBuf>,
    /// Keep the old state here (local files only)
    #[arg(long, value_name = "FILE")]
    pub backup: Option<PathBuf>,
    #[command(flatten)]
    lock: LockFlags,
    #[arg(long, hide = true)]
    ignore_remote_version: bool,
    #[command(flatten)]
    variables: VariableFlags,
}

pub struct Editing {
    store: Store,
    history: History,
    /// `None` if nothing was ever stored.
    pub state: Option<State>,
}

impl EditFlags {
    pub fn open(&self, app: &App, operation: &str) -> Result<Editing, Diagnostics> {
        self.open_file(app, operation, self.state.clone(), self.backup.clone())
    }

    /// Without a file, the backend's state.
    pub fn open_file(
        &self,
        app: &App,
        operation: &str,
        state: Option<PathBuf>,
        backup: Option<PathBuf>,
    ) -> Result<Editing, Diagnostics> {
        app.attempt(|diagnostics| {
            let folder = app.folder(diagnostics);
            let root = Root::load_for_state(&self.variables.0, diagnostics)?;
            let storage = match state {
                Some(_) => Storage::of_files(&root, &folder, diagnostics)?,
                None => Storage::of(&root, &folder, diagnostics)?,
            };
            // Here "-" asks for the usual name: these commands always leave a backup.
            let files = StateFiles { state, state_out: None, backup: backup.filter(|path| path.as_os_str() != "-") };
            let store =
                diagnostics.ok(storage.open(&folder, &Access { files, locking: app.locking(&self.lock, operation) }))?;
            Editing::of(store.with_dated_backup(), storage.history(&folder), diagnostics)
        })
    }
}

impl Editing {
    pub fn of(store: Store, history: History, diagnostics: &mut Diagnostics) -> Option<Editing> {
        let stored = store.read(diagnostics);
        Some(Editing { state: diagnostics.ok(stored)?, store, history })
    }

    pub fn location(&self) -> String {
        self.store.location()
    }

    pub fn existing(&mut self) -> Result<&mut State, Diagnostic> {
        self.state.as_mut().ok_or_else(super::no_state)
    }

    /// Stores the state, and lets go of the lock.
    pub fn save(self, app: &App) -> Result<(), Diagnostics> {
        app.attempt(|diagnostics| {
            self.history.encrypt_anew(diagnostics);
            let written = self.state.iter().try_for_each(|state| self.store.write(state, diagnostics));
            diagnostics.ok(written.and_then(|()| self.store.unlock()))
        })
    }
}
