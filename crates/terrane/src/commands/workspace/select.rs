//! `terrane workspace select`

use std::time::Duration;

use clap::Args;
use terrane_diagnostic::Reported;
use terrane_operation::{Selected, Workspaces};

use crate::app::App;
use crate::exit::Exit;
use crate::flags::{LockFlags, VariableFlags};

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
    pub fn run(self, app: &App) -> Result<Exit, Reported> {
        let mut or_create = None;
        if self.or_create {
            or_create = app.lock_terms(&LockFlags { lock: true, lock_timeout: Duration::ZERO });
        }
        let selected = Workspaces::select(&app.invocation(&self.variables), &self.name, or_create.as_ref())?;
        app.checkpoint()?;
        match selected {
            Selected::Already => {}
            Selected::Switched => app.ui.line(format_args!("Switched to workspace {:?}.", self.name)),
            Selected::Created => app.ui.line(format_args!("Created and switched to workspace {:?}!", self.name)),
        }
        Ok(Exit::Success)
    }
}
