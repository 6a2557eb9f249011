use std::path::PathBuf;

use clap::Args;
use terrane_operation::Access;
use terrane_store::{StateFiles, edit, read_state_file};

use crate::app::{App, Exit, Outcome};
use crate::flags::{LockFlags, VariableFlags};

/// Replace the state with a state file
///
/// The file must have the state's lineage and a later serial.
#[derive(Args)]
#[command(after_help = "terrane state push errored.tfstate")]
pub struct Push {
    /// Push it even over a newer or an unrelated state
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    lock: LockFlags,
    #[arg(long, hide = true)]
    ignore_remote_version: bool,
    #[command(flatten)]
    variables: VariableFlags,
    /// The file, or "-" for standard input
    file: PathBuf,
}

impl Push {
    pub fn run(self, app: &App) -> Outcome {
        app.attempt(|diagnostics| {
            let (folder, storage) = app.storage(&self.variables, diagnostics)?;
            let pushed = read_state_file(&self.file, &storage.encryption.state, diagnostics);
            let pushed = diagnostics.ok(pushed)?;
            let access = Access { files: StateFiles::default(), locking: app.locking(&self.lock, "state-push") };
            let store = diagnostics.ok(storage.open(&folder, &access))?;
            let stored = store.read(diagnostics);
            if let Some(stored) = diagnostics.ok(stored)?.filter(|_| !self.force) {
                diagnostics.ok(edit::check_push(&stored, &pushed))?;
            }
            storage.history(&folder).encrypt_anew(diagnostics);
            let written = store.write(&pushed, diagnostics);
            diagnostics.ok(written.and_then(|()| store.unlock()))
        })?;
        Ok(Exit::Success)
    }
}
