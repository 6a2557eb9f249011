//! `terrane taint` and `terrane untaint`

use clap::Args;
use terrane_diagnostic::{OrReport, Reported};
use terrane_operation::{Access, Mark, Marked};

use super::flags::address;
use crate::app::App;
use crate::exit::Exit;
use crate::flags::{LockFlags, RemoteVersionFlag, StateFileFlags, VariableFlags};

/// Mark a resource instance as broken, so that the next apply replaces it
///
/// `terrane apply -replace=ADDRESS` does the same in one step, with a plan to review.
#[derive(Args)]
#[command(after_help = "terrane taint 'aws_instance.web[0]'")]
pub struct Taint {
    #[command(flatten)]
    marking: Marking,
}

/// Take the mark of being broken off a resource instance
#[derive(Args)]
#[command(after_help = "terrane untaint 'aws_instance.web[0]'")]
pub struct Untaint {
    #[command(flatten)]
    marking: Marking,
}

#[derive(Args)]
struct Marking {
    /// Succeed even if there is no such instance
    #[arg(long)]
    allow_missing: bool,
    #[command(flatten)]
    lock: LockFlags,
    #[command(flatten)]
    files: StateFileFlags,
    #[command(flatten)]
    remote_version: RemoteVersionFlag,
    #[command(flatten)]
    variables: VariableFlags,
    /// The instance
    address: String,
}

impl Taint {
    pub fn run(self, app: &App) -> Result<Exit, Reported> {
        self.marking.run(app, Mark::Tainted)
    }
}

impl Untaint {
    pub fn run(self, app: &App) -> Result<Exit, Reported> {
        self.marking.run(app, Mark::Sound)
    }
}

impl Marking {
    fn run(self, app: &App, mark: Mark) -> Result<Exit, Reported> {
        let address = address(&self.address).or_report(&app.sink)?;
        let access = Access { files: self.files.into(), locking: app.locking(&self.lock) };
        let invocation = self.remote_version.added_to(app.invocation(&self.variables));
        let marked = terrane_operation::mark(&invocation, &address, mark, self.allow_missing, &access)?;
        app.checkpoint()?;
        if marked == Marked::Done {
            let result = if mark == Mark::Tainted { "marked as tainted" } else { "successfully untainted" };
            app.ui.line(format_args!("Resource instance {address} has been {result}."));
        }
        Ok(Exit::Success)
    }
}
