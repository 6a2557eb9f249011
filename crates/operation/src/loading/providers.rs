//! What serves each provider: a plugin that `init` installed, one that is already running, or a built-in one.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use terrane_builtin::StateReader;
use terrane_config::Config;
use terrane_diagnostic::{Diagnostic, Errors};
use terrane_install::{Choice, Need, StandIn};
use terrane_model::{ProviderSource, State};
use terrane_plugin::PluginFactory;
use terrane_provider::{ProviderFactory, Providers, Provisioners};
use terrane_provision::InstalledProvisioners;
use terrane_store::{Cipher, DataFolder, Encryption};
use terrane_value::Value;

use super::folder::Folder;
use super::needs::needs;

/// The providers and provisioners of a project.
pub struct Installed {
    pub providers: Providers,
    pub provisioners: Arc<dyn Provisioners>,
    folder: Folder,
    pub(super) other_states: Arc<OtherStates>,
    chosen: BTreeMap<ProviderSource, (StandIn, Choice)>,
}

impl Installed {
    /// Holds no provider yet. `encryption` is for reading other configurations' states.
    pub fn new(folder: &Folder, encryption: &Encryption) -> Installed {
        Installed {
            providers: Providers::default(),
            provisioners: Arc::new(InstalledProvisioners::new(
                &folder.environment,
                &folder.install.data_dir,
                &folder.install.plugin_dirs(),
                &terrane_install::Platform::current().to_string(),
            )),
            folder: folder.clone(),
            other_states: Arc::new(OtherStates {
                folder: folder.data.clone(),
                cipher: encryption.remote_state.clone(),
            }),
            chosen: BTreeMap::new(),
        }
    }

    /// Adds what is missing, and leaves alone the providers that may have been started.
    pub fn provide_for(&mut self, config: Option<&Config>, state: &State) -> Result<(), Errors> {
        let mut needs = needs(&self.folder.environment, config, state)?;
        needs.retain(|need| !self.serves(need));
        if needs.is_empty() {
            return Ok(());
        }
        let mut choices = self.folder.install.choose_providers(&needs)?;
        for Need { source, stand_in, .. } in needs {
            let choice = choices.remove(&source).ok_or_else(|| unavailable(&source))?;
            log::debug!("provider {source}: {choice:?}");
            self.providers.insert(source.clone(), self.factory(&source, &choice)?);
            self.chosen.insert(source, (stand_in, choice));
        }
        Ok(())
    }

    fn serves(&self, need: &Need) -> bool {
        self.chosen.get(&need.source).is_some_and(|(stand_in, _)| *stand_in == need.stand_in)
    }

    /// What a saved plan records of each provider, so that the same code applies it.
    pub(crate) fn fingerprints(&self) -> BTreeMap<String, String> {
        let fingerprint = |choice: &Choice| match choice {
            Choice::Installed(package) => format!("{} {}", package.version, package.hash),
            Choice::BuiltIn => "built in".into(),
            Choice::Reattached | Choice::DevOverride(_) => "under development".into(),
        };
        self.chosen.iter().map(|(source, (_, choice))| (source.to_string(), fingerprint(choice))).collect()
    }

    /// The executable of a provider that runs as a process which this run launches.
    pub(crate) fn executable(&self, source: &ProviderSource) -> Option<&Path> {
        match &self.chosen.get(source)?.1 {
            Choice::Installed(package) => Some(&package.executable),
            Choice::DevOverride(executable) => Some(executable),
            Choice::BuiltIn | Choice::Reattached => None,
        }
    }

    fn factory(&self, source: &ProviderSource, choice: &Choice) -> Result<Arc<dyn ProviderFactory>, Diagnostic> {
        let environment = &self.folder.environment;
        let plugin = match choice {
            Choice::BuiltIn => {
                let built_in = terrane_builtin::factory(environment, source, self.other_states.clone());
                return built_in.ok_or_else(|| unavailable(source));
            }
            Choice::Reattached => {
                PluginFactory::reattached(environment)?.remove(source).ok_or_else(|| unavailable(source))?
            }
            Choice::DevOverride(executable) => PluginFactory::new(environment, source, executable.clone()),
            Choice::Installed(package) => self.folder.plugin(source, package),
        };
        Ok(Arc::new(plugin))
    }
}

/// What `terraform_remote_state` reads.
pub(super) struct OtherStates {
    folder: DataFolder,
    cipher: Cipher,
}

impl StateReader for OtherStates {
    fn check(&self, backend: &str, config: &Value) -> Result<(), Diagnostic> {
        terrane_store::BackendConfig::from_value(backend, config).map(drop)
    }

    fn read(&self, backend: &str, config: &Value, workspace: &str) -> Result<Option<State>, Diagnostic> {
        terrane_store::read_remote_state(backend, config, workspace, &self.folder, &self.cipher)
    }
}

/// Explains why `init` would not help with some of the providers that are missing.
pub(super) fn unknown_to_init(config: &Config) -> Vec<Diagnostic> {
    let mut found = Vec::new();
    for (source, place) in config.providers_only_in_queries() {
        found.push(
            Diagnostic::advice(format!("Only a query file names the provider {}", source.short()))
                .at(place)
                .detail("`init` does not read query files, so it does not install this provider.")
                .hint("Add it to required_providers in a .tf file, and run `terrane init`."),
        );
    }
    found
}

fn unavailable(source: &ProviderSource) -> Diagnostic {
    Diagnostic::error(format!("Provider {source} is not available")).hint("Run `terrane init`.")
}
