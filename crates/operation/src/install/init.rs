//! `init`: modules first, then the backend, then the providers that the modules and the state need.

use std::path::{Path, PathBuf};

use terrane_diagnostic::{OrReport, Reported, Sink};
use terrane_install::{Choice, InstallOptions, Installation, Need, Reporter};
use terrane_model::State;
use terrane_provider::ProviderFactory;
use terrane_store::{BackendChange, InitOptions, LockTerms, Questions, StateFiles};

use crate::loading::{Folder, Invocation, ModuleSupply, Root, Sources, Storage, declared_backend, test_files};

#[derive(Clone)]
pub struct InitRequest<'a> {
    /// A module to copy into the folder first.
    pub from_module: Option<&'a str>,
    pub test_folder: &'a Path,
    /// If not, the modules that are there are used.
    pub installs_modules: bool,
    /// `None` leaves the backend as it is, set up or not.
    pub backend: Option<BackendRequest<'a>>,
    pub options: InstallOptions,
    pub report: Reporter<'a>,
}

#[derive(Clone)]
pub struct BackendRequest<'a> {
    /// Each `-backend-config`.
    pub settings: &'a [String],
    pub change: BackendChange,
    /// `None` for no lock.
    pub lock: Option<LockTerms>,
    /// `-ignore-remote-version`
    pub ignores_remote_version: bool,
}

/// How `init` shows its progress. It asks what the store asks.
pub trait InitOperator: Questions {
    fn announce(&self, step: InitStep<'_>);

    /// The sink has had all that one stage had to say, and the next is about to begin.
    fn stage_ended(&self);
}

#[derive(Clone, Copy)]
pub enum InitStep<'a> {
    CopyingConfiguration,
    InstallingModules,
    UpgradingModules,
    SettingUpBackend,
    /// The same, for a `cloud` block.
    SettingUpCloud,
    /// The state is now in a backend of this type.
    BackendConfigured(&'a str),
    /// The state is now in local files.
    BackendUnset,
    InstallingProviders,
}

pub enum Initialised {
    /// There was no configuration, so nothing was done.
    EmptyFolder,
    Ready(Installation),
}

pub fn init(
    invocation: &Invocation,
    request: &InitRequest,
    operator: &dyn InitOperator,
) -> Result<Initialised, Reported> {
    let mut init = Init { request, operator, folder: Folder::open(invocation), sink: invocation.sink };
    init.copy_module()?;
    let root = Root::load(invocation)?;
    init.folder.learn_backend_host(&root);
    let tests = test_files(invocation, request.test_folder)?;
    init.end_stage()?;
    if root.module.sources.is_empty() && tests.is_empty() {
        return Ok(Initialised::EmptyFolder);
    }

    let sources = init.install_modules(&root, &tests)?;
    init.end_stage()?;

    let state = match &request.backend {
        Some(backend) => init.set_up_backend(&root, backend)?,
        None => init.state_if_in_reach(&root),
    };
    init.end_stage()?;

    let needs = sources.needs(invocation.environment, state.unwrap_or_default()).or_report(init.sink)?;
    let installation = init.install_providers(&needs)?;
    init.end_stage()?;
    init.cache_schemas(&needs);
    Ok(Initialised::Ready(installation))
}

struct Init<'a> {
    request: &'a InitRequest<'a>,
    operator: &'a dyn InitOperator,
    folder: Folder,
    sink: &'a Sink,
}

impl Init<'_> {
    fn end_stage(&self) -> Result<(), Reported> {
        self.sink.stop_if_errors()?;
        self.operator.stage_ended();
        Ok(())
    }

    fn copy_module(&self) -> Result<(), Reported> {
        let Some(source) = self.request.from_module else { return Ok(()) };
        self.operator.announce(InitStep::CopyingConfiguration);
        self.folder.install.copy_module(source, self.request.report).or_report(self.sink)
    }

    fn install_modules(&self, root: &Root, tests: &[PathBuf]) -> Result<Sources, Reported> {
        if !self.request.installs_modules {
            return Sources::load(root, &self.folder, tests, ModuleSupply::Installed, self.sink);
        }
        let upgrade = self.request.options.upgrade;
        if !root.module.calls.is_empty() {
            self.operator.announce(if upgrade { InitStep::UpgradingModules } else { InitStep::InstallingModules });
        }
        let supply = ModuleSupply::Install { upgrade, report: self.request.report };
        Sources::load(root, &self.folder, tests, supply, self.sink)
    }

    /// Gives the state, whose providers must be installed too.
    fn set_up_backend(&self, root: &Root, request: &BackendRequest) -> Result<Option<State>, Reported> {
        let sink = self.sink;
        let is_cloud = root.module.cloud.is_some();
        self.operator.announce(if is_cloud { InitStep::SettingUpCloud } else { InitStep::SettingUpBackend });
        let local = Storage::of_files(root, self.folder.clone(), sink)?;
        let declared = declared_backend(root, &local.folder, &local.workspace).or_report(sink)?;
        let options = InitOptions {
            settings: request.settings,
            change: request.change,
            lock: request.lock.clone(),
            cipher: &local.encryption.state,
            ignores_remote_version: request.ignores_remote_version,
        };
        let data = &self.folder.data;
        let initialised = data.initialise(declared.as_ref(), &options, self.operator, sink)?;
        if initialised.is_new && !is_cloud {
            self.operator.announce(match &root.module.backend {
                Some(block) => InitStep::BackendConfigured(&block.kind.value),
                None => InitStep::BackendUnset,
            });
        }
        let workspace = data.workspace().or_report(sink)?;
        initialised.backend.open(&workspace, &StateFiles::default()).or_report(sink)?.read_for_outputs(sink)
    }

    /// `-backend=false` is how CI validates without credentials or keys, so a state that is out of reach is no error.
    /// An encrypted one is left alone, as in OpenTofu, so that no key service is asked.
    fn state_if_in_reach(&self, root: &Root) -> Option<State> {
        let quiet = &Sink::ignoring();
        let storage = Storage::of(root, self.folder.clone(), quiet).ok()?;
        if storage.encryption.state.is_configured() {
            return None;
        }
        storage.read(&StateFiles::default(), quiet).ok()?
    }

    fn install_providers(&self, needs: &[Need]) -> Result<Installation, Reported> {
        let install = &self.folder.install;
        self.operator.announce(InitStep::InstallingProviders);
        self.sink.report_all(install.dev_override_warning());
        install.install_providers(needs, &self.request.options, self.request.report, self.sink)
    }

    /// Asks each installed provider for its schemas, unless they are cached, so that the first plan need not.
    ///
    /// This only saves time. A provider that cannot start is reported by the command that needs it.
    fn cache_schemas(&self, needs: &[Need]) {
        let folder = &self.folder;
        let choices = folder.install.choose_providers(needs).unwrap_or_default();
        std::thread::scope(|scope| {
            for (source, choice) in &choices {
                if let Choice::Installed(package) = choice {
                    scope.spawn(|| drop(folder.plugin(source, package).schema()));
                }
            }
        });
    }
}
