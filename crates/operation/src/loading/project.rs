//! A whole configuration with its providers: what the engine works on.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use terrane_config::{Config, Inputs, Suite};
use terrane_diagnostic::{Errors, OrReport, Reported, Sink};
use terrane_engine::{Accounts, Context, Parallelism, Policy, Profile};
use terrane_model::schema::Schemas;
use terrane_model::{DependencyGraph, Observer, Plan, State, Unobserved};
use terrane_provider::{Cancellation, Providers};
use terrane_store::{Encryption, RescueError};

use super::folder::Folder;
use super::invocation::Invocation;
use super::providers::{Installed, unknown_to_init};
use super::root::Root;
use super::sources::{ModuleSupply, Sources};
use super::storage;
use super::upstreams::Forecasts;

pub struct Project {
    pub folder: Folder,
    pub config: Config,
    pub inputs: Inputs,
    pub workspace: String,
    pub(crate) installed: Installed,
}

/// How the engine is to go about its work.
#[derive(Clone, Copy)]
pub struct Controls<'a> {
    pub parallelism: &'a Parallelism,
    pub observer: &'a dyn Observer,
    pub cancellation: &'a Cancellation,
    pub profile: Option<&'a Profile>,
    /// What other roots will output, for a plan that is to be made against that.
    pub forecasts: Option<&'a dyn Forecasts>,
    /// The pacing that this run shares with others.
    pub accounts: Option<&'a Accounts>,
}

impl<'a> Controls<'a> {
    /// For a run on its own, which shows no progress.
    pub fn new(parallelism: &'a Parallelism, cancellation: &'a Cancellation) -> Controls<'a> {
        Controls { parallelism, observer: &Unobserved, cancellation, profile: None, forecasts: None, accounts: None }
    }
}

/// Why the state of a test was not saved.
#[derive(Debug, thiserror::Error)]
pub enum KeepError {
    #[error("its encryption cannot be set up: {summary}")]
    Encryption { summary: String },
    #[error(transparent)]
    Write(#[from] RescueError),
}

impl Project {
    /// For work that does not touch the backend.
    pub(crate) fn load_without_state(invocation: &Invocation, root: Root) -> Result<Project, Reported> {
        Project::load(root, Folder::open(invocation), &Encryption::default(), invocation.sink)
    }

    /// The same with test files, and with the providers of the modules that they run.
    pub(crate) fn load_with_tests(
        invocation: &Invocation,
        root: Root,
        test_files: &[PathBuf],
    ) -> Result<(Project, Suite), Reported> {
        let sink = invocation.sink;
        let folder = Folder::open(invocation);
        let Sources { config, suite } = Sources::load(&root, &folder, test_files, ModuleSupply::Installed, sink)?;
        let mut project = Project::new(config, root.inputs, folder, &Encryption::default(), sink)?;
        for helper in suite.helpers() {
            project.installed.provide_for(Some(helper), &State::default()).or_report(sink)?;
        }
        Ok((project, suite))
    }

    /// `encryption` is for reading other configurations' states. No provider is started yet.
    pub(crate) fn load(root: Root, folder: Folder, encryption: &Encryption, sink: &Sink) -> Result<Project, Reported> {
        let workspace = folder.data.workspace().or_report(sink)?;
        let mut finder = folder.install.installed_modules().or_report(sink)?;
        let config = Config::load(root.module, folder.static_values(&root.inputs, &workspace), &mut finder, sink);
        sink.stop_if_errors()?;
        Project::new(config, root.inputs, folder, encryption, sink)
    }

    pub(crate) fn new(
        config: Config,
        inputs: Inputs,
        folder: Folder,
        encryption: &Encryption,
        sink: &Sink,
    ) -> Result<Project, Reported> {
        let workspace = folder.data.workspace().or_report(sink)?;
        log::info!("loaded {} modules", config.nodes().count());
        sink.report_all(folder.install.dev_override_warning());
        let mut installed = Installed::new(&folder, encryption);
        if let Err(errors) = installed.provide_for(Some(&config), &State::default()) {
            sink.report_all(unknown_to_init(&config));
            return Err(sink.fail(errors));
        }
        Ok(Project { folder, config, inputs, workspace, installed })
    }

    /// Adds the providers that only the state needs.
    pub(crate) fn provide_for(&mut self, state: &State) -> Result<(), Errors> {
        self.installed.provide_for(Some(&self.config), state)
    }

    /// Saves the state of a test whose objects are left, encrypted as the root module's state would be.
    pub fn keep_test_state(&self, state: &State) -> Result<PathBuf, KeepError> {
        let values = self.folder.static_values(&self.inputs, &self.workspace);
        let (encryption, found) = Sink::collect(|sink| storage::encryption(self.config.root(), values, sink));
        let Ok(encryption) = encryption else {
            let cause = found.iter().find(|diagnostic| diagnostic.is_error());
            return Err(KeepError::Encryption {
                summary: cause.map(|error| error.summary.clone()).unwrap_or_default(),
            });
        };
        Ok(terrane_store::keep_test_state(&self.folder.environment, state, &encryption.state)?)
    }

    /// Starts, in the background, the providers that some block uses.
    pub fn warm_up(&self) {
        let resources = self.config.nodes().flat_map(|node| node.module.resources.values());
        for source in resources.map(|resource| &resource.provider.source).collect::<BTreeSet<_>>() {
            self.providers().warm_up(source);
        }
    }

    /// The executable of each plugin, with the number of blocks that configure it. Each block gets a process.
    pub fn plugins(&self) -> Vec<(&Path, usize)> {
        let mut plugins = Vec::new();
        for source in self.providers().sources() {
            let Some(executable) = self.installed.executable(source) else { continue };
            let mut blocks = 0;
            for module in self.config.nodes().map(|node| &node.module) {
                blocks +=
                    module.providers.keys().filter(|name| module.provider_source(&name.local_name) == *source).count();
            }
            plugins.push((executable, blocks.max(1)));
        }
        plugins
    }

    /// The plan to show in place of one that reads other roots' sensitive outputs. What it takes from those is marked.
    pub fn concealed(&self, plan: &Plan, controls: Controls<'_>) -> Option<Plan> {
        if !plan.reads_secrets() {
            return None;
        }
        let marked = terrane_explain::with_upstream_secrets_marked(&self.context(controls), plan.clone());
        Some(marked.with_outputs_as_secret_as_inputs())
    }

    pub fn providers(&self) -> &Providers {
        &self.installed.providers
    }

    pub fn schemas(&self) -> Result<Schemas, Errors> {
        self.providers().schemas()
    }

    /// Each resource with those that it depends on.
    pub fn dependency_graph(&self, controls: Controls<'_>, sink: &Sink) -> Result<DependencyGraph, Reported> {
        terrane_engine::dependency_graph(&self.context(controls), sink)
    }

    pub fn context<'a>(&'a self, controls: Controls<'a>) -> Context<'a> {
        Context {
            config: &self.config,
            providers: self.providers(),
            provisioners: &*self.installed.provisioners,
            workspace: &self.workspace,
            environment: &self.folder.environment,
            parallelism: controls.parallelism,
            observer: controls.observer,
            cancellation: controls.cancellation,
            profile: controls.profile,
            policy: Policy::default(),
            upstreams: None,
            accounts: controls.accounts,
        }
    }
}

impl AsRef<Project> for Project {
    fn as_ref(&self) -> &Project {
        self
    }
}
