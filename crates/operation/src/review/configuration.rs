//! Whether a configuration is valid, and what it is made of.

use std::collections::BTreeMap;
use std::path::Path;

use terrane_config::Config;
use terrane_diagnostic::{OrReport, Reported};
use terrane_engine::Context;
use terrane_install::InstalledModules;
use terrane_model::DependencyGraph;
use terrane_model::State;
use terrane_model::schema::Schemas;
use terrane_store::{StateFiles, check_backend_name};

use crate::loading::{Controls, Folder, Invocation, ModuleSupply, Project, Root, Sources, Storage, test_files};
use crate::run::Run;

/// Everything that can require a provider.
pub struct Requirements {
    pub sources: Sources,
    pub state: State,
}

/// Checks the root module in `path`. With a `test_folder`, it also checks the test files and the modules that they run.
pub fn validate(
    invocation: &Invocation,
    path: &Path,
    test_folder: Option<&Path>,
    controls: Controls<'_>,
) -> Result<(), Reported> {
    validate_root(invocation, Root::load_from(invocation, path)?, test_folder, controls)
}

/// The same with the module's query files.
pub fn validate_with_queries(
    invocation: &Invocation,
    path: &Path,
    test_folder: Option<&Path>,
    controls: Controls<'_>,
) -> Result<(), Reported> {
    validate_root(invocation, Root::load_with_queries(invocation, path)?, test_folder, controls)
}

fn validate_root(
    invocation: &Invocation,
    root: Root,
    test_folder: Option<&Path>,
    controls: Controls<'_>,
) -> Result<(), Reported> {
    let sink = invocation.sink;
    let paths = match test_folder {
        Some(folder) => test_files(invocation, folder)?,
        None => Vec::new(),
    };
    let (project, suite) = Project::load_with_tests(invocation, root, &paths)?;
    project.warm_up();
    terrane_engine::validate(&project.context(controls), sink);
    if let Some(backend) = &project.config.root().backend
        && let Err(error) = check_backend_name(&backend.kind.value)
    {
        sink.report(error.at(&backend.kind.span));
    }
    suite.check(&project.config, sink);
    // Many runs may name one module.
    let helpers: BTreeMap<_, _> = suite.helpers().map(|helper| (&helper.root().folder, helper)).collect();
    for config in helpers.into_values() {
        terrane_engine::validate(&Context { config, ..project.context(controls) }, sink);
    }
    sink.stop_if_errors()
}

pub fn dependency_graph(invocation: &Invocation, controls: Controls<'_>) -> Result<DependencyGraph, Reported> {
    let project = Project::load_without_state(invocation, Root::load(invocation)?)?;
    project.dependency_graph(controls, invocation.sink)
}

pub fn installed_modules(invocation: &Invocation) -> Result<(Config, InstalledModules), Reported> {
    let folder = Folder::open(invocation);
    let root = Root::load(invocation)?;
    let sources = Sources::load(&root, &folder, &[], ModuleSupply::Installed, invocation.sink)?;
    let installed = folder.install.installed_modules().or_report(invocation.sink)?;
    Ok((sources.config, installed))
}

pub fn provider_requirements(invocation: &Invocation, test_folder: &Path) -> Result<Requirements, Reported> {
    let sink = invocation.sink;
    let folder = Folder::open(invocation);
    let root = Root::load(invocation)?;
    root.require_files(invocation.environment).or_report(sink)?;
    let storage = Storage::of(&root, folder, sink)?;
    let paths = test_files(invocation, test_folder)?;
    let sources = Sources::load(&root, &storage.folder, &paths, ModuleSupply::Installed, sink)?;
    let state = storage.read(&StateFiles::default(), sink)?.unwrap_or_default();
    Ok(Requirements { sources, state })
}

/// The schemas of the providers that the configuration and the state use.
pub fn provider_schemas(invocation: &Invocation) -> Result<Schemas, Reported> {
    let run = Run::load_to_look(invocation)?;
    run.project.schemas().or_report(invocation.sink)
}
