use std::time::Duration;

use clap::Args;
use terrane_store::{DataFolder, LockTerms, check_workspace_name};

use super::{Workspaces, overridden};
use crate::app::{App, Exit, Outcome};
use crate::flags::VariableFlags;

/// Select the workspace that later commands use
#[derive(Args)]
#[command(after_help = "terrane workspace select -or-create staging")]
pub struct Select {
    /// Create it if it does not exist
    #[arg(long)]
    or_create: bool,
    #[command(flatten)]
    variables: VariableFlags,
    /// Its name
    name: String,
}

impl Select {
    pub fn run(self, app: &App) -> Outcome {
        check_workspace_name(&self.name)?;
        if DataFolder::workspace_override().is_some() {
            return Err(overridden().into());
        }
        let workspaces = Workspaces::open(app, &self.variables)?;
        if self.or_create && !workspaces.names.contains(&self.name) {
            let terms = LockTerms { timeout: Duration::ZERO, stuck: app.stuck_locks.clone() };
            workspaces.backend.create_workspace(&self.name, None, Some(&terms))?;
            workspaces.data.select_workspace(&self.name)?;
            app.ui.line(format_args!("Created and switched to workspace {:?}!", self.name));
            return Ok(Exit::Success);
        }
        workspaces.require(&self.name, "To create it, add -or-create.")?;
        if self.name != workspaces.storage.workspace {
            workspaces.data.select_workspace(&self.name)?;
            app.ui.line(format_args!("Switched to workspace {:?}.", self.name));
        }
        Ok(Exit::Success)
    }
}
