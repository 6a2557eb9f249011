//! `terrane workspace delete`

use clap::Args;
use terrane_diagnostic::{Diagnostic, Reported, counted};
use terrane_operation::Workspaces;

use crate::app::App;
use crate::exit::Exit;
use crate::flags::{LockFlags, VariableFlags};

/// Delete a workspace and its state
#[derive(Args)]
#[command(after_help = "terrane workspace delete staging")]
pub struct Delete {
    /// Delete it even if it has resources, which then belong to no state
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    lock: LockFlags,
    #[command(flatten)]
    variables: VariableFlags,
    /// Its name
    name: String,
}

impl Delete {
    pub fn run(self, app: &App) -> Result<Exit, Reported> {
        let locking = app.locking(&self.lock);
        let forgotten = Workspaces::delete(&app.invocation(&self.variables), &self.name, self.force, locking.as_ref())?;
        app.checkpoint()?;
        app.ui.line(format_args!("Deleted workspace {:?}!", self.name));
        if forgotten > 0 {
            let instances = counted(forgotten, "resource instance");
            app.sink.report(Diagnostic::advice(format!("This leaves {instances} in no state")));
        }
        Ok(Exit::Success)
    }
}
