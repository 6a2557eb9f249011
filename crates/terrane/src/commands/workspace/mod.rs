//! `terrane workspace`, and the commands under it.

mod delete;
mod list;
mod new;
mod select;

use clap::{Args, Subcommand};
use terrane_diagnostic::{OrReport, Reported};
use terrane_operation::Folder;

use crate::app::App;
use crate::exit::Exit;

/// Keep several states for one configuration
#[derive(Args)]
#[command(after_help = "terrane workspace new staging\nterrane workspace select default")]
pub struct Workspace {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Delete(delete::Delete),
    List(list::List),
    New(new::New),
    Select(select::Select),
    /// Print the name of the selected workspace
    #[command(after_help = "terrane workspace show")]
    Show,
}

impl Workspace {
    pub fn run(self, app: &App) -> Result<Exit, Reported> {
        match self.command {
            Command::Delete(command) => command.run(app),
            Command::List(command) => command.run(app),
            Command::New(command) => command.run(app),
            Command::Select(command) => command.run(app),
            Command::Show => {
                app.ui.line(Folder::selected_workspace(&app.environment).or_report(&app.sink)?);
                Ok(Exit::Success)
            }
        }
    }
}
