//! `terrane force-unlock`

use clap::Args;
use terrane_diagnostic::Reported;
use terrane_operation::force_unlock;

use crate::app::App;
use crate::exit::Exit;
use crate::flags::VariableFlags;

/// Remove the lock of a run that has died
#[derive(Args)]
#[command(after_help = "terrane force-unlock 3f1c9a52-7d04-4b6e-9a1e-5c2f8d7b6a10")]
pub struct ForceUnlock {
    /// Do not ask first
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    variables: VariableFlags,
    /// The lock's ID, from the error that a locked state gives
    lock_id: String,
}

impl ForceUnlock {
    pub fn run(self, app: &App) -> Result<Exit, Reported> {
        let risk = "If the run that holds the lock is still alive, two runs could change the state at once.\n\
                    Only 'yes' will be accepted to confirm.";
        let confirm = || {
            app.ui.show_held();
            self.force || app.ui.confirm("Do you really want to force-unlock?", risk)
        };
        force_unlock(&app.invocation(&self.variables), &self.lock_id, confirm)?;
        app.ui.line("Terraform state has been successfully unlocked!");
        Ok(Exit::Success)
    }
}
