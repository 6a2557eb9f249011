//! `terrane apply` and `terrane destroy`

use std::path::{Path, PathBuf};

use clap::Args;
use terrane_diagnostic::{Diagnostic, OrReport, Reported};
use terrane_model::{PlanMode, PlanOptions};
use terrane_operation::{Applied, Rounds, apply, apply_saved};

use super::flags::{PlanFlags, RunFlags};
use super::view::RunView;
use crate::app::App;
use crate::exit::Exit;

/// Create, change and destroy objects to match the configuration
///
/// Shows a plan and asks for approval, or carries out a saved plan without asking. Each step is journaled, so a run
/// that is killed loses track of nothing.
#[derive(Args)]
#[command(after_help = "terrane apply
                        terrane apply -auto-approve -var-file=staging.tfvars
                        terrane apply -replace='aws_instance.web[0]'
                        terrane apply -converge
                        terrane apply next.plan")]
pub struct Apply {
    #[command(flatten)]
    flags: ApplyFlags,
    /// A file from `terrane plan -out`. It fixes what is planned, and all variables but ephemeral ones
    #[arg(conflicts_with = "converge")]
    plan: Option<PathBuf>,
}

/// Destroy every object in the state
///
/// The same as `terrane apply -destroy`.
#[derive(Args)]
#[command(after_help = "terrane destroy
                        terrane destroy -target=module.cache -auto-approve")]
#[command(mut_args = |flag| {
    let is_pointless = matches!(flag.get_long(), Some("destroy" | "refresh-only" | "replace" | "invoke" | "converge"));
    flag.hide(is_pointless)
})]
pub struct Destroy {
    #[command(flatten)]
    flags: ApplyFlags,
}

#[derive(Args)]
struct ApplyFlags {
    /// Do not ask for approval
    #[arg(long)]
    auto_approve: bool,
    /// If a count or for_each is not known yet, apply what it needs first, and then plan the rest
    #[arg(long, conflicts_with_all = ["destroy", "refresh_only", "invoke"])]
    converge: bool,
    #[command(flatten)]
    what: PlanFlags,
    #[command(flatten)]
    how: RunFlags,
    /// Print JSON events, one a line. Needs -auto-approve or a saved plan
    #[arg(long)]
    json: bool,
}

impl Apply {
    pub fn run(self, app: &App) -> Result<Exit, Reported> {
        let view = self.flags.view(app)?;
        let options = self.flags.what.options().or_report(&app.sink)?;
        let applied = match &self.plan {
            Some(path) => self.flags.apply_saved(&view, path, &options)?,
            None => self.flags.plan_and_apply(app, &view, &options)?,
        };
        let Applied::Done(state) = applied else { return Ok(declined(app, options.mode)) };
        app.checkpoint()?;
        view.show_applied(PlanMode::Normal);
        view.show_outputs(&state);
        Ok(Exit::Success)
    }
}

impl Destroy {
    pub fn run(self, app: &App) -> Result<Exit, Reported> {
        let view = self.flags.view(app)?;
        if self.flags.converge {
            let refusal = Diagnostic::error("terrane destroy has no need of -converge");
            return Err(app.fail(refusal.hint("Leave the flag out.")));
        }
        let options = self.flags.what.options_for_destroy().or_report(&app.sink)?;
        if let Applied::Declined = self.flags.plan_and_apply(app, &view, &options)? {
            return Ok(declined(app, options.mode));
        }
        app.checkpoint()?;
        view.show_applied(PlanMode::Destroy);
        Ok(Exit::Success)
    }
}

impl ApplyFlags {
    fn view<'a>(&self, app: &'a App) -> Result<RunView<'a>, Reported> {
        if self.json {
            app.ui.start_events();
        }
        let mut view = RunView::of(app, &self.how)?;
        view.auto_approve = self.auto_approve;
        Ok(view)
    }

    fn plan_and_apply(&self, app: &App, view: &RunView, options: &PlanOptions) -> Result<Applied, Reported> {
        if self.json && !self.auto_approve {
            return Err(app.fail(
                Diagnostic::error("Plan file or auto-approve required")
                    .detail("With -json there is no way to ask for approval.")
                    .hint("Add -auto-approve, or apply a saved plan."),
            ));
        }
        let rounds = if self.converge { Rounds::UntilNothingIsLeft } else { Rounds::One };
        view.watch(|| apply(&view.setup(&self.how), options, rounds))
    }

    fn apply_saved(&self, view: &RunView, path: &Path, asked: &PlanOptions) -> Result<Applied, Reported> {
        view.watch(|| apply_saved(&view.setup(&self.how), path, asked)).map(Applied::Done)
    }
}

fn declined(app: &App, mode: PlanMode) -> Exit {
    app.ui.line(if mode == PlanMode::Destroy { "Destroy cancelled." } else { "Apply cancelled." });
    Exit::Failure
}
