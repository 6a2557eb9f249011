//! `terrane history`

use clap::Args;
use terrane_diagnostic::Reported;
use terrane_model::Target;
use terrane_model::history::PastRun;
use terrane_operation::past_runs;
use terrane_render::text;

use crate::app::App;
use crate::exit::Exit;
use crate::flags::VariableFlags;
use crate::ui::Format;

/// Show past applies and edits of the state
///
/// For each run from this folder: who made it and when, the git commit, the state's serials, its actions and moves, and
/// what each provisioner did. Sensitive and ephemeral values are never recorded.
#[derive(Args)]
#[command(after_help = "terrane history
                        terrane history 'aws_instance.web[0]'
                        terrane history -json | jq '.runs[-1]'")]
pub struct History {
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    variables: VariableFlags,
    /// Show only this module, resource or instance
    address: Option<Target>,
}

#[derive(serde::Serialize)]
struct Document {
    runs: Vec<PastRun>,
}

impl History {
    pub fn run(self, app: &App) -> Result<Exit, Reported> {
        app.ui.set_format(Format::Data);
        let runs = past_runs(&app.invocation(&self.variables), self.address.as_ref())?;
        app.checkpoint()?;
        if self.json {
            app.ui.line(serde_json::to_string_pretty(&Document { runs }).expect("a run has only plain members"));
        } else if runs.is_empty() {
            let subject = self.address.map(|target| format!(" for {target}")).unwrap_or_default();
            app.ui.line(format_args!("No runs are recorded{subject}."));
        } else {
            app.ui.print(&text::history(&runs, app.ui.style()));
        }
        Ok(Exit::Success)
    }
}
