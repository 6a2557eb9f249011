//! `terrane workspace new`

use std::path::PathBuf;

use clap::Args;
use terrane_diagnostic::Reported;
use terrane_operation::Workspaces;

use crate::app::App;
use crate::exit::Exit;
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
    pub fn run(self, app: &App) -> Result<Exit, Reported> {
        let lock = app.lock_terms(&self.lock);
        Workspaces::create(&app.invocation(&self.variables), &self.name, self.state.as_deref(), lock.as_ref())?;
        app.checkpoint()?;
        app.ui.line(format_args!("Created and switched to workspace {:?}!", self.name));
        Ok(Exit::Success)
    }
}
