//! `terrane why`

use std::path::PathBuf;

use clap::Args;
use terrane_diagnostic::{Diagnostic, OrReport, Reported};
use terrane_explain::Question;
use terrane_model::{PlanOptions, Unobserved};
use terrane_operation::{why, why_saved};
use terrane_render::{json, text};

use super::flags::{PlanFlags, RunFlags};
use super::view::RunView;
use crate::app::App;
use crate::exit::Exit;
use crate::ui::Format;

/// Explain why a plan changes something, or cannot know a value yet
///
/// Makes a plan, and follows the change through each resource, local, output and variable to its root. It changes
/// nothing, and shows no sensitive value.
#[derive(Args)]
#[command(after_help = "terrane why aws_instance.web
                        terrane why -var size=large 'module.app[0].aws_instance.web.private_ip'
                        terrane why -plan=next.plan -json output.address")]
pub struct Why {
    /// Explain this saved plan, in place of a new one
    #[arg(long, value_name = "FILE")]
    plan: Option<PathBuf>,
    /// Print one JSON document
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    what: PlanFlags,
    #[command(flatten)]
    how: RunFlags,
    /// A module, resource or instance; or an attribute, a local, a variable or an output
    address: Question,
}

impl Why {
    pub fn run(self, app: &App) -> Result<Exit, Reported> {
        app.ui.set_format(Format::Data);
        let view = RunView::of(app, &self.how)?;
        let options = self.what.options().or_report(&app.sink)?;
        let mut setup = view.setup(&self.how);
        // The answer is all that is printed.
        setup.controls.observer = &Unobserved;
        let causes = match &self.plan {
            None => why(&setup, &options, &self.address)?,
            Some(path) if options == PlanOptions::default() => why_saved(&setup, path, &self.address)?,
            Some(_) => {
                let error = Diagnostic::error("A saved plan takes no options for planning");
                return Err(app.fail(error.hint("Give them to `terrane plan`, or leave out -plan.")));
            }
        };
        app.ui.print(&if self.json { json::why(&causes) } else { text::why(&causes, app.ui.style()) });
        // A plan that failed has an answer too, and its errors follow that.
        app.checkpoint()?;
        Ok(Exit::Success)
    }
}
