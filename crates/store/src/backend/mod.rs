//! The places where state is kept. Each has Terraform's arguments, layout and lock, and deals in bytes alone.

mod arguments;
mod azurerm;
mod config;
mod gcs;
mod http;
mod local;
mod pg;
mod s3;
mod service;
mod slot;

use std::path::PathBuf;
use std::sync::Arc;

pub use config::{BackendConfig, DeclaredBackend};
use sha2::{Digest, Sha256};
use terrane_diagnostic::{Diagnostic, Sink};
use terrane_environment::Environment;
use terrane_model::State;

use self::arguments::{Arguments, Parameters};
pub(crate) use self::slot::{Fault, FaultKind, Fetched, Shelf, Slot, Tenure, Version};
use crate::store::{Backup, Keeper};
use crate::{Cipher, DataFolder, LockTerms, Store, who};

pub const DEFAULT_WORKSPACE: &str = "default";

const KINDS: [&Kind; 6] = [&local::KIND, &s3::KIND, &http::KIND, &pg::KIND, &azurerm::KIND, &gcs::KIND];

struct Kind {
    name: &'static str,
    parameters: Parameters,
    /// The arguments that nothing in the environment can stand in for.
    required: &'static [&'static str],
    /// Arguments that still work, each with the one to use in its place.
    deprecated: &'static [(&'static str, &'static str)],
    /// Checks the arguments. It need not reach the server.
    connect: fn(&Arguments) -> Result<Box<dyn Storage>, Diagnostic>,
}

trait Storage: Send + Sync {
    /// In any order, with or without the default one. `None` if there can be no others.
    fn workspaces(&self) -> Result<Option<Vec<String>>, Fault>;
    fn slot(&self, workspace: &str) -> Result<Arc<dyn Slot>, Fault>;
}

/// `-state`, `-state-out` and `-backup`, where "-" means none. Only the local backend obeys them.
#[derive(Clone, Debug, Default)]
pub struct StateFiles {
    pub state: Option<PathBuf>,
    pub state_out: Option<PathBuf>,
    pub backup: Option<PathBuf>,
}

pub struct Backend {
    kind: &'static str,
    storage: Box<dyn Storage>,
    cipher: Cipher,
    journals: PathBuf,
    environment: Environment,
}

impl Backend {
    pub fn connect(config: &BackendConfig, folder: &DataFolder, cipher: &Cipher) -> Result<Backend, Diagnostic> {
        let arguments = config.arguments(&folder.environment)?;
        let storage = (arguments.kind.connect)(&arguments)?;
        Ok(Backend {
            kind: arguments.kind.name,
            storage,
            cipher: cipher.clone(),
            journals: folder.journals(),
            environment: folder.environment.clone(),
        })
    }

    pub fn is_local(&self) -> bool {
        self.kind == local::KIND.name
    }

    pub fn open(&self, workspace: &str, files: &StateFiles) -> Result<Store, Diagnostic> {
        let slot = self.slot(workspace)?;
        if !self.is_local() {
            let given = files.state.is_some() || files.state_out.is_some() || files.backup.is_some();
            let ignored =
                Diagnostic::advice(format!("The {} backend ignores -state, -state-out and -backup", self.kind));
            return Ok(Store::new(
                self.keeper(slot, Backup::None),
                None,
                given.then_some(ignored),
                who(&self.environment),
            ));
        }
        let input = files.state.as_deref().map_or(slot, local::slot);
        let output = files.state_out.as_deref().map_or_else(|| input.clone(), local::slot);
        let backup = match &files.backup {
            None => Backup::Beside(output.location().into()),
            Some(path) if path.as_os_str() == "-" => Backup::None,
            Some(path) => Backup::At(path.clone()),
        };
        let origin = (input.identity() != output.identity()).then(|| self.keeper(input, Backup::None));
        Ok(Store::new(self.keeper(output, backup), origin, None, who(&self.environment)))
    }

    /// The default one first, then by name.
    pub fn workspaces(&self) -> Result<Vec<String>, Diagnostic> {
        let mut names = self.named_workspaces()?.unwrap_or_default();
        names.insert(0, DEFAULT_WORKSPACE.to_owned());
        Ok(names)
    }

    /// `None` for a backend that has only the default one.
    pub(crate) fn named_workspaces(&self) -> Result<Option<Vec<String>>, Diagnostic> {
        let listed = self.storage.workspaces().map_err(|fault| self.failure("list its workspaces", &fault))?;
        Ok(listed.map(|mut names| {
            names.retain(|name| name != DEFAULT_WORKSPACE && !name.is_empty());
            names.sort();
            names.dedup();
            names
        }))
    }

    /// Makes a workspace exist. `lock` is `None` for no lock.
    pub fn create_workspace(
        &self,
        name: &str,
        state: Option<&State>,
        lock: Option<&LockTerms>,
    ) -> Result<(), Diagnostic> {
        let store = self.open(name, &StateFiles::default())?;
        if let Some(terms) = lock {
            store.lock("workspace-new", terms, &mut || true)?;
        }
        let quiet = &Sink::ignoring();
        match (store.read(quiet)?, state) {
            (Some(existing), Some(_)) if !existing.resources.is_empty() => {
                return Err(
                    Diagnostic::error(format!("Workspace {name:?} already exists")).hint("Choose another name.")
                );
            }
            (_, Some(state)) => store.write(state, quiet)?,
            (None, None) if self.is_local() => {
                std::fs::create_dir_all(PathBuf::from(store.location()).with_file_name(""))
                    .map_err(|error| self.failure("create the workspace", &error.into()))?
            }
            (None, None) => store.write(&State::default(), quiet)?,
            (Some(_), None) => {}
        }
        store.unlock()
    }

    /// Deletes its state, whatever that holds.
    pub fn delete_workspace(&self, name: &str) -> Result<(), Diagnostic> {
        if name == DEFAULT_WORKSPACE {
            return Err(
                Diagnostic::error("Cannot delete the default workspace").hint("To empty it, run `terrane destroy`.")
            );
        }
        let slot = self.slot(name)?;
        let mut keeper = self.keeper(slot.clone(), Backup::None);
        // A state that cannot be read can be deleted all the same.
        let _ = keeper.read(&Sink::ignoring());
        slot.delete().map_err(|fault| self.failure("delete the workspace", &fault))?;
        keeper.discard_journal();
        Ok(())
    }

    /// Whether two backends keep a workspace in one place.
    pub(crate) fn shares_slot(&self, workspace: &str, other: &Backend, theirs: &str) -> Result<bool, Diagnostic> {
        Ok(self.slot(workspace)?.identity() == other.slot(theirs)?.identity())
    }

    fn slot(&self, workspace: &str) -> Result<Arc<dyn Slot>, Diagnostic> {
        check_workspace_name(workspace)?;
        self.storage.slot(workspace).map_err(|fault| self.failure(&format!("open the workspace {workspace:?}"), &fault))
    }

    fn keeper(&self, slot: Arc<dyn Slot>, backup: Backup) -> Keeper {
        let journals = self.journal_paths(&*slot);
        Keeper::new(slot, &self.cipher, journals, backup)
    }

    /// People delete the data folder when in trouble, so a file's journal sits beside the file.
    fn journal_paths(&self, slot: &dyn Slot) -> Vec<PathBuf> {
        if slot.is_file() {
            return slot.journal_paths();
        }
        let digest = hex::encode(&Sha256::digest(slot.identity())[..8]);
        vec![self.journals.join(format!("{}-{digest}.journal", self.kind))]
    }

    fn failure(&self, task: &str, fault: &Fault) -> Diagnostic {
        Diagnostic::error(format!("The {} backend cannot {task}", self.kind))
            .detail(format!("The cause: {fault}."))
            .hint("Check the backend's arguments, your credentials and your permissions.")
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
    // The warnings of a leftover journal are for whoever runs that configuration.
    backend.open(workspace, &StateFiles::default())?.read(&Sink::ignoring())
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
