//! A root module's folder, with what `init` left there and the settings of the user who works in it.

use std::path::PathBuf;

use terrane_config::{Inputs, StaticValues};
use terrane_diagnostic::Diagnostic;
use terrane_environment::Environment;
use terrane_install::{CliConfig, InstalledModules, Package};
use terrane_model::ProviderSource;
use terrane_plugin::{PluginFactory, SchemaCatalog};
use terrane_store::DataFolder;

use super::invocation::Invocation;
use super::root::Root;
use super::storage::declared_backend;

#[derive(Clone)]
pub struct Folder {
    pub environment: Environment,
    pub install: terrane_install::Project,
    pub data: DataFolder,
    catalog: SchemaCatalog,
}

impl Folder {
    /// Mistakes in the user's settings are reported, and stop the next step.
    pub fn open(invocation: &Invocation) -> Folder {
        let environment = invocation.environment;
        let data_path = data_path(environment);
        let install = terrane_install::Project::open(environment, &data_path, invocation.sink);
        Folder {
            environment: environment.clone(),
            data: DataFolder::new(environment, data_path).with_hosts(&install.cli.hosts),
            install,
            catalog: invocation.catalog.clone(),
        }
    }

    /// It reads neither the user's settings nor the configuration.
    pub fn selected_workspace(environment: &Environment) -> Result<String, Diagnostic> {
        DataFolder::new(environment, data_path(environment)).workspace()
    }

    /// The workspace that `TF_WORKSPACE` selects, whatever the data folder says.
    pub fn workspace_override(environment: &Environment) -> Option<String> {
        DataFolder::new(environment, data_path(environment)).workspace_override()
    }

    /// What `init` has left, without the user's settings.
    pub fn left_by_init(environment: &Environment) -> (DataFolder, Option<InstalledModules>) {
        let data_path = data_path(environment);
        let install = terrane_install::Project::new(environment, CliConfig::default(), &data_path);
        (DataFolder::new(environment, data_path), install.installed_modules().ok())
    }

    /// Lets `localterraform.com` in a source address stand for the backend's host. A block that cannot be evaluated
    /// is reported by whatever sets up the backend.
    pub(crate) fn learn_backend_host(&mut self, root: &Root) {
        let workspace = self.data.workspace().unwrap_or_default();
        if let Ok(Some(declared)) = declared_backend(root, self, &workspace) {
            self.install.cli.hosts.backend_host = declared.service_host(&self.environment);
        }
    }

    /// What a backend, an encryption key or a module source may depend on.
    pub(crate) fn static_values<'a>(&'a self, inputs: &'a Inputs, workspace: &'a str) -> StaticValues<'a> {
        StaticValues { inputs, workspace, environment: &self.environment }
    }

    pub(crate) fn history_path(&self) -> PathBuf {
        self.environment.locate(data_path(&self.environment)).join("history")
    }

    pub(crate) fn plugin(&self, source: &ProviderSource, package: &Package) -> PluginFactory {
        let plugin = PluginFactory::new(&self.environment, source, package.executable.clone());
        plugin.cached(&self.catalog, self.install.cache_dir(), &package.hash)
    }
}

fn data_path(environment: &Environment) -> PathBuf {
    environment.setting("TF_DATA_DIR").unwrap_or_else(|| ".terraform".into()).into()
}
