//! `terrane state list`

use clap::Args;
use terrane_diagnostic::{OrReport, Reported};

use super::flags::{ReadFlags, Selection};
use crate::app::App;
use crate::exit::Exit;

/// List the resource instances in the state
#[derive(Args)]
#[command(after_help = "terrane state list\nterrane state list module.network\nterrane state list -id=i-0abc")]
pub struct List {
    #[command(flatten)]
    flags: ReadFlags,
    #[command(flatten)]
    selection: Selection,
}

impl List {
    pub fn run(self, app: &App) -> Result<Exit, Reported> {
        let state = self.flags.read(app)?;
        for address in self.selection.instances(&state).or_report(&app.sink)? {
            app.ui.line(address);
        }
        Ok(Exit::Success)
    }
}
