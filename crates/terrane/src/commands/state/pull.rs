//! `terrane state pull`

use clap::Args;
use terrane_diagnostic::{Diagnostic, Reported};
use terrane_operation::read_state;

use crate::app::App;
use crate::exit::Exit;
use crate::flags::VariableFlags;
use crate::ui::Format;

/// Print the whole state as a state file, decrypted and with its secrets
#[derive(Args)]
#[command(after_help = "terrane state pull > copy.tfstate")]
pub struct Pull {
    #[command(flatten)]
    variables: VariableFlags,
}

impl Pull {
    pub fn run(self, app: &App) -> Result<Exit, Reported> {
        app.ui.set_format(Format::Data);
        let stored = read_state(&app.invocation(&self.variables), None)?;
        app.checkpoint()?;
        let Some(state) = stored else { return Ok(Exit::Success) };
        match state.to_json() {
            Ok(text) => app.ui.line(text),
            Err(error) => return Err(app.fail(Diagnostic::error("Failed to encode state").detail(format!("{error}.")))),
        }
        Ok(Exit::Success)
    }
}
