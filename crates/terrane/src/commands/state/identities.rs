//! `terrane state identities`

use std::collections::BTreeMap;

use clap::Args;
use serde_json::value::RawValue;
use terrane_diagnostic::{Diagnostic, OrReport, Reported};
use terrane_model::{InstanceAddress, State};

use super::flags::{ReadFlags, Selection};
use crate::app::App;
use crate::exit::Exit;

/// List the identities that providers gave to resource instances
#[derive(Args)]
#[command(after_help = "terrane state identities -json")]
pub struct Identities {
    /// Print one JSON document, which is the only form
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    flags: ReadFlags,
    #[command(flatten)]
    selection: Selection,
}

impl Identities {
    pub fn run(self, app: &App) -> Result<Exit, Reported> {
        if !self.json {
            return Err(app.fail(Diagnostic::error("Identities are listed only as JSON").hint("Add -json.")));
        }
        let state = self.flags.read(app)?;
        let instances = self.selection.instances(&state).or_report(&app.sink)?;
        app.ui.line(document(&state, &instances).or_report(&app.sink)?);
        Ok(Exit::Success)
    }
}

/// An identity is stored as the JSON that its provider gave, and is printed as it is.
fn document(state: &State, instances: &[InstanceAddress]) -> Result<String, Diagnostic> {
    let mut identities = BTreeMap::new();
    for address in instances {
        if let Some(stored) = state.object(address, None).and_then(|object| object.identity.as_ref())
            && let Ok(identity) = serde_json::from_str::<&RawValue>(stored)
        {
            identities.insert(address.to_string(), identity);
        }
    }
    serde_json::to_string_pretty(&identities)
        .map_err(|error| Diagnostic::error("Cannot write the identities").detail(error.to_string()))
}
