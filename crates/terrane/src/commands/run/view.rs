//! Shows a run as text or as events, and puts its questions to the user.

use std::path::Path;

use terrane_config::Variable;
use terrane_diagnostic::{Diagnostic, Errors, OrReport, Reported, counted};
use terrane_engine::Parallelism;
use terrane_explain::Suggestions;
use terrane_model::{Plan, PlanMode, State};
use terrane_operation::{Access, Controls, Milestone, Operator, Project, Setup};
use terrane_render::{stream, text};
use terrane_store::DEFAULT_WORKSPACE;

use super::flags::RunFlags;
use super::profiling::Profiling;
use crate::app::App;
use crate::ui::Progress;

pub struct RunView<'a> {
    app: &'a App,
    progress: Progress,
    parallelism: Parallelism,
    profiling: Option<Profiling<'a>>,
    asks_for_variables: bool,
    pub auto_approve: bool,
    /// One line a change, in place of the diff.
    pub summarises_plan: bool,
}

impl<'a> RunView<'a> {
    /// The format of the output must have been chosen.
    pub fn new(app: &'a App, parallelism: Parallelism) -> RunView<'a> {
        RunView {
            app,
            progress: Progress::new(&app.ui),
            parallelism,
            profiling: None,
            asks_for_variables: false,
            auto_approve: false,
            summarises_plan: false,
        }
    }

    /// The view of a command that has these flags.
    pub fn of(app: &'a App, flags: &RunFlags) -> Result<RunView<'a>, Reported> {
        let mut view = RunView::new(app, flags.parallelism.value());
        view.asks_for_variables = flags.input.allowed(&app.environment) && !app.ui.is_stream();
        if let Some(path) = &flags.profile {
            view.profiling = Some(Profiling::start(&app.ui, path).or_report(&app.sink)?);
        }
        Ok(view)
    }

    pub fn setup<'s>(&'s self, flags: &'s RunFlags) -> Setup<'s> {
        Setup {
            invocation: self.app.invocation(&flags.variables),
            access: Access { files: flags.files.clone().into(), locking: self.app.locking(&flags.lock) },
            controls: self.controls(),
            operator: self,
        }
    }

    pub fn controls(&self) -> Controls<'_> {
        Controls {
            parallelism: &self.parallelism,
            observer: &self.progress,
            cancellation: self.app.cancellation(),
            profile: self.profiling.as_ref().map(|profiling| &profiling.profile),
        }
    }

    /// Runs an operation, with reminders of the calls that take long.
    pub fn watch<T>(&self, operation: impl FnOnce() -> T) -> T {
        self.progress.watch(operation)
    }

    /// As in Terraform, the command chooses the `wording`, whatever the plan did.
    pub fn show_applied(&self, wording: PlanMode) {
        let ui = &self.app.ui;
        let tally = self.progress.applied();
        if ui.is_stream() {
            ui.print(&stream::applied(&tally, wording));
        } else {
            ui.print(&text::applied(&tally, wording, ui.style()));
        }
    }

    pub fn show_outputs(&self, state: &State) {
        let ui = &self.app.ui;
        if ui.is_stream() {
            ui.print(&stream::outputs(&state.outputs));
        } else {
            ui.print(&text::applied_outputs(&state.outputs, ui.style()));
        }
    }
}

impl Operator for RunView<'_> {
    fn ask_variable(&self, variable: &Variable) -> Option<String> {
        if !self.asks_for_variables {
            return None;
        }
        let question = format!("var.{}", variable.name);
        let explanation = variable.description.as_deref().unwrap_or_default();
        if variable.is_secret() {
            self.app.ui.ask_secret(&question, explanation)
        } else {
            self.app.ui.ask(&question, explanation)
        }
    }

    fn show_plan(&self, project: &Project, plan: &Plan) -> Result<(), Errors> {
        let ui = &self.app.ui;
        if self.summarises_plan {
            ui.print(&text::summary(plan, ui.style()));
        } else if ui.is_stream() {
            ui.print(&stream::plan(plan, &project.config, &project.schemas()?));
        } else {
            ui.print(&text::plan(plan, &project.schemas()?, ui.style())?);
        }
        ui.show_held_advice();
        Ok(())
    }

    fn approve(&self, project: &Project, plan: &Plan) -> Result<bool, Diagnostic> {
        let ui = &self.app.ui;
        if self.auto_approve {
            if !ui.is_stream() {
                ui.print("\n");
            }
            return Ok(true);
        }
        ui.show_held();
        ui.print("\n");
        let (question, explanation) = approval_question(plan.options.mode, &project.workspace);
        let Some(answer) = ui.ask(&question, explanation) else {
            return Err(Diagnostic::error("The plan was not approved")
                .detail("No answer came, so nothing was changed.")
                .hint("Where nobody can answer, add -auto-approve or apply a saved plan."));
        };
        Ok(answer == "yes")
    }

    fn reach(&self, milestone: Milestone<'_>) {
        let ui = &self.app.ui;
        match milestone {
            Milestone::MovesSuggested { suggestions, path } => {
                ui.show_held_advice();
                ui.status(&what_was_suggested(suggestions, path));
            }
            Milestone::SavedPlanAccepted(plan) => {
                if ui.is_stream() {
                    ui.print(&stream::saved_plan(plan));
                }
            }
            Milestone::ApplyStarting(plan) => {
                ui.show_held_advice();
                self.progress.start_apply(plan);
            }
            Milestone::ApplyEnded => self.progress.end_apply(),
            Milestone::RoundApplied(round) => {
                ui.show_held();
                let gap = if ui.is_stream() { "" } else { "\n" };
                ui.status(&format!("{gap}Round {round} is applied. Planning round {}.", round + 1));
            }
        }
    }
}

/// Wrappers wait for these very words.
fn approval_question(mode: PlanMode, workspace: &str) -> (String, &'static str) {
    let place = if workspace == DEFAULT_WORKSPACE { String::new() } else { format!(" in workspace {workspace:?}") };
    match mode {
        PlanMode::Normal => (
            format!("Do you want to perform these actions{place}?"),
            "Terraform will perform the actions described above.\nOnly 'yes' will be accepted to approve.",
        ),
        PlanMode::Destroy => (
            format!("Do you really want to destroy all resources{place}?"),
            "Terraform will destroy all your managed infrastructure, as shown above.\n\
             There is no undo. Only 'yes' will be accepted to confirm.",
        ),
        PlanMode::RefreshOnly => (
            format!("Would you like to update the Terraform state{place} to reflect these detected changes?"),
            "Terraform will write these changes to the state without modifying any real infrastructure.\n\
             There is no undo. Only 'yes' will be accepted to confirm.",
        ),
    }
}

fn what_was_suggested(suggestions: &Suggestions, path: &Path) -> String {
    match suggestions.blocks {
        0 => format!("Found no certain move, so {} was not written.", path.display()),
        blocks => format!(
            "Wrote {} to {}, which would keep {} that this plan destroys. Review it, and plan again.",
            counted(blocks, "moved block"),
            path.display(),
            counted(suggestions.instances, "object")
        ),
    }
}
