//! `terrane drift`

use clap::Args;
use terrane_diagnostic::{Diagnostic, OrReport, Reported};
use terrane_model::Unobserved;
use terrane_operation::drift;
use terrane_render::drift::{Survey, json, markdown, text};
use terrane_roots::drift_all;

use super::flags::{RunFlags, TargetFlags};
use super::view::RunView;
use crate::app::App;
use crate::commands::roots::{AllFlags, RootsView};
use crate::exit::Exit;
use crate::ui::Format;

/// Show what has changed outside, and whether the next apply would undo it
///
/// Reads the real objects, and compares them with the state. It takes no lock, stores nothing, and shows no sensitive
/// value. The exit status is 2 if there is drift, and 0 if there is none.
#[derive(Args)]
#[command(after_help = "terrane drift
                        terrane drift -target=module.network -json
                        terrane drift -all -markdown > comment.md")]
#[command(mut_args(hide_if_idle))]
pub struct Drift {
    /// Print one JSON document
    #[arg(long)]
    json: bool,
    /// Print Markdown that fits a GitHub comment
    #[arg(long, conflicts_with = "json")]
    markdown: bool,
    #[command(flatten)]
    roots: AllFlags,
    #[command(flatten)]
    targets: TargetFlags,
    #[command(flatten)]
    how: RunFlags,
}

/// A script may pass these to every command that plans. Here they have nothing to act on.
fn hide_if_idle(flag: clap::Arg) -> clap::Arg {
    let is_idle = ["lock", "lock_timeout", "state_out", "backup"].contains(&flag.get_id().as_str());
    if is_idle { flag.hide(true) } else { flag }
}

impl Drift {
    pub fn run(self, app: &App) -> Result<Exit, Reported> {
        app.ui.set_format(Format::Data);
        let survey = if self.roots.is_set() { self.in_many_roots(app)? } else { self.in_one_root(app)? };
        if self.json {
            app.ui.print(&json(&survey));
        } else if self.markdown {
            app.ui.print(&markdown(&survey));
        } else {
            app.ui.print(&text(&survey, app.ui.style()));
        }
        // The errors of a plan that failed follow what it found.
        app.checkpoint()?;
        if survey.has_drift() {
            Ok(Exit::Changes)
        } else if survey.is_complete() {
            Ok(Exit::Success)
        } else {
            let error = Diagnostic::error("Some roots could not be checked for drift");
            Err(app.fail(error.hint("Apply the roots that they wait for, or check each alone with -root.")))
        }
    }

    fn in_one_root(&self, app: &App) -> Result<Survey, Reported> {
        let view = RunView::of(app, &self.how)?;
        let mut setup = view.setup(&self.how);
        setup.controls.observer = &Unobserved;
        drift(&setup, &self.targets.options()).map(Survey::One)
    }

    fn in_many_roots(&self, app: &App) -> Result<Survey, Reported> {
        self.how.check_fit_many_roots(&self.targets.options()).or_report(&app.sink)?;
        let (repository, selection) = self.roots.selection.survey(&app.invocation(&self.how.variables))?;
        let view = RootsView::new(app, &app.sink, self.how.parallelism.value());
        view.with_crew(None, self.roots.roots_at_once, |crew| drift_all(&repository, &selection, crew))
            .map(Survey::Many)
    }
}
