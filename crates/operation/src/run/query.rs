//! `query`: lists the objects that exist, whether or not the state has them.

use std::path::Path;

use terrane_diagnostic::{Diagnostic, Reported};
use terrane_engine::Generate;
use terrane_model::Listing;

use super::locked::stop_if_cancelled;
use super::setup::Setup;
use crate::loading::Root;

/// Gives the results of the lists that have succeeded, though the sink may have the errors of others. It stores
/// nothing, and so needs no lock.
pub fn query(setup: &Setup, generate: Generate) -> Result<Vec<Listing>, Reported> {
    let sink = setup.sink();
    let root = Root::load_with_queries(&setup.invocation, Path::new(Root::HERE))?;
    if let Err(error) = root.require_files(setup.invocation.environment) {
        return Err(sink.fail(needs_a_module(error)));
    }
    let run = setup.start_with(root, "query")?;
    let context = run.project.context(setup.controls);
    let listings = terrane_engine::query(&context, &run.state, &run.project.inputs, generate, sink);
    stop_if_cancelled(setup.controls, sink)?;
    Ok(listings)
}

fn needs_a_module(error: Diagnostic) -> Diagnostic {
    error.hint("A query file goes beside a root module, which need only have required_providers.")
}
