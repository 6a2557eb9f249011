//! `terrane state rm`

use clap::Args;
use terrane_diagnostic::{OrReport, Reported};
use terrane_operation::remove_objects;

use super::flags::{EditFlags, address};
use crate::app::App;
use crate::exit::Exit;

/// Forget resource instances, without destroying them
#[derive(Args)]
#[command(after_help = "terrane state rm 'aws_instance.web[0]'\nterrane state rm -dry-run module.network")]
pub struct Remove {
    /// Only say what would be forgotten
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    flags: EditFlags,
    /// Modules, resources or instances
    #[arg(required = true)]
    address: Vec<String>,
}

impl Remove {
    pub fn run(self, app: &App) -> Result<Exit, Reported> {
        let mut targets = Vec::new();
        for text in &self.address {
            targets.push(address(text).or_report(&app.sink)?);
        }
        let invocation = self.flags.invocation(app);
        let locking = app.locking(&self.flags.lock);
        let removed = remove_objects(&invocation, &targets, self.flags.files(), self.dry_run, locking.as_ref())?;
        app.checkpoint()?;
        let verb = if self.dry_run { "Would remove" } else { "Removed" };
        for address in &removed {
            app.ui.line(format_args!("{verb} {address}"));
        }
        if removed.is_empty() {
            app.ui.line("Would have removed nothing.");
        } else if !self.dry_run {
            app.ui.line(format_args!("Successfully removed {} resource instance(s).", removed.len()));
        }
        Ok(Exit::Success)
    }
}
