use std::path::PathBuf;

use clap::Args;
use terrane_diagnostic::Diagnostic;
use terrane_model::State;
use terrane_store::{DataFolder, check_workspace_name, read_state_file};

use super::{Workspaces, overridden};
use crate::app::{App, Exit, Outcome};
use crate::flags::{LockFlags, VariableFlags};

/// Create a workspace, and select it
#[derive(Args)]
#[command(after_help = "terrane workspace new staging")]
pub struct New {
    /// Start with a copy of this state file
    #[arg(long, value_name = "FILE")]
    state: Option<PathBuf>,
    #[command(flatten)]
    lock: LockFlags,
    #[command(flatten)]
    variables: VariableFlags,
    /// Its name
    name: String,
}

impl New {
    pub fn run(self, app: &App) -> Outcome {
        check_workspace_name(&self.name)?;
        if DataFolder::workspace_override().is_some_and(|name| name != self.name) {
            return Err(overridden().into());
        }
        let workspaces = Workspaces::open(app, &self.variables)?;
        if workspaces.names.contains(&self.name) {
            let error = Diagnostic::error(format!("Workspace {:?} already exists", self.name));
            return Err(error.hint(format!("Run `terrane workspace select {}`.", self.name)).into());
        }
        let copied = app.attempt(|diagnostics| {
            let read = self.state.map(|path| read_state_file(&path, &workspaces.storage.encryption.state, diagnostics));
            diagnostics.ok(read.transpose())
        })?;
        // A copy starts a history of its own, so that a plan for one can never be applied to the other.
        let state = copied.map(|state| State { lineage: String::new(), serial: 0, ..state });
        workspaces.backend.create_workspace(&self.name, state.as_ref(), app.lock_terms(&self.lock).as_ref())?;
        workspaces.data.select_workspace(&self.name)?;
        app.ui.line(format_args!("Created and switched to workspace {:?}!", self.name));
        Ok(Exit::Success)
    }
}
