//! `terrane workspace list`

use clap::Args;
use terrane_diagnostic::Reported;
use terrane_operation::{Folder, Workspaces};
use terrane_render::json;

use crate::app::App;
use crate::exit::Exit;
use crate::flags::{JsonIntoFlag, VariableFlags};
use crate::ui::Format;

/// List the workspaces, with a star at the selected one
#[derive(Args)]
#[command(after_help = "terrane workspace list")]
pub struct List {
    /// Print one JSON document
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    json_into: JsonIntoFlag,
    #[command(flatten)]
    variables: VariableFlags,
}

impl List {
    pub fn run(self, app: &App) -> Result<Exit, Reported> {
        app.ui.set_format(Format::Data);
        let workspaces = Workspaces::list(&app.invocation(&self.variables));
        let document = || match &workspaces {
            Ok(found) => json::workspaces(&found.names, found.selected(), &app.ui.held()),
            Err(_) => json::workspaces(&[], "", &app.ui.held()),
        };
        if self.json {
            return app.conclude_with(&document());
        }
        self.json_into.write(app, || Ok(document()))?;
        let workspaces = workspaces?;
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
}
