//! `terrane refresh`

use clap::Args;
use terrane_diagnostic::Reported;
use terrane_operation::refresh;

use super::flags::{RunFlags, TargetFlags};
use super::view::RunView;
use crate::app::App;
use crate::exit::Exit;
use crate::flags::JsonIntoFlag;

/// Update the state to match the real objects
///
/// Changes no real object, and asks for no approval. `terrane apply -refresh-only` shows the differences first.
#[derive(Args)]
#[command(after_help = "terrane refresh -target=aws_instance.web")]
pub struct Refresh {
    /// Wrappers pass this to every command that plans. Terraform's takes no notice of it either.
    #[arg(long = "refresh", hide = true)]
    _refresh: bool,
    #[command(flatten)]
    targets: TargetFlags,
    #[command(flatten)]
    how: RunFlags,
    /// Print JSON events, one a line
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    json_into: JsonIntoFlag,
}

impl Refresh {
    pub fn run(self, app: &App) -> Result<Exit, Reported> {
        self.json_into.start_events(app, self.json)?;
        let view = RunView::of(app, &self.how)?;
        let state = view.watch(|| refresh(&view.setup(&self.how), &self.targets.options()))?;
        app.checkpoint()?;
        view.show_outputs(&state);
        Ok(Exit::Success)
    }
}
