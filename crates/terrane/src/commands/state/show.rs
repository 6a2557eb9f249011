//! `terrane state show`

use clap::Args;
use terrane_diagnostic::{Diagnostic, OrReport, Reported};
use terrane_model::schema::Schemas;
use terrane_model::{InstanceAddress, State};
use terrane_operation::{Folder, state_schemas};
use terrane_render::{json, text};
use terrane_store::edit;

use super::flags::{ReadFlags, address};
use crate::app::App;
use crate::exit::Exit;
use crate::flags::JsonIntoFlag;
use crate::ui::Format;

/// Show the attributes of one resource instance
#[derive(Args)]
#[command(after_help = "terrane state show 'aws_instance.web[0]'")]
pub struct Show {
    #[command(flatten)]
    flags: ReadFlags,
    /// Print one JSON document, sensitive values included
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    json_into: JsonIntoFlag,
    /// The instance
    address: String,
}

impl Show {
    pub fn run(self, app: &App) -> Result<Exit, Reported> {
        if self.json {
            app.ui.set_format(Format::Data);
        }
        let found = self.find(app);
        let document = || {
            let described = found.as_ref().ok().and_then(|(address, state, schemas)| {
                json::stored_instance(state, address, schemas).or_report(&app.sink).ok()
            });
            json::shown_instance(described.as_deref(), &app.ui.held())
        };
        if self.json {
            return app.conclude_with(&document());
        }
        self.json_into.write(app, || Ok(document()))?;
        let (address, state, schemas) = found?;
        app.checkpoint()?;
        app.ui.print(&text::instance(&state, &address, &schemas, app.ui.style()).or_report(&app.sink)?);
        Ok(Exit::Success)
    }

    /// Gives a state that holds its resource alone.
    fn find(&self, app: &App) -> Result<(InstanceAddress, State, Schemas), Reported> {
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
        Ok((address, own, schemas))
    }
}
