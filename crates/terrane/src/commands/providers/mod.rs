//! `terrane providers`, and the commands under it.

mod lock;
mod mirror;
mod schema;

use clap::{Args, Subcommand};
use terrane_diagnostic::Reported;
use terrane_operation::{Requirements, provider_requirements};
use terrane_render::text;

use crate::app::App;
use crate::exit::Exit;
use crate::flags::{TestDirectoryFlag, VariableFlags};
use crate::ui::Format;

/// Show which providers each module and the state require
#[derive(Args)]
#[command(after_help = "terrane providers")]
pub struct Providers {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    tests: TestDirectoryFlag,
    #[command(flatten)]
    variables: VariableFlags,
}

#[derive(Subcommand)]
enum Command {
    Lock(lock::Lock),
    Mirror(mirror::Mirror),
    Schema(schema::Schema),
}

impl Providers {
    pub fn run(self, app: &App) -> Result<Exit, Reported> {
        match self.command {
            Some(Command::Lock(command)) => command.run(app),
            Some(Command::Mirror(command)) => command.run(app),
            Some(Command::Schema(command)) => command.run(app),
            None => self.show_requirements(app),
        }
    }

    fn show_requirements(&self, app: &App) -> Result<Exit, Reported> {
        app.ui.set_format(Format::Data);
        let Requirements { sources, state } =
            provider_requirements(&app.invocation(&self.variables), &self.tests.test_directory)?;
        app.checkpoint()?;
        app.ui.print(&text::providers(&sources.config, &sources.suite, &state));
        Ok(Exit::Success)
    }
}
