//! `why`: the causes of something in a new plan or a saved one.

use std::path::Path;

use terrane_diagnostic::{OrReport, Reported};
use terrane_explain::{Cause, Question};
use terrane_model::PlanOptions;

use super::setup::Setup;
use crate::loading::Folder;
use crate::saved::SavedPlan;

/// A plan that failed is explained too, as `prevent_destroy` may be what raised the question. So the sink may have
/// had errors even if there is an answer.
pub fn why(setup: &Setup, options: &PlanOptions, question: &Question) -> Result<Vec<Cause>, Reported> {
    let sink = setup.sink();
    let run = setup.start_without_lock(options.mode)?;
    let plan = run.plan_explained(options, setup.controls, sink)?;
    let causes = terrane_explain::why(&run.project.context(setup.controls), &plan, question);
    if causes.is_err() && plan.errored {
        // The plan's own errors say why there is no answer.
        sink.stop_if_errors()?;
    }
    causes.or_report(sink)
}

pub fn why_saved(setup: &Setup, path: &Path, question: &Question) -> Result<Vec<Cause>, Reported> {
    let folder = Folder::open(&setup.invocation);
    let saved = SavedPlan::read(&setup.invocation, &folder, path)?;
    let (project, plan) = saved.restore_to_show(folder, setup.sink())?;
    terrane_explain::why(&project.context(setup.controls), &plan, question).or_report(setup.sink())
}
