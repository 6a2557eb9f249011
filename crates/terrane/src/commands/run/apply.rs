//! `terrane apply` and `terrane destroy`

use std::path::{Path, PathBuf};

use clap::Args;
use terrane_diagnostic::{Diagnostic, OrReport, Reported};
use terrane_model::{PlanMode, PlanOptions};
use terrane_operation::{Applied, Rounds, apply, apply_saved};
use terrane_roots::{SavedRoots, apply_all};

use super::flags::{PlanFlags, RunFlags};
use super::view::RunView;
use crate::app::App;
use crate::commands::roots::{AllFlags, RootsView, saved_roots};
use crate::exit::Exit;
use crate::flags::JsonIntoFlag;

/// Create, change and destroy objects to match the configuration
///
/// Shows a plan and asks for approval, or carries out a saved plan without asking. Each step is journaled, so a run
/// that is killed loses track of nothing.
#[derive(Args)]
#[command(after_help = "terrane apply
                        terrane apply -auto-approve -var-file=staging.tfvars
                        terrane apply -replace='aws_instance.web[0]'
                        terrane apply -converge
                        terrane apply -all
                        terrane apply next.plan")]
pub struct Apply {
    #[command(flatten)]
    flags: ApplyFlags,
    /// A file from `terrane plan -out`. It fixes what is planned, and all variables but ephemeral ones
    #[arg(conflicts_with_all = ["converge", "root", "changed"])]
    plan: Option<PathBuf>,
}

/// Destroy every object in the state
///
/// The same as `terrane apply -destroy`.
#[derive(Args)]
#[command(after_help = "terrane destroy
                        terrane destroy -target=module.cache -auto-approve
                        terrane destroy -root='preview/*'")]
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
    roots: AllFlags,
    #[command(flatten)]
    what: PlanFlags,
    #[command(flatten)]
    how: RunFlags,
    /// Print JSON events, one a line. Needs -auto-approve or a saved plan
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    json_into: JsonIntoFlag,
    /// Print one line a change, with its cause, in place of the diff and the refresh lines
    #[arg(long, conflicts_with = "json")]
    summary: bool,
    /// OpenTofu needs this so as not to fail a destroy that forgets objects. Terrane never fails one for that.
    #[arg(long = "suppress-forget-errors", hide = true)]
    _suppress_forget_errors: bool,
}

impl Apply {
    pub fn run(self, app: &App) -> Result<Exit, Reported> {
        self.flags.json_into.start_events(app, self.flags.json)?;
        let options = self.flags.what.options().or_report(&app.sink)?;
        let saved_roots = saved_roots(app, self.plan.as_deref())?;
        if saved_roots.is_some() || (self.plan.is_none() && self.flags.roots.is_set()) {
            return self.flags.apply_many(app, saved_roots, &options);
        }
        let view = self.flags.view(app)?;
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
        self.flags.json_into.start_events(app, self.flags.json)?;
        if self.flags.converge {
            let refusal = Diagnostic::error("terrane destroy has no need of -converge");
            return Err(app.fail(refusal.hint("Leave the flag out.")));
        }
        let options = self.flags.what.options_for_destroy().or_report(&app.sink)?;
        if self.flags.roots.is_set() {
            return self.flags.apply_many(app, None, &options);
        }
        let view = self.flags.view(app)?;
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
        let mut view = RunView::of(app, &self.how)?;
        view.auto_approve = self.auto_approve;
        view.summarise_if(self.summary);
        Ok(view)
    }

    /// Fails unless the plans that are about to be made can be approved.
    fn rounds(&self, app: &App) -> Result<Rounds, Reported> {
        if self.json && !self.auto_approve {
            return Err(app.fail(
                Diagnostic::error("Plan file or auto-approve required")
                    .detail("With -json there is no way to ask for approval.")
                    .hint("Add -auto-approve, or apply a saved plan."),
            ));
        }
        Ok(if self.converge { Rounds::UntilNothingIsLeft } else { Rounds::One })
    }

    fn apply_many(&self, app: &App, saved: Option<SavedRoots>, options: &PlanOptions) -> Result<Exit, Reported> {
        self.how.check_fit_many_roots(options).or_report(&app.sink)?;
        let mut view = RootsView::new(app, &app.sink, self.how.parallelism.value());
        view.auto_approve = self.auto_approve;
        view.summarises_plan = self.summary;
        let (lock, at_once) = (app.lock_terms(&self.how.lock), self.roots.roots_at_once);
        let applied = if let Some(saved) = saved {
            let start = app.invocation(&self.how.variables);
            view.with_crew(lock, at_once, |crew| terrane_roots::apply_saved(saved, options, &start, crew))?
        } else {
            let rounds = self.rounds(app)?;
            let (repository, selection) = self.roots.selection.survey(&app.invocation(&self.how.variables))?;
            view.with_crew(lock, at_once, |crew| apply_all(&repository, &selection, options, rounds, crew))?
        };
        view.show_applied(&applied);
        if applied.was_declined {
            return Ok(declined(app, options.mode));
        }
        app.checkpoint()?;
        Ok(Exit::Success)
    }

    fn plan_and_apply(&self, app: &App, view: &RunView, options: &PlanOptions) -> Result<Applied, Reported> {
        let rounds = self.rounds(app)?;
        view.watch(|| apply(&view.setup(&self.how), options, rounds))
    }

    fn apply_saved(&self, view: &RunView, path: &Path, asked: &PlanOptions) -> Result<Applied, Reported> {
        view.watch(|| apply_saved(&view.setup(&self.how), path, asked)).map(Box::new).map(Applied::Done)
    }
}

fn declined(app: &App, mode: PlanMode) -> Exit {
    app.ui.line(if mode == PlanMode::Destroy { "Destroy cancelled." } else { "Apply cancelled." });
    Exit::Failure
}
