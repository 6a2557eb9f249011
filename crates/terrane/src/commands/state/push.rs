//! `terrane state push`

use std::path::PathBuf;

use clap::Args;
use terrane_diagnostic::Reported;
use terrane_operation::push_state;

use crate::app::App;
use crate::exit::Exit;
use crate::flags::{LockFlags, RemoteVersionFlag, VariableFlags};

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
    #[command(flatten)]
    remote_version: RemoteVersionFlag,
    #[command(flatten)]
    variables: VariableFlags,
    /// The file, or "-" for standard input
    file: PathBuf,
}

impl Push {
    pub fn run(self, app: &App) -> Result<Exit, Reported> {
        let invocation = self.remote_version.added_to(app.invocation(&self.variables));
        push_state(&invocation, &self.file, self.force, app.locking(&self.lock))?;
        app.checkpoint()?;
        Ok(Exit::Success)
    }
}
