//! Shows a run as text or as events, and puts its questions to the user.

use std::path::Path;

use terrane_config::Variable;
use terrane_diagnostic::{Diagnostic, Errors, OrReport, Reported, counted};
use terrane_engine::Parallelism;
use terrane_explain::Suggestions;
use terrane_model::{Message, Plan, PlanMode, State};
use terrane_operation::{Access, Controls, Milestone, Operator, Project, Setup};
use terrane_render::{stream, text};
use terrane_store::DEFAULT_WORKSPACE;

use super::approval::ask_for_approval;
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
    summarises_plan: bool,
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

    /// For `-summary`: one line a change, in place of the diff and the refresh lines.
    pub fn summarise_if(&mut self, is_asked: bool) {
        self.summarises_plan = is_asked;
        self.progress.plans_quietly = is_asked;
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
            observer: &self.progress,
            profile: self.profiling.as_ref().map(|profiling| &profiling.profile),
            ..Controls::new(&self.parallelism, self.app.cancellation())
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
        ui.events(|| stream::applied(&tally, wording));
        ui.text(|| text::applied(&tally, wording, ui.style()));
    }

    pub fn show_outputs(&self, state: &State) {
        let ui = &self.app.ui;
        ui.events(|| stream::outputs(&state.outputs));
        ui.text(|| text::applied_outputs(&state.outputs, ui.style()));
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

    fn messages(&self) -> Vec<Message> {
        self.app.ui.held_messages()
    }

    fn show_plan(&self, project: &Project, plan: &Plan) -> Result<(), Errors> {
        let ui = &self.app.ui;
        let concealed = project.concealed(plan, self.app.quiet_controls());
        let plan = concealed.as_ref().unwrap_or(plan);
        if ui.wants_events() {
            let schemas = project.schemas()?;
            ui.events(|| stream::plan(plan, &project.config, &schemas));
        }
        if self.summarises_plan {
            ui.print(&text::summary(plan, ui.style()));
        } else if !ui.is_stream() {
            ui.print(&text::plan(plan, &project.schemas()?, ui.style())?);
        }
        ui.show_held_advice();
        Ok(())
    }

    fn approve(&self, project: &Project, plan: &Plan) -> Result<bool, Diagnostic> {
        let workspace = &project.workspace;
        let place = if workspace == DEFAULT_WORKSPACE { String::new() } else { format!(" in workspace {workspace:?}") };
        ask_for_approval(&self.app.ui, self.auto_approve, plan.options.mode, &place)
    }

    fn reach(&self, milestone: Milestone<'_>) {
        let ui = &self.app.ui;
        match milestone {
            Milestone::MovesSuggested { suggestions, path } => {
                ui.show_held_advice();
                ui.status(&what_was_suggested(suggestions, path));
            }
            Milestone::SavedPlanAccepted(plan) => {
                ui.events(|| stream::saved_plan(plan));
                if self.summarises_plan {
                    ui.print(&text::summary(plan, ui.style()));
                }
            }
            Milestone::ApplyStarting(plan) => {
                ui.show_held_advice();
                self.progress.start_apply(plan);
            }
            Milestone::ApplyEnded => self.progress.end_apply(),
            Milestone::RoundApplied(round) => ui.announce_round_after(round),
        }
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
