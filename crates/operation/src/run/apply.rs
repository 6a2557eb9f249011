//! `apply` and `destroy`: plan, show, ask, apply and store, once or in rounds.

use std::path::Path;

use terrane_diagnostic::{Diagnostic, OrReport, Reported, Sink};
use terrane_model::{Plan, PlanMode, PlanOptions, State};

use super::journaling::journal_settings;
use super::locked::Run;
use super::operator::Milestone;
use super::setup::Setup;
use crate::loading::Folder;
use crate::saved::SavedPlan;

pub const APPLY_LOCK_PURPOSE: &str = "OperationTypeApply";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rounds {
    One,
    /// `-converge`: what cannot be expanded yet waits for a later round.
    UntilNothingIsLeft,
}

pub enum Applied {
    /// The state as it is now stored.
    Done(Box<State>),
    /// The operator said no. Earlier rounds stay applied.
    Declined,
}

pub fn apply(setup: &Setup, options: &PlanOptions, rounds: Rounds) -> Result<Applied, Reported> {
    let mut run = setup.start(APPLY_LOCK_PURPOSE, options.mode)?;
    let mut applied_rounds = Vec::new();
    loop {
        let plan = run.plan_to_apply(options, rounds, &applied_rounds, setup.controls, setup.sink())?;
        if !approved(setup, &run, &plan)? {
            return Ok(Applied::Declined);
        }
        if plan.postponed.is_empty() {
            return apply_and_release(setup, &run, &plan).map(Box::new).map(Applied::Done);
        }
        run.state = apply_early_round(setup, &run, &plan)?;
        applied_rounds.push(plan);
        setup.operator.reach(Milestone::RoundApplied(applied_rounds.len()));
    }
}

/// Applies a plan from a file, if nothing that it relies on has changed. `asked` is what the flags would have planned.
pub fn apply_saved(setup: &Setup, path: &Path, asked: &PlanOptions) -> Result<State, Reported> {
    let sink = setup.sink();
    let folder = Folder::open(&setup.invocation);
    let saved = SavedPlan::read(&setup.invocation, &folder, path)?;
    let restored = saved.restore_to_apply(&setup.invocation, folder)?;
    restored.project.warm_up();
    let (run, plan) = restored.lock(&setup.access, sink)?;
    setup.advise_of_idle_limits(&run);
    sink.report_all(advice_on_ignored_flag(asked, &plan.options));
    setup.operator.reach(Milestone::SavedPlanAccepted(&plan));
    apply_and_release(setup, &run, &plan)
}

/// Shows the plan, and asks if it would change anything. A plan with errors is shown as far as it got, and fails.
fn approved(setup: &Setup, run: &Run, plan: &Plan) -> Result<bool, Reported> {
    let sink = setup.sink();
    run.prepare_for(plan);
    let failed_at_once = plan.errored && plan.changes.is_empty() && plan.outputs.is_empty();
    if !failed_at_once {
        run.advise_on(plan, setup.controls, sink);
        sink.report_all(terrane_explain::rename_hint(plan));
        setup.operator.show_plan(&run.project, plan).or_report(sink)?;
    }
    sink.stop_if_errors()?;
    if !plan.applyable {
        return Ok(true);
    }
    setup.operator.approve(&run.project, plan).or_report(sink)
}

fn apply_and_release(setup: &Setup, run: &Run, plan: &Plan) -> Result<State, Reported> {
    let state = carry_out(setup, run, plan, setup.sink());
    run.release(setup.sink())?;
    state
}

fn apply_early_round(setup: &Setup, run: &Run, plan: &Plan) -> Result<State, Reported> {
    let (state, mut found) = Sink::collect(|sink| carry_out(setup, run, plan, sink));
    if state.is_ok() {
        // The last round runs every check again.
        found.retain(|diagnostic| !diagnostic.from_check);
    }
    setup.sink().report_all(found);
    state
}

/// What the apply itself has to say goes to `sink`.
fn carry_out(setup: &Setup, run: &Run, plan: &Plan, sink: &Sink) -> Result<State, Reported> {
    let settings = journal_settings(setup.invocation.environment, setup.sink());
    setup.operator.reach(Milestone::ApplyStarting(plan));
    let state = run.apply(plan, settings, setup.controls, sink);
    setup.operator.reach(Milestone::ApplyEnded);
    state
}

/// For the first flag that asks for something other than what was saved.
pub fn advice_on_ignored_flag(asked: &PlanOptions, planned: &PlanOptions) -> Option<Diagnostic> {
    let flags = [
        ("-target", !asked.targets.is_empty() && asked.targets != planned.targets),
        ("-exclude", !asked.excludes.is_empty() && asked.excludes != planned.excludes),
        ("-replace", !asked.replace.is_empty() && asked.replace != planned.replace),
        ("-invoke", !asked.invoke.is_empty() && asked.invoke != planned.invoke),
        ("-destroy", asked.mode == PlanMode::Destroy && planned.mode != asked.mode),
        ("-refresh-only", asked.mode == PlanMode::RefreshOnly && planned.mode != asked.mode),
    ];
    let (flag, _) = flags.into_iter().find(|(_, is_ignored)| *is_ignored)?;
    Some(has_no_effect(flag))
}

/// Terraform ignores such a flag in silence, and applies more than the user may expect.
fn has_no_effect(flag: &str) -> Diagnostic {
    Diagnostic::advice(format!("{flag} has no effect on a saved plan"))
        .detail("The whole plan is applied, as it was saved.")
        .hint(format!("Give {flag} to `terrane plan`."))
}
