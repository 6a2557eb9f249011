//! What the data folder remembers: the backend that `init` set up, and the selected workspace. Both files are
//! Terraform's, so either tool can follow the other.

mod init;
mod migrate;

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

pub use init::{BackendChange, InitOptions, Questions};
use serde::Deserialize;
use terrane_diagnostic::{Diagnostic, Source};
use terrane_environment::Environment;
use terrane_model::TERRAFORM_VERSION;

use crate::{BackendConfig, DEFAULT_WORKSPACE, DeclaredBackend, check_workspace_name};

const RECORD_FILE: &str = "terraform.tfstate";
const RECORD_VERSION: u64 = 3;
const WORKSPACE_FILE: &str = "environment";

/// `.terraform`, or `TF_DATA_DIR`.
#[derive(Clone)]
pub struct DataFolder {
    path: PathBuf,
    pub(crate) environment: Environment,
}

struct Recorded {
    config: BackendConfig,
    /// Of the block alone, without `-backend-config`.
    hash: u64,
}

impl DataFolder {
    pub fn new(environment: &Environment, path: impl AsRef<Path>) -> DataFolder {
        DataFolder { path: environment.locate(path), environment: environment.clone() }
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
        let selected = self.read(WORKSPACE_FILE)?.map(|text| text.trim().to_owned());
        Ok(selected.filter(|name| !name.is_empty()).unwrap_or_else(|| DEFAULT_WORKSPACE.to_owned()))
    }

    pub fn select_workspace(&self, name: &str) -> Result<(), Diagnostic> {
        self.write(WORKSPACE_FILE, name)
    }

    /// The backend that `init` recorded, provided that the block has not changed since.
    pub fn backend(&self, declared: Option<&DeclaredBackend>) -> Result<BackendConfig, Diagnostic> {
        let reason = match (declared, self.recorded()?) {
            (None, None) => return Ok(BackendConfig::default()),
            (Some(declared), Some(recorded)) => {
                if recorded.hash == u64::from(declared.hash()?) || recorded.config == declared.config {
                    return Ok(recorded.config);
                }
                "The backend block has changed since the last init.".to_owned()
            }
            (Some(declared), None) => {
                return Err(needs_init(format!(
                    "The {} backend has not been set up in this folder.",
                    declared.config.kind
                ))
                .hint("Run `terrane init`."));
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

    fn recorded(&self) -> Result<Option<Recorded>, Diagnostic> {
        #[derive(Deserialize)]
        struct File {
            version: u64,
            backend: Option<Stored>,
        }
        #[derive(Deserialize)]
        struct Stored {
            #[serde(rename = "type")]
            kind: String,
            config: Option<serde_json::Map<String, serde_json::Value>>,
            #[serde(default)]
            hash: u64,
        }
        let Some(text) = self.read(RECORD_FILE)?.filter(|text| !text.trim().is_empty()) else { return Ok(None) };
        let file = serde_json::from_str::<File>(&text).ok().filter(|file| file.version == RECORD_VERSION);
        let file = file.ok_or_else(|| {
            needs_init(format!("{} is not a record of a backend.", self.path.join(RECORD_FILE).display()))
                .hint("Run `terrane init -reconfigure`.")
        })?;
        Ok(file.backend.filter(|stored| !stored.kind.is_empty()).map(|stored| Recorded {
            config: BackendConfig::from_record(stored.kind, stored.config.unwrap_or_default()),
            hash: stored.hash,
        }))
    }

    fn record(&self, recorded: Option<&Recorded>) -> Result<(), Diagnostic> {
        let mut file = serde_json::json!({"version": RECORD_VERSION, "terraform_version": TERRAFORM_VERSION});
        if let Some(Recorded { config, hash }) = recorded {
            file["backend"] = serde_json::json!({"type": config.kind, "config": config.to_record()?, "hash": hash});
        }
        self.write(RECORD_FILE, &format!("{file:#}"))
    }

    fn read(&self, name: &str) -> Result<Option<String>, Diagnostic> {
        let path = self.path.join(name);
        match path.metadata() {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            _ => Ok(Some(Source::read(&path)?.text().to_owned())),
        }
    }

    /// By renaming, and with the permissions of a secret unless the file has others already.
    fn write(&self, name: &str, text: &str) -> Result<(), Diagnostic> {
        let path = self.path.join(name);
        let write = |path: &Path| {
            std::fs::create_dir_all(&self.path)?;
            let mut file = tempfile::NamedTempFile::new_in(&self.path)?;
            file.write_all(text.as_bytes())?;
            path.metadata().map_or(Ok(()), |old| file.as_file().set_permissions(old.permissions()))?;
            file.persist(path).map(drop).map_err(|failure| failure.error)
        };
        write(&path).map_err(|error| {
            Diagnostic::error(format!("Cannot write {}", path.display()))
                .detail(format!("{error}."))
                .hint("Check the folder's permissions and free space, or set TF_DATA_DIR to another.")
        })
    }
}

const CHANGE_HINT: &str = "Run `terrane init -migrate-state` to copy the state to the new place, or `terrane init \
                           -reconfigure` to use whatever is there.";

/// Wrappers run `init` when they see this title.
fn needs_init(reason: String) -> Diagnostic {
    Diagnostic::error("Backend initialization required, please run \"terraform init\"").detail(reason)
}
