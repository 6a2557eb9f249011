//! Saves and forgets a host's token, in `credentials.tfrc.json` or through the credentials helper.

use std::fmt;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json, json};
use terrane_diagnostic::{Diagnostic, Source};
use terrane_environment::Environment;
use terrane_os::conventions::{named_settings_file, settings_folder};

use crate::helper::Helper;
use crate::{CREDENTIALS_FILE, Hosts, failure, host_key};

/// Where one host's token is, or will be.
pub struct TokenKeeper {
    host: String,
    place: Place,
}

enum Place {
    File(PathBuf),
    Helper(Helper),
}

#[derive(Default, Serialize, Deserialize)]
struct CredentialsFile {
    #[serde(default)]
    credentials: Map<String, Json>,
    #[serde(flatten)]
    other_settings: Map<String, Json>,
}

impl Hosts<'_> {
    /// A token in the file comes before the helper's, so the file keeps a host that it has.
    pub fn token_keeper(&self, host: &str) -> Result<TokenKeeper, Diagnostic> {
        if let Some(file) = self.settings.handwritten_in.get(host) {
            return Err(failure(format!("{file} has a credentials block for {host}, and Terrane does not edit it."))
                .hint("Remove that block first."));
        }
        let environment = self.client.environment();
        let Some(folder) = settings_folder(environment) else {
            return Err(failure("There is no home folder to keep tokens in.").hint("Set HOME."));
        };
        let path = environment.locate(folder).join(CREDENTIALS_FILE);
        let is_in_file = CredentialsFile::read(&path)?.has(host);
        let place = match (&self.settings.credentials_helper, self.helper()) {
            _ if is_in_file => Place::File(path),
            (_, Some(helper)) => Place::Helper(helper),
            // Whoever names a helper does not want tokens in a plain file.
            (Some(declared), None) => {
                return Err(failure(format!("The credentials helper {} is not installed.", declared.program_name()))
                    .hint("Put it in ~/.terraform.d/plugins, or remove the credentials_helper block."));
            }
            (None, None) => Place::File(path),
        };
        Ok(TokenKeeper { host: host.to_owned(), place })
    }
}

impl TokenKeeper {
    pub fn store(&self, token: &str) -> Result<(), Diagnostic> {
        match &self.place {
            Place::Helper(helper) => helper.store(&self.host, token),
            Place::File(path) => {
                let mut file = CredentialsFile::read(path)?;
                file.remove(&self.host);
                file.credentials.insert(self.host.clone(), json!({"token": token}));
                file.write(path)
            }
        }
    }

    /// A variable that names the CLI configuration keeps every other file of it from being read.
    pub fn advice_if_unread(&self, environment: &Environment) -> Option<Diagnostic> {
        let Place::File(path) = &self.place else { return None };
        let named = named_settings_file(environment).filter(|named| named != path)?;
        let advice = Diagnostic::advice("The saved token will not be read")
            .detail(format!("The environment names {} as the only file of the CLI configuration.", named.display()));
        Some(advice.hint("Unset TF_CLI_CONFIG_FILE."))
    }

    /// Whether there may have been a token. A helper does not tell.
    pub fn forget(&self) -> Result<bool, Diagnostic> {
        match &self.place {
            Place::Helper(helper) => helper.forget(&self.host)?,
            Place::File(path) => {
                let mut file = CredentialsFile::read(path)?;
                if !file.has(&self.host) {
                    return Ok(false);
                }
                file.remove(&self.host);
                file.write(path)?;
            }
        }
        Ok(true)
    }
}

impl fmt::Display for TokenKeeper {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.place {
            Place::File(path) => write!(f, "the file {}", path.display()),
            Place::Helper(helper) => write!(f, "the credentials helper {}", helper.name()),
        }
    }
}

impl CredentialsFile {
    fn read(path: &Path) -> Result<CredentialsFile, Diagnostic> {
        if !path.exists() {
            return Ok(CredentialsFile::default());
        }
        let source = Source::read(path)?;
        if source.text().trim().is_empty() {
            return Ok(CredentialsFile::default());
        }
        // The parser's own message could quote a token.
        serde_json::from_str(source.text()).map_err(|error| {
            failure(format!("Line {} of {} does not fit a file of credentials.", error.line(), path.display()))
                .hint("Correct the file, or remove it.")
        })
    }

    fn has(&self, host: &str) -> bool {
        self.credentials.keys().any(|written| host_key(written).as_deref() == Some(host))
    }

    fn remove(&mut self, host: &str) {
        self.credentials.retain(|written, _| host_key(written).as_deref() != Some(host));
    }

    fn write(&self, path: &Path) -> Result<(), Diagnostic> {
        // People link this file to a place that they keep in step between machines.
        self.replace(&terrane_os::fs::real_path(path)).map_err(|error| {
            failure(format!("Cannot write {}: {error}.", path.display())).hint("Check its folder's permissions.")
        })
    }

    /// The file arrives whole, and is for its owner alone from the start.
    fn replace(&self, path: &Path) -> io::Result<()> {
        let folder = path.with_file_name("");
        terrane_os::fs::create_folders_with_mode(&folder, 0o700)?;
        let mut file = terrane_os::fs::private_scratch_file(&folder)?;
        writeln!(file, "{}", serde_json::to_string_pretty(self)?)?;
        file.persist(path)?;
        Ok(())
    }
}
