//! The commands that work on the state alone.

mod flags;
mod identities;
mod list;
mod mv;
mod pull;
mod push;
mod replace_provider;
mod rm;
mod show;
mod taint;
mod unlock;

use clap::{Args, Subcommand};
pub use taint::{Taint, Untaint};
use terrane_diagnostic::Reported;
pub use unlock::ForceUnlock;

use crate::app::App;
use crate::exit::Exit;

/// Look into the state, or change it without touching any real object
#[derive(Args)]
#[command(after_help = "terrane state list\nterrane state mv aws_instance.old aws_instance.new")]
pub struct StateCommands {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Identities(identities::Identities),
    List(list::List),
    Mv(mv::Move),
    Pull(pull::Pull),
    Push(push::Push),
    ReplaceProvider(replace_provider::ReplaceProvider),
    Rm(rm::Remove),
    Show(show::Show),
}

impl StateCommands {
    pub fn run(self, app: &App) -> Result<Exit, Reported> {
        match self.command {
            Command::Identities(command) => command.run(app),
            Command::List(command) => command.run(app),
            Command::Mv(command) => command.run(app),
            Command::Pull(command) => command.run(app),
            Command::Push(command) => command.run(app),
            Command::ReplaceProvider(command) => command.run(app),
            Command::Rm(command) => command.run(app),
            Command::Show(command) => command.run(app),
        }
    }
}
