//! `terrane state mv`

use std::path::PathBuf;

use clap::Args;
use terrane_diagnostic::{OrReport, Reported};
use terrane_model::quoted;
use terrane_operation::{EditFiles, MoveRequest, move_objects};

use super::flags::{EditFlags, address};
use crate::app::App;
use crate::exit::Exit;

/// Give a module, a resource or an instance another address
///
/// A `moved` block does the same as part of a plan, where it can be reviewed.
#[derive(Args)]
#[command(after_help = "terrane state mv aws_instance.web 'aws_instance.web[\"blue\"]'
                        terrane state mv -state-out=../network/terraform.tfstate module.vpc module.vpc")]
pub struct Move {
    /// Only say what would move
    #[arg(long)]
    dry_run: bool,
    /// Move it into this state file
    #[arg(long, value_name = "FILE")]
    state_out: Option<PathBuf>,
    /// Keep the old contents of -state-out here
    #[arg(long, value_name = "FILE")]
    backup_out: Option<PathBuf>,
    #[command(flatten)]
    flags: EditFlags,
    /// The address that it has
    source: String,
    /// The address that it gets
    destination: String,
}

impl Move {
    pub fn run(self, app: &App) -> Result<Exit, Reported> {
        let request = MoveRequest {
            from: &address(&self.source).or_report(&app.sink)?,
            to: &address(&self.destination).or_report(&app.sink)?,
            source: self.flags.files(),
            destination: EditFiles { state: self.state_out.as_deref(), backup: self.backup_out.as_deref() },
            dry_run: self.dry_run,
        };
        move_objects(&app.invocation(&self.flags.variables), &request, app.locking(&self.flags.lock).as_ref())?;
        app.checkpoint()?;
        let route = format!("{} to {}", quoted(&request.from.to_string()), quoted(&request.to.to_string()));
        if self.dry_run {
            app.ui.line(format_args!("Would move {route}"));
        } else {
            app.ui.line(format_args!("Move {route}\nSuccessfully moved 1 object(s)."));
        }
        Ok(Exit::Success)
    }
}
