//! `terrane state show`

use clap::Args;
use terrane_diagnostic::{Diagnostic, OrReport, Reported};
use terrane_model::{InstanceAddress, State};
use terrane_operation::{Folder, state_schemas};
use terrane_render::text;
use terrane_store::edit;

use super::flags::{ReadFlags, address};
use crate::app::App;
use crate::exit::Exit;

/// Show the attributes of one resource instance
#[derive(Args)]
#[command(after_help = "terrane state show 'aws_instance.web[0]'")]
pub struct Show {
    #[command(flatten)]
    flags: ReadFlags,
    /// The instance
    address: String,
}

impl Show {
    pub fn run(self, app: &App) -> Result<Exit, Reported> {
        let address: InstanceAddress = address(&self.address).or_report(&app.sink)?;
        let mut state = self.flags.read(app)?.with_qualified_providers([]);
        if state.object(&address, None).is_none() {
            let error = Diagnostic::error(format!("No instance found for {address}"));
            return Err(app.fail(error.hint(edit::no_match_hint(&state, &address))));
        }
        // Only its own provider need be installed and asked.
        let own = State {
            resources: state.resources.remove_entry(&address.resource_address()).into_iter().collect(),
            ..State::default()
        };
        let schemas = state_schemas(&Folder::open(&app.invocation_without_variables()), &own, &app.sink)?;
        app.checkpoint()?;
        app.ui.print(&text::instance(&own, &address, &schemas, app.ui.style()).or_report(&app.sink)?);
        Ok(Exit::Success)
    }
}
