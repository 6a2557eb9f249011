//! `terrane state mv`

use std::path::PathBuf;

use clap::Args;
use terrane_diagnostic::{OrReport, Reported};
use terrane_model::{Target, quoted};
use terrane_operation::{EditFiles, MoveRequest, RootMove, move_objects, move_to_root};

use super::flags::{EditFlags, address};
use crate::app::App;
use crate::exit::Exit;

/// Give a module, a resource or an instance another address
///
/// A `moved` block does the same as part of a plan, where it can be reviewed.
#[derive(Args)]
#[command(after_help = "terrane state mv aws_instance.web 'aws_instance.web[\"blue\"]'
                        terrane state mv -to-root=../network module.vpc module.vpc")]
pub struct Move {
    /// Only say what would move
    #[arg(long)]
    dry_run: bool,
    /// Move it into the state of the root in this folder, on any backend, under both locks
    #[arg(long, value_name = "DIR", conflicts_with_all = ["state_out", "backup_out", "state", "backup"])]
    to_root: Option<PathBuf>,
    /// Take back a move to another root that has not finished
    #[arg(long, requires = "to_root")]
    undo: bool,
    /// Move it into this local state file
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
        let from = &address(&self.source).or_report(&app.sink)?;
        let to = &address(&self.destination).or_report(&app.sink)?;
        let (invocation, locking) = (self.flags.invocation(app), app.locking(&self.flags.lock));
        let mut route = format!("{} to {}", quoted(&Target::to_string(from)), quoted(&Target::to_string(to)));
        let mut objects = 1;
        if let Some(to_root) = &self.to_root {
            let request = RootMove { from, to, to_root, undo: self.undo, dry_run: self.dry_run };
            objects = move_to_root(&invocation, &request, locking.as_ref())?;
            route += &format!(" in {}", to_root.display());
        } else {
            let destination = EditFiles { state: self.state_out.as_deref(), backup: self.backup_out.as_deref() };
            let request = MoveRequest { from, to, source: self.flags.files(), destination, dry_run: self.dry_run };
            move_objects(&invocation, &request, locking.as_ref())?;
        }
        app.checkpoint()?;
        app.ui.line(match (self.undo, self.dry_run) {
            (false, true) => format!("Would move {route}"),
            (false, false) => format!("Move {route}\nSuccessfully moved {objects} object(s)."),
            (true, true) => format!("Would take back the move of {route}"),
            (true, false) => format!("Took back the move of {route}"),
        });
        Ok(Exit::Success)
    }
}
