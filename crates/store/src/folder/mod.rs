//! What the data folder remembers: the backend that `init` set up, and the selected workspace. Both files are
//! Terraform's, so either tool can follow the other.

mod init;
mod migrate;
mod naming;
mod selection;

use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use init::{BackendChange, InitOptions, Initialised, Questions};
use serde::Deserialize;
use terrane_diagnostic::{Diagnostic, Source};
use terrane_environment::Environment;
use terrane_hosts::HostSettings;
use terrane_model::TERRAFORM_VERSION;

use crate::{BackendConfig, DEFAULT_WORKSPACE, DeclaredBackend, check_workspace_name};

const RECORD_FILE: &str = "terraform.tfstate";
const RECORD_VERSION: u64 = 3;
const WORKSPACE_FILE: &str = "environment";
const CHANGE_HINT: &str = "Run `terrane init -migrate-state` to copy the state to the new place, or `terrane init \
                           -reconfigure` to use whatever is there.";

/// `.terraform`, or `TF_DATA_DIR`.
#[derive(Clone)]
pub struct DataFolder {
    path: PathBuf,
    pub(crate) environment: Environment,
    pub(crate) hosts: Arc<HostSettings>,
}

/// The backend that `init` has set up, with all its arguments.
struct RecordedBackend {
    config: BackendConfig,
    /// The hash of the block alone, without `-backend-config`.
    hash: u64,
}

/// The file that holds it.
#[derive(Deserialize)]
struct RecordFile {
    version: u64,
    backend: Option<StoredBackend>,
}

#[derive(Deserialize)]
struct StoredBackend {
    #[serde(rename = "type")]
    kind: String,
    config: Option<serde_json::Map<String, serde_json::Value>>,
    #[serde(default)]
    hash: u64,
}

impl DataFolder {
    pub fn new(environment: &Environment, path: impl AsRef<Path>) -> DataFolder {
        DataFolder { path: environment.locate(path), environment: environment.clone(), hosts: Arc::default() }
    }

    /// With the user's tokens and `host` blocks, for the backends that use them.
    pub fn with_hosts(self, hosts: &HostSettings) -> DataFolder {
        DataFolder { hosts: Arc::new(hosts.clone()), ..self }
    }

    /// `TF_WORKSPACE`, which comes before the selected workspace.
    pub fn workspace_override(&self) -> Option<String> {
        self.environment.setting("TF_WORKSPACE")
    }

    pub fn workspace(&self) -> Result<String, Diagnostic> {
        if let Some(name) = self.workspace_override() {
            check_workspace_name(&name).map_err(|error| error.detail("It comes from TF_WORKSPACE."))?;
            return Ok(name);
        }
        match self.read(WORKSPACE_FILE)?.trim() {
            "" => Ok(DEFAULT_WORKSPACE.to_owned()),
            selected => {
                let file = self.path.join(WORKSPACE_FILE);
                check_workspace_name(selected).map_err(|error| {
                    error
                        .detail(format!("It comes from {}.", file.display()))
                        .hint("Delete that file, and select a workspace.")
                })?;
                Ok(selected.to_owned())
            }
        }
    }

    pub fn select_workspace(&self, name: &str) -> Result<(), Diagnostic> {
        self.write(WORKSPACE_FILE, name)
    }

    /// The backend that `init` recorded, provided that the block has not changed since.
    pub fn backend(&self, declared: Option<&DeclaredBackend>) -> Result<BackendConfig, Diagnostic> {
        let reason = match (declared, self.recorded()?) {
            (None, None) => return Ok(BackendConfig::default()),
            (Some(declared), Some(recorded)) => {
                if declared.has_hash(recorded.hash)? || recorded.config == declared.config {
                    return Ok(recorded.config);
                }
                if declared.config.is_cloud() {
                    return Err(cloud_needs_init("The cloud block is new, or has changed since the last init."));
                }
                "The backend block has changed since the last init.".to_owned()
            }
            (Some(declared), None) if declared.config.is_cloud() => {
                return Err(cloud_needs_init("The cloud block has not been set up in this folder."));
            }
            (Some(declared), None) => {
                let reason = format!("The {} backend has not been set up in this folder.", declared.config.kind);
                return Err(needs_init(reason).hint("Run `terrane init`."));
            }
            (None, Some(recorded)) => {
                format!("The {} backend is no longer in the configuration.", recorded.config.kind)
            }
        };
        Err(needs_init(reason).hint(CHANGE_HINT))
    }

    pub(crate) fn journals(&self) -> PathBuf {
        self.path.join("terrane").join("journals")
    }

    fn has_record(&self) -> bool {
        self.path.join(RECORD_FILE).exists()
    }

    fn recorded(&self) -> Result<Option<RecordedBackend>, Diagnostic> {
        let text = self.read(RECORD_FILE)?;
        if text.trim().is_empty() {
            return Ok(None);
        }
        let Ok(RecordFile { version: RECORD_VERSION, backend }) = serde_json::from_str(&text) else {
            let reason = format!("{} is not a record of a backend.", self.path.join(RECORD_FILE).display());
            return Err(needs_init(reason).hint("Run `terrane init -reconfigure`."));
        };
        match backend {
            Some(StoredBackend { kind, config, hash }) if !kind.is_empty() => {
                Ok(Some(RecordedBackend { config: BackendConfig::from_record(kind, config.unwrap_or_default()), hash }))
            }
            _ => Ok(None),
        }
    }

    fn record(&self, recorded: Option<&RecordedBackend>) -> Result<(), Diagnostic> {
        let mut file = serde_json::json!({"version": RECORD_VERSION, "terraform_version": TERRAFORM_VERSION});
        if let Some(RecordedBackend { config, hash }) = recorded {
            file["backend"] = serde_json::json!({"type": config.kind, "config": config.to_record()?, "hash": hash});
        }
        self.write(RECORD_FILE, &format!("{file:#}"))
    }

    /// A file that does not exist is empty.
    fn read(&self, name: &str) -> Result<String, Diagnostic> {
        let path = self.path.join(name);
        match path.metadata() {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(String::new()),
            _ => Ok(Source::read(&path)?.text().to_owned()),
        }
    }

    fn write(&self, name: &str, text: &str) -> Result<(), Diagnostic> {
        let path = self.path.join(name);
        self.replace_file(&path, text).map_err(|error| {
            Diagnostic::error(format!("Cannot write {}", path.display()))
                .detail(format!("{error}."))
                .hint("Check the folder's permissions and free space, or set TF_DATA_DIR to another.")
        })
    }

    /// The file arrives whole, by a rename. It has the permissions of a secret, unless it had others already.
    fn replace_file(&self, path: &Path, text: &str) -> io::Result<()> {
        std::fs::create_dir_all(&self.path)?;
        let mut file = terrane_os::fs::private_scratch_file(&self.path)?;
        file.write_all(text.as_bytes())?;
        if let Ok(old) = path.metadata() {
            file.as_file().set_permissions(old.permissions())?;
        }
        file.persist(path)?;
        Ok(())
    }
}

/// Wrappers run `init` when they see this title.
fn needs_init(reason: String) -> Diagnostic {
    Diagnostic::error("Backend initialization required, please run \"terraform init\"").detail(reason)
}

fn cloud_needs_init(reason: &str) -> Diagnostic {
    let title = "HCP Terraform or Terraform Enterprise initialization required: please run \"terraform init\"";
    Diagnostic::error(title).detail(reason).hint("Run `terrane init`.")
}
