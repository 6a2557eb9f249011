//! `terrane get`

use clap::Args;
use terrane_diagnostic::Reported;
use terrane_operation::get_modules;

use crate::app::App;
use crate::exit::Exit;
use crate::flags::{TestDirectoryFlag, VariableFlags};

/// Install modules, and nothing else
#[derive(Args)]
#[command(after_help = "terrane get -update")]
pub struct Get {
    /// Fetch installed modules again, at the newest versions allowed
    #[arg(long)]
    update: bool,
    #[command(flatten)]
    tests: TestDirectoryFlag,
    #[command(flatten)]
    variables: VariableFlags,
}

impl Get {
    pub fn run(self, app: &App) -> Result<Exit, Reported> {
        get_modules(&app.invocation(&self.variables), &self.tests.test_directory, self.update, &app.ui.installing())?;
        Ok(Exit::Success)
    }
}
