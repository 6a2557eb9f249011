//! `plan`: makes a plan, shows it, and writes the files that were asked for.

use std::path::Path;

use terrane_diagnostic::{Diagnostic, OrReport, Reported};
use terrane_model::{Plan, PlanOptions};

use super::generated::{Generation, write_new_file};
use super::locked::Run;
use super::operator::Milestone;
use super::setup::Setup;
use crate::saved::{self, Secrets};

pub const PLAN_LOCK_PURPOSE: &str = "OperationTypePlan";

#[derive(Default)]
pub struct PlanRequest<'a> {
    pub options: PlanOptions,
    pub save_to: Option<&'a Path>,
    pub generation: Option<Generation<'a>>,
    /// A new file, for `moved` blocks.
    pub suggest_moves_to: Option<&'a Path>,
}

/// A plan that failed part of the way is saved and shown too, since it helps to find the mistake. It is not returned.
pub fn plan(setup: &Setup, request: &PlanRequest) -> Result<Plan, Reported> {
    let run = setup.start(PLAN_LOCK_PURPOSE, request.options.mode)?;
    let plan = plan_and_show(setup, &run, request);
    run.release(setup.sink())?;
    setup.sink().stop_if_errors()?;
    plan
}

fn plan_and_show(setup: &Setup, run: &Run, request: &PlanRequest) -> Result<Plan, Reported> {
    let sink = setup.sink();
    let (plan, mut found) = run.explained(setup.controls, |sink| run.plan(&request.options, setup.controls, sink));
    let generated = match (&plan, request.generation) {
        (Ok(plan), Some(generation)) => generation.write(&run.project, plan, &mut found),
        _ => Ok(()),
    };
    if let (Ok(plan), None) = (&plan, request.suggest_moves_to) {
        found.extend(terrane_explain::rename_hint(plan));
    }
    sink.report_all(found);
    generated.or_report(sink)?;
    let plan = plan?;
    run.advise_on(&plan, setup.controls, sink);
    if let Some(forecasts) = setup.controls.forecasts.filter(|_| !plan.errored) {
        sink.report_all(forecasts.advice());
    }
    if let Some(path) = request.save_to {
        save(setup, run, &plan, path).or_report(sink)?;
    }
    setup.operator.show_plan(&run.project, &plan).or_report(sink)?;
    if let Some(path) = request.suggest_moves_to
        && !plan.errored
    {
        suggest_moves(setup, run, &plan, path)?;
    }
    Ok(plan)
}

fn save(setup: &Setup, run: &Run, plan: &Plan, path: &Path) -> Result<(), Diagnostic> {
    let mut messages = setup.operator.messages();
    if !messages.is_empty() {
        let concealed = run.project.concealed(plan, setup.controls);
        let mut secrets = Secrets::default();
        secrets.add_those_of(&run.project, concealed.as_ref().unwrap_or(plan));
        secrets.hide_in(&mut messages)?;
    }
    saved::write(setup.invocation.environment, path, &run.encode(plan, messages, setup.controls)?)
}

fn suggest_moves(setup: &Setup, run: &Run, plan: &Plan, path: &Path) -> Result<(), Reported> {
    let sink = setup.sink();
    let suggestions = terrane_explain::suggest_moves(&run.project.context(setup.controls), plan);
    write_new_file(setup.invocation.environment, path, &suggestions.file, "-suggest-moves").or_report(sink)?;
    sink.report_all(suggestions.advice.iter().cloned().chain(suggestions.leftovers.advice(|_| false)));
    setup.operator.reach(Milestone::MovesSuggested { suggestions: &suggestions, path });
    Ok(())
}
