//! `refresh`: stores the state that a plan would start from, without showing the plan.

use std::path::Path;

use terrane_diagnostic::{Diagnostic, Reported};
use terrane_model::{PlanOptions, State};

use super::locked::Run;
use super::setup::Setup;
use crate::history::Edit;
use crate::loading::Root;

pub fn refresh(setup: &Setup, options: &PlanOptions) -> Result<State, Reported> {
    let root = setup.root(Path::new(Root::HERE))?;
    let run = setup.start_with(root, "OperationTypeRefresh")?;
    if run.state.resources.is_empty() {
        let warning = Diagnostic::warning("Empty or non-existent state");
        setup.sink().report(warning.detail("The state tracks no objects, so there are none to refresh."));
    }
    let state = read_and_store(setup, &run, options);
    run.release(setup.sink())?;
    state
}

fn read_and_store(setup: &Setup, run: &Run, options: &PlanOptions) -> Result<State, Reported> {
    let sink = setup.sink();
    let state = run.refresh(options, setup.controls, sink)?;
    run.write(&state, Edit::new("refresh", []), sink)?;
    Ok(state)
}
