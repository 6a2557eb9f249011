//! `terrane providers schema`

use clap::Args;
use terrane_diagnostic::{Diagnostic, Reported};
use terrane_operation::provider_schemas;
use terrane_render::json;

use crate::app::App;
use crate::exit::Exit;
use crate::flags::VariableFlags;
use crate::ui::Format;

/// Print the schemas of the providers in use
#[derive(Args)]
#[command(after_help = "terrane providers schema -json | jq '.provider_schemas[].resource_schemas | keys'")]
pub struct Schema {
    /// Print JSON. Required
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    variables: VariableFlags,
}

impl Schema {
    pub fn run(self, app: &App) -> Result<Exit, Reported> {
        app.ui.set_format(Format::Data);
        if !self.json {
            return Err(app.fail(Diagnostic::error("Schemas are printed only as JSON").hint("Add -json.")));
        }
        let schemas = provider_schemas(&app.invocation(&self.variables))?;
        app.checkpoint()?;
        app.ui.print(&json::provider_schemas(&schemas));
        Ok(Exit::Success)
    }
}
