//! `terrane workspace`, and the commands under it.

mod delete;
mod new;
mod select;

use clap::{Args, Subcommand};
use terrane_diagnostic::{OrReport, Reported};
use terrane_operation::{Folder, Workspaces};

use crate::app::App;
use crate::exit::Exit;
use crate::flags::VariableFlags;
use crate::ui::Format;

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
    /// List the workspaces, with a star at the selected one
    #[command(after_help = "terrane workspace list")]
    List(VariableFlags),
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
            Command::List(variables) => list(app, &variables),
            Command::New(command) => command.run(app),
            Command::Select(command) => command.run(app),
            Command::Show => {
                app.ui.line(Folder::selected_workspace(&app.environment).or_report(&app.sink)?);
                Ok(Exit::Success)
            }
        }
    }
}

fn list(app: &App, variables: &VariableFlags) -> Result<Exit, Reported> {
    app.ui.set_format(Format::Data);
    let workspaces = Workspaces::list(&app.invocation(variables))?;
    app.checkpoint()?;
    for name in &workspaces.names {
        let star = if name == workspaces.selected() { '*' } else { ' ' };
        app.ui.line(format_args!("{star} {name}"));
    }
    app.ui.line("");
    if Folder::workspace_override(&app.environment).is_some() {
        app.ui.note("TF_WORKSPACE selects the workspace.");
    }
    Ok(Exit::Success)
}
