//! `plan`: makes a plan, shows it, and writes the files that were asked for.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use terrane_diagnostic::{Diagnostic, OrReport, Reported};
use terrane_environment::Environment;
use terrane_model::{Plan, PlanOptions};

use super::locked::Run;
use super::operator::Milestone;
use super::setup::Setup;
use crate::saved;

pub(super) const LOCK_PURPOSE: &str = "OperationTypePlan";

#[derive(Default)]
pub struct PlanRequest<'a> {
    pub options: PlanOptions,
    pub save_to: Option<&'a Path>,
    /// A new file, for `moved` blocks.
    pub suggest_moves_to: Option<&'a Path>,
}

/// A plan that failed part of the way is saved and shown too, since it helps to find the mistake. It is not returned.
pub fn plan(setup: &Setup, request: &PlanRequest) -> Result<Plan, Reported> {
    let run = setup.start(LOCK_PURPOSE, request.options.mode)?;
    let plan = plan_and_show(setup, &run, request);
    run.release(setup.sink())?;
    setup.sink().stop_if_errors()?;
    plan
}

fn plan_and_show(setup: &Setup, run: &Run, request: &PlanRequest) -> Result<Plan, Reported> {
    let sink = setup.sink();
    let plan = run.plan_explained(&request.options, setup.controls, sink)?;
    if let Some(path) = request.save_to {
        saved::save(&plan, &run.project, &run.storage, &run.state, path).or_report(sink)?;
    }
    run.advise_on(&plan, setup.controls, sink);
    setup.operator.show_plan(&run.project, &plan).or_report(sink)?;
    if let Some(path) = request.suggest_moves_to
        && !plan.errored
    {
        suggest_moves(setup, run, &plan, path)?;
    }
    Ok(plan)
}

fn suggest_moves(setup: &Setup, run: &Run, plan: &Plan, path: &Path) -> Result<(), Reported> {
    let sink = setup.sink();
    let suggestions = terrane_explain::suggest_moves(&run.project.context(setup.controls), plan);
    write_generated(setup.invocation.environment, path, &suggestions.file, "-suggest-moves").or_report(sink)?;
    sink.report_all(suggestions.ambiguities.iter().cloned());
    setup.operator.reach(Milestone::MovesSuggested { suggestions: &suggestions, path });
    Ok(())
}

/// Writes generated configuration, if there is any, and never over a file. `flag` is the one that named the path.
pub fn write_generated(environment: &Environment, path: &Path, text: &str, flag: &str) -> Result<(), Diagnostic> {
    if text.is_empty() {
        return Ok(());
    }
    let write = || File::create_new(environment.locate(path))?.write_all(text.as_bytes());
    write().map_err(|error| {
        Diagnostic::error(format!("Cannot write {}", path.display()))
            .detail(format!("{error}."))
            .hint(format!("Give {flag} a new file in a directory that exists."))
    })
}
