//! The state file: version 4 byte for byte as Terraform writes it, and versions 1 to 3 for reading.
//!
//! Attributes are never decoded here, so the serde forms work with `serde_json` only.

mod checks;
mod extension;
mod fault;
mod layout;
mod legacy;
mod read;
mod values;
mod write;

use std::collections::BTreeSet;
use std::fmt;

pub use layout::indented;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::State;

const VERSION: u64 = 4;

#[derive(Debug, PartialEq)]
pub struct Decoded {
    pub state: State,
    /// The members that the text had and the state has not, such as `resources[].instances[].colour`.
    pub unknown_members: BTreeSet<String>,
}

/// The members that every version of the format has.
#[derive(Default, Deserialize)]
struct Versions {
    version: Option<u64>,
    terraform_version: Option<String>,
}

/// Why a text is not a state, as a clause that can follow "because".
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FormatError(String);

impl FormatError {
    fn no_version() -> FormatError {
        FormatError("it has no \"version\" number, which every state has".to_owned())
    }

    fn unknown_version(version: u64, release: Option<String>) -> FormatError {
        let writer = release.map(|release| format!(", written by release {release}")).unwrap_or_default();
        FormatError(format!("it has format version {version}{writer}, and only versions 1 to {VERSION} are known"))
    }
}

impl fmt::Display for FormatError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for FormatError {}

impl From<serde_json::Error> for FormatError {
    fn from(error: serde_json::Error) -> FormatError {
        FormatError(match error.classify() {
            serde_json::error::Category::Eof => format!("it is cut short at line {}", error.line()),
            serde_json::error::Category::Data => format!("it does not have the shape of a state: {error}"),
            _ => format!("it is not JSON: {error}"),
        })
    }
}

impl State {
    /// An empty text is no state.
    pub fn from_json(text: &str) -> Result<Option<Decoded>, FormatError> {
        if text.trim_ascii().is_empty() {
            return Ok(None);
        }
        // serde would take a list for the members in order.
        if !text.trim_ascii().starts_with('{') {
            serde_json::from_str::<IgnoredAny>(text)?;
            return Err(FormatError::no_version());
        }
        // Nearly every state has the current version, and is parsed only once.
        let error_as_current = match read::File::parse(text) {
            Ok(file) if file.version == VERSION => return file.decode().map(Some),
            other => other.err(),
        };
        serde_json::from_str::<IgnoredAny>(text)?;
        let versions: Versions = serde_json::from_str(text).unwrap_or_default();
        match (versions.version, error_as_current) {
            (Some(version @ 1..=3), _) => {
                Ok(Some(Decoded { state: legacy::read(text, version)?, unknown_members: BTreeSet::new() }))
            }
            (Some(VERSION), Some(error)) => Err(error.into()),
            (Some(version), _) => Err(FormatError::unknown_version(version, versions.terraform_version)),
            (None, _) => Err(FormatError::no_version()),
        }
    }

    /// Fails only if an invariant of `State` is broken.
    pub fn to_json(&self) -> Result<String, FormatError> {
        let compact = serde_json::to_string(self).map_err(|error| FormatError(error.to_string()))?;
        Ok(indented(&compact))
    }
}

#[cfg(test)]
mod tests;
