use std::path::{Path, PathBuf};

use terrane_config::{Config, Inputs, Suite};
use terrane_diagnostic::Diagnostics;
use terrane_engine::{Context, Profile};
use terrane_model::{Observer, State};
use terrane_provider::Cancellation;
use terrane_store::Encryption;

use crate::{Folder, Installed, Root, storage, unless_failed};

/// A whole configuration with its providers: what the engine works on.
pub struct Project {
    pub folder: Folder,
    pub config: Config,
    pub inputs: Inputs,
    pub workspace: String,
    pub installed: Installed,
}

/// How the engine is to go about its work.
#[derive(Clone, Copy)]
pub struct Controls<'a> {
    pub parallelism: usize,
    pub observer: &'a dyn Observer,
    pub cancellation: &'a Cancellation,
    pub profile: Option<&'a Profile>,
}

impl Project {
    /// `encryption` is for reading other configurations' states. No provider is started yet.
    pub fn load(root: Root, folder: Folder, encryption: &Encryption, diagnostics: &mut Diagnostics) -> Option<Project> {
        let (Root { module, inputs }, workspace) = (root, diagnostics.ok(folder.data.workspace())?);
        let mut finder = diagnostics.ok(folder.install.installed_modules())?;
        let config = Config::load(module, folder.static_values(&inputs, &workspace), &mut finder, diagnostics);
        Project::new(unless_failed(config, diagnostics)?, inputs, folder, encryption, diagnostics)
    }

    pub(crate) fn new(
        config: Config,
        inputs: Inputs,
        folder: Folder,
        encryption: &Encryption,
        diagnostics: &mut Diagnostics,
    ) -> Option<Project> {
        let workspace = diagnostics.ok(folder.data.workspace())?;
        log::info!("loaded {} modules", config.nodes().count());
        diagnostics.extend(folder.install.dev_override_warning());
        let mut installed = Installed::new(&folder, encryption);
        diagnostics.ok(installed.provide_for(Some(&config), &State::default()))?;
        Some(Project { folder, config, inputs, workspace, installed })
    }

    /// Adds the providers that only the state needs.
    pub fn provide_for(&mut self, state: &State) -> Result<(), Diagnostics> {
        self.installed.provide_for(Some(&self.config), state)
    }

    /// Reads test files, and adds the providers of the modules that they run.
    pub fn load_tests(&mut self, paths: &[PathBuf], diagnostics: &mut Diagnostics) -> Option<Suite> {
        let mut finder = diagnostics.ok(self.folder.install.installed_modules())?;
        let suite =
            Suite::load(paths, self.folder.static_values(&self.inputs, &self.workspace), &mut finder, diagnostics);
        for helper in suite.helpers() {
            diagnostics.ok(self.installed.provide_for(Some(helper), &State::default()))?;
        }
        unless_failed(suite, diagnostics)
    }

    /// Saves the state of a test whose objects are left, encrypted as the root module's state would be.
    pub fn keep_test_state(&self, state: &State) -> Result<PathBuf, String> {
        let mut diagnostics = Diagnostics::new();
        let values = self.folder.static_values(&self.inputs, &self.workspace);
        let Some(encryption) = storage::encryption(self.config.root(), values, &mut diagnostics) else {
            let cause = diagnostics.iter().find(|it| it.is_error()).map(|error| error.summary.as_str());
            return Err(format!("its encryption cannot be set up: {}", cause.unwrap_or_default()));
        };
        terrane_store::keep_test_state(state, &encryption.state, Path::new(""))
    }

    pub fn context<'a>(&'a self, controls: Controls<'a>) -> Context<'a> {
        Context {
            config: &self.config,
            providers: &self.installed.providers,
            provisioners: &*self.installed.provisioners,
            workspace: &self.workspace,
            starting_folder: &self.folder.original_dir,
            parallelism: controls.parallelism,
            observer: controls.observer,
            cancellation: controls.cancellation,
            profile: controls.profile,
            overrides: None,
        }
    }
}
