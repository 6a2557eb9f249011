//! The places where state is kept. Each has Terraform's arguments, layout and lock. All but `hcp` deal in bytes alone.

mod azurerm;
mod config;
mod error;
mod gcs;
mod hcp;
mod http;
mod local;
mod pg;
mod place;
mod s3;
pub(crate) mod service;
pub(crate) mod settings;
mod slot;
mod types;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use config::{BackendConfig, DeclaredBackend};
pub use place::StatePlace;
use sha2::{Digest, Sha256};
use terrane_diagnostic::{Diagnostic, OrReport, Reported, Sink};
use terrane_environment::Environment;
use terrane_model::State;
pub use types::check_backend_name;

pub(crate) use self::azurerm::AzureSettings;
pub(crate) use self::error::{BackendError, BackendErrorKind, FAILED_LOGIN};
pub(crate) use self::gcs::GcsSettings;
pub(crate) use self::hcp::Hcp;
pub(crate) use self::s3::S3Settings;
use self::slot::BackendStorage;
pub(crate) use self::slot::{Fetched, LockStatus, PieceStore, Slot, Version};
use self::types::{BackendType, Connect};
use crate::quiet::without_warnings;
use crate::workspace::{Backup, Persister};
use crate::{Cipher, DataFolder, LockTerms, Store};

pub const DEFAULT_WORKSPACE: &str = "default";

/// `-state`, `-state-out` and `-backup` as the user wrote them. Only the local backend obeys them.
#[derive(Clone, Debug, Default)]
pub struct StateFiles {
    pub state: Option<PathBuf>,
    pub state_out: Option<PathBuf>,
    /// "-" means no backup.
    pub backup: Option<PathBuf>,
}

/// A backend that is ready for use. It lists, makes and deletes workspaces, and opens the state of each.
pub struct Backend {
    kind: &'static str,
    storage: Box<dyn BackendStorage>,
    cipher: Cipher,
    /// The folder for the journals of states that are not files.
    journals: PathBuf,
    environment: Environment,
}

impl Backend {
    pub fn connect(config: &BackendConfig, folder: &DataFolder, cipher: &Cipher) -> Result<Backend, Diagnostic> {
        let backend_type = BackendType::named(&config.kind)?;
        Ok(Backend {
            kind: backend_type.name(),
            storage: backend_type.connect(&config.arguments, folder)?,
            cipher: cipher.clone(),
            journals: folder.journals(),
            environment: folder.environment.clone(),
        })
    }

    pub fn is_local(&self) -> bool {
        self.kind == local::LocalSettings::NAME
    }

    pub(crate) fn is_cloud(&self) -> bool {
        self.kind == hcp::CLOUD
    }

    pub fn open(&self, workspace: &str, files: &StateFiles) -> Result<Store, Diagnostic> {
        let slot = self.slot(workspace)?;
        if self.is_local() {
            return Ok(self.open_files(slot, files));
        }
        let store = Store::new(self.persister(slot, Backup::None), &self.environment);
        if files.state.is_none() && files.state_out.is_none() && files.backup.is_none() {
            return Ok(store);
        }
        let ignored = format!("The {} backend ignores -state, -state-out and -backup", self.kind);
        Ok(store.with_notice(Diagnostic::advice(ignored)))
    }

    /// `usual` is the workspace's own file, which the flags may replace.
    fn open_files(&self, usual: Arc<dyn Slot>, files: &StateFiles) -> Store {
        let input = match &files.state {
            Some(path) => local::slot(self.environment.locate(path)),
            None => usual,
        };
        let output = match &files.state_out {
            Some(path) => local::slot(self.environment.locate(path)),
            None => input.clone(),
        };
        let backup = match &files.backup {
            None => Backup::Beside(output.location().into()),
            Some(path) if path.as_os_str() == "-" => Backup::None,
            Some(path) => Backup::At(self.environment.locate(path)),
        };
        let is_one_file = input.identity() == output.identity();
        let store = Store::new(self.persister(output, backup), &self.environment);
        if is_one_file { store } else { store.reading_from(self.persister(input, Backup::None)) }
    }

    /// The standing one first, then by name.
    pub fn workspaces(&self) -> Result<Vec<String>, Diagnostic> {
        let mut names = Vec::from_iter(self.standing_workspace().map(str::to_owned));
        names.extend(self.named_workspaces()?.unwrap_or_default());
        Ok(names)
    }

    /// The workspace that is always there. That is the default one, except in HCP Terraform.
    pub(crate) fn standing_workspace(&self) -> Option<&str> {
        self.storage.standing_workspace()
    }

    pub(crate) fn as_hcp(&self) -> Option<&Hcp> {
        self.storage.as_hcp()
    }

    /// `None` for a backend that has only its standing one.
    pub(crate) fn named_workspaces(&self) -> Result<Option<Vec<String>>, Diagnostic> {
        let listed = self.storage.workspaces().map_err(|error| self.failure("list its workspaces", &error))?;
        let Some(mut names) = listed else { return Ok(None) };
        names.retain(|name| name != DEFAULT_WORKSPACE && !name.is_empty());
        names.sort();
        names.dedup();
        Ok(Some(names))
    }

    /// Makes a workspace exist. `lock` is `None` for no lock.
    pub fn create_workspace(
        &self,
        name: &str,
        state: Option<&State>,
        lock: Option<&LockTerms>,
        sink: &Sink,
    ) -> Result<(), Reported> {
        sink.report_all(self.provide_workspace(name).or_report(sink)?);
        if self.as_hcp().is_some() && state.is_none() {
            return Ok(());
        }
        let store = self.open(name, &StateFiles::default()).or_report(sink)?;
        if let Some(terms) = lock {
            store.lock("workspace-new", terms, &mut || true).or_report(sink)?;
        }
        without_warnings(|sink| self.fill_workspace(name, &store, state, sink)).or_report(sink)?;
        store.unlock().or_report(sink)
    }

    /// Makes a workspace fit to be opened, which takes something only in HCP Terraform. It may have something to say.
    pub(crate) fn provide_workspace(&self, name: &str) -> Result<Option<Diagnostic>, Diagnostic> {
        let Some(hcp) = self.as_hcp() else { return Ok(None) };
        self.check_name(name)?;
        hcp.provide(name).map_err(|error| self.failure(&format!("create the workspace {name:?}"), &error))
    }

    fn check_name(&self, workspace: &str) -> Result<(), Diagnostic> {
        check_workspace_name(workspace)?;
        self.as_hcp().map_or(Ok(()), |hcp| hcp.check_name(workspace))
    }

    fn fill_workspace(&self, name: &str, store: &Store, state: Option<&State>, sink: &Sink) -> Result<(), Reported> {
        match (store.read(sink)?, state) {
            (Some(existing), Some(_)) if !existing.resources.is_empty() => {
                let error =
                    Diagnostic::error(format!("Workspace {name:?} already exists")).hint("Choose another name.");
                Err(sink.fail(error))
            }
            (_, Some(state)) => store.write(state, sink),
            (Some(_), None) => Ok(()),
            // A local workspace is a folder, which needs no state in it.
            (None, None) if self.is_local() => std::fs::create_dir_all(Path::new(&store.location()).with_file_name(""))
                .map_err(|error| self.failure("create the workspace", &error.into()))
                .or_report(sink),
            (None, None) => store.write(&State::default(), sink),
        }
    }

    /// Deletes its state, whatever that holds.
    pub fn delete_workspace(&self, name: &str) -> Result<(), Diagnostic> {
        if name == DEFAULT_WORKSPACE {
            return Err(
                Diagnostic::error("Cannot delete the default workspace").hint("To empty it, run `terrane destroy`.")
            );
        }
        let slot = self.slot(name)?;
        let mut persister = self.persister(slot.clone(), Backup::None);
        // Reading finds the pieces of a leftover journal. A state that cannot be read can be deleted all the same.
        let _ = persister.read(&Sink::ignoring());
        slot.delete().map_err(|error| self.failure("delete the workspace", &error))?;
        persister.discard_journal();
        Ok(())
    }

    /// Whether two backends keep a workspace in one place.
    pub(crate) fn shares_slot(&self, workspace: &str, other: &Backend, theirs: &str) -> Result<bool, Diagnostic> {
        Ok(self.slot(workspace)?.identity() == other.slot(theirs)?.identity())
    }

    fn slot(&self, workspace: &str) -> Result<Arc<dyn Slot>, Diagnostic> {
        self.check_name(workspace)?;
        self.storage.slot(workspace).map_err(|error| self.failure(&format!("open the workspace {workspace:?}"), &error))
    }

    fn persister(&self, slot: Arc<dyn Slot>, backup: Backup) -> Persister {
        let journals = self.journal_paths(&*slot);
        Persister::new(slot, &self.cipher, journals, backup)
    }

    /// People delete the data folder when in trouble, so a file's journal sits beside the file.
    fn journal_paths(&self, slot: &dyn Slot) -> Vec<PathBuf> {
        if slot.is_file() {
            return slot.journal_paths();
        }
        let digest = hex::encode(&Sha256::digest(slot.identity())[..8]);
        // A journal outlasts the change from the remote backend to a cloud block.
        let kind = if slot.as_hcp().is_some() { hcp::CLOUD } else { self.kind };
        vec![self.journals.join(format!("{kind}-{digest}.journal"))]
    }

    fn failure(&self, task: &str, error: &BackendError) -> Diagnostic {
        let usual = Diagnostic::error(format!("The {} backend cannot {task}", self.kind))
            .detail(format!("The cause: {error}."))
            .hint("Check the backend's arguments, your credentials and your permissions.");
        error.titled(usual)
    }
}

/// Another configuration's state, for `terraform_remote_state`. `config` holds the backend's arguments.
pub fn read_remote_state(
    kind: &str,
    config: &terrane_value::Value,
    workspace: &str,
    folder: &DataFolder,
    cipher: &Cipher,
) -> Result<Option<State>, Diagnostic> {
    let backend = Backend::connect(&BackendConfig::from_value(kind, config)?, folder, cipher)?;
    let store = backend.open(workspace, &StateFiles::default())?;
    // The warnings of a leftover journal are for whoever runs that configuration.
    without_warnings(|sink| store.read_for_outputs(sink))
}

/// A name must serve unchanged as one step of a path and of a URL.
pub fn check_workspace_name(name: &str) -> Result<(), Diagnostic> {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.~$&+=:@".contains(&byte);
    if name.bytes().all(is_plain) && !["", ".", ".."].contains(&name) {
        return Ok(());
    }
    Err(Diagnostic::error(format!("Invalid workspace name {name:?}"))
        .hint("Use letters, digits, dashes, underscores and dots."))
}
