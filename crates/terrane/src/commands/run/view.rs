use terrane_diagnostic::{Diagnostic, Diagnostics, Severity};
use terrane_engine::Context;
use terrane_explain::{advice, name_unknown_sources};
use terrane_model::{Plan, PlanMode, PlanOptions, State};
use terrane_operation::{Controls, Run};
use terrane_render::{Tally, stream, text};

use super::flags::RunFlags;
use super::journaling;
use super::profiling::Profiling;
use crate::app::App;
use crate::ui::{Format, Progress};

/// Runs the engine, and shows what it does as text or as events.
pub struct View<'a> {
    app: &'a App,
    progress: Progress,
    parallelism: usize,
    profiling: Option<Profiling<'a>>,
}

impl<'a> View<'a> {
    /// With `json`, everything from here on is an event.
    pub fn new(app: &'a App, json: bool, parallelism: usize) -> View<'a> {
        if json {
            app.ui.set_format(Format::Events);
            app.ui.print(&stream::version());
        }
        View { app, progress: Progress::new(&app.ui), parallelism, profiling: None }
    }

    /// The view of a command that has these flags.
    pub fn of(app: &'a App, json: bool, flags: &RunFlags) -> Result<View<'a>, Diagnostic> {
        let view = View::new(app, json, flags.parallelism);
        Ok(View { profiling: flags.profile.as_deref().map(|path| Profiling::start(app, path)).transpose()?, ..view })
    }

    pub fn is_stream(&self) -> bool {
        self.app.ui.format() == Format::Events
    }

    /// Does some of the engine's work, with its progress shown.
    pub fn watch<T>(&self, work: impl FnOnce(Controls<'_>) -> T) -> T {
        self.progress.watch(|| work(self.controls()))
    }

    pub fn controls(&self) -> Controls<'_> {
        let profile = self.profiling.as_ref().map(|profiling| &profiling.profile);
        Controls {
            parallelism: self.parallelism,
            observer: &self.progress,
            cancellation: self.app.cancellation(),
            profile,
        }
    }

    pub fn plan(&self, run: &Run, options: &PlanOptions, diagnostics: &mut Diagnostics) -> Option<Plan> {
        let plan = self.watch(|controls| run.plan(options, controls, diagnostics));
        plan.inspect(|plan| name_unknown_sources(&self.context(run), plan, diagnostics))
    }

    pub fn plan_round(
        &self,
        run: &Run,
        options: &PlanOptions,
        earlier: &[Plan],
        diagnostics: &mut Diagnostics,
    ) -> Option<Plan> {
        let plan = self.watch(|controls| run.plan_round(options, earlier, controls, diagnostics));
        plan.inspect(|plan| name_unknown_sources(&self.context(run), plan, diagnostics))
    }

    pub fn context<'r>(&'r self, run: &'r Run) -> Context<'r> {
        run.project.context(self.controls())
    }

    pub fn show_plan(&self, run: &Run, plan: &Plan, diagnostics: &mut Diagnostics) -> Option<()> {
        let schemas = diagnostics.ok(run.project.installed.providers.schemas())?;
        let shown = match self.is_stream() {
            true => stream::plan(plan, &run.project.config, &schemas),
            false => diagnostics.ok(text::plan(plan, &schemas, self.app.ui.style()))?,
        };
        self.app.ui.print(&shown);
        self.advise(run, plan, diagnostics);
        Some(())
    }

    pub fn show_plan_summary(&self, run: &Run, plan: &Plan, diagnostics: &mut Diagnostics) {
        self.app.ui.print(&text::summary(plan, self.app.ui.style()));
        self.advise(run, plan, diagnostics);
    }

    /// The room for advice is limited, so what is known about the state comes first.
    fn advise(&self, run: &Run, plan: &Plan, diagnostics: &mut Diagnostics) {
        self.report_advice(diagnostics);
        self.app.ui.report(&advice(&self.context(run), plan));
    }

    /// Gives the new state and what was done, if all went well.
    pub fn apply(&self, run: &Run, plan: &Plan, diagnostics: &mut Diagnostics) -> Option<(State, Tally)> {
        let settings = journaling::settings(diagnostics);
        // What may exist already must be named before anything starts, and not when the apply has ended.
        self.report_advice(diagnostics);
        let (state, tally) =
            self.progress.watch_apply(plan, || run.apply(plan, settings, self.controls(), diagnostics));
        state.filter(|_| !diagnostics.has_errors()).map(|state| (state, tally))
    }

    /// Terraform's own warnings stay, since it prints those last.
    fn report_advice(&self, diagnostics: &mut Diagnostics) {
        let (advice, rest): (Diagnostics, Diagnostics) =
            std::mem::take(diagnostics).into_iter().partition(|diagnostic| diagnostic.severity == Severity::Advice);
        self.app.ui.report(&advice);
        *diagnostics = rest;
    }

    pub fn show_round(&self, applied: usize) {
        let gap = if self.is_stream() { "" } else { "\n" };
        self.app.ui.status(&format!("{gap}Round {applied} is applied. Planning round {}.", applied + 1));
    }

    pub fn show_summary(&self, tally: &Tally, mode: PlanMode) {
        let ui = &self.app.ui;
        ui.print(&if self.is_stream() { stream::applied(tally, mode) } else { text::applied(tally, mode, ui.style()) });
    }

    pub fn show_outputs(&self, state: &State) {
        let (ui, outputs) = (&self.app.ui, &state.outputs);
        ui.print(&if self.is_stream() { stream::outputs(outputs) } else { text::applied_outputs(outputs, ui.style()) });
    }
}
