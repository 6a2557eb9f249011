//! `import`: puts one existing object in the state, and changes nothing else.

use std::path::Path;

use terrane_diagnostic::{OrReport, Reported};
use terrane_model::InstanceAddress;
use terrane_model::history::{Step, StepAction};

use super::locked::Run;
use super::setup::Setup;
use crate::history::Edit;

/// `configuration` is the folder of the root module.
pub fn import(setup: &Setup, configuration: &Path, address: &InstanceAddress, id: &str) -> Result<(), Reported> {
    let root = setup.root(configuration)?;
    root.require_files(setup.invocation.environment).or_report(setup.sink())?;
    let run = setup.start_with(root, "OperationTypeImport")?;
    let imported = adopt(setup, &run, address, id);
    run.release(setup.sink())?;
    imported
}

fn adopt(setup: &Setup, run: &Run, address: &InstanceAddress, id: &str) -> Result<(), Reported> {
    run.store(setup.sink())?.check_remote_version(setup.invocation.ignores_remote_version, setup.sink())?;
    let context = run.project.context(setup.controls);
    let state = terrane_engine::import(&context, &run.state, &run.project.inputs, address, id, setup.sink())?;
    run.write(&state, Edit::new("import", [Step::done(StepAction::Import, address.clone())]), setup.sink())
}
