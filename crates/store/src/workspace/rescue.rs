//! Files in the root folder for states that have nowhere else to go. They are private, and encrypted as the state is.

use std::io::{self, Write};
use std::path::PathBuf;

use tempfile::NamedTempFile;
use terrane_diagnostic::Diagnostic;
use terrane_environment::Environment;
use terrane_model::State;

use super::fence::Ousting;
use super::persister::Persister;
use super::stored::encode;
use crate::Cipher;
use crate::journal::{MissingWork, notices};

/// Why such a file was not written.
#[derive(Debug, thiserror::Error)]
pub enum RescueError {
    #[error("{}", .0.summary)]
    Encoding(Diagnostic),
    #[error(transparent)]
    Writing(#[from] io::Error),
}

/// Writes the state of a test that could not destroy its objects to a new file, and gives its path.
pub fn keep_test_state(environment: &Environment, state: &State, cipher: &Cipher) -> Result<PathBuf, RescueError> {
    let mut name = tempfile::Builder::new();
    name.prefix("errored_test.").suffix(".tfstate");
    let (_, path) = new_file(environment, &name, state, cipher)?.keep().map_err(|failure| failure.error)?;
    Ok(path)
}

/// Rescues a state that the backend would not take, and adds to the failure how to store it later.
pub fn after_failure(
    environment: &Environment,
    failure: Diagnostic,
    persister: &Persister,
    state: &State,
) -> Diagnostic {
    let cause = failure.detail.clone();
    match write_errored(environment, &persister.numbered_for_pushing(state), &persister.cipher) {
        Ok(path) => {
            let path = path.display();
            failure
                .detail(format!("{cause} The state was written to {path} instead, and the journal has been kept."))
                .hint(format!("Once the backend works again, run `terrane state push {path}` before any other apply."))
        }
        Err(error) => {
            let hint = "Keep this folder. Once the backend works again, `terrane apply -refresh-only` here stores \
                        what the journal holds.";
            failure
                .detail(format!("{cause} Writing errored.tfstate failed too: {error}. The journal has been kept."))
                .hint(hint)
        }
    }
}

/// Rescues the state of a run that has been ousted. `missing` is what the stored state lacks of its work.
pub fn after_ousting(
    environment: &Environment,
    ousting: Ousting,
    missing: &MissingWork,
    persister: &Persister,
    state: &State,
) -> Diagnostic {
    let mut detail = ousting.describe(&persister.slot.location()) + " It has not been overwritten. ";
    detail += &match write_errored(environment, &persister.numbered_against_pushing(state), &persister.cipher) {
        Ok(path) => format!("This run's work is in {}, and in its journal.", path.display()),
        Err(cause) => format!("This run's work is only in its journal, since writing errored.tfstate failed: {cause}."),
    };
    if !missing.is_empty() {
        detail += &format!(" The stored state lacks this much of it:\n{}", notices::list_missing(missing));
    }
    Diagnostic::error("Failed to save state").detail(detail).hint(
        "Never put that file in the state's place, which would erase the other run's objects. Wait for that run, and \
         plan again in this folder. Then adopt each object of this run that the state still lacks, with `terrane \
         import ADDRESS ID`.",
    )
}

fn write_errored(environment: &Environment, state: &State, cipher: &Cipher) -> Result<PathBuf, RescueError> {
    let file = new_file(environment, &tempfile::Builder::new(), state, cipher)?;
    let path = environment.locate("errored.tfstate");
    // An earlier such file may be all that is left of its run, so it is kept.
    if path.exists() {
        let backup = path.with_added_extension(format!("{}.backup", jiff::Timestamp::now().as_millisecond()));
        std::fs::rename(&path, backup)?;
    }
    file.persist(&path).map_err(|failure| failure.error)?;
    Ok(path)
}

fn new_file(
    environment: &Environment,
    name: &tempfile::Builder,
    state: &State,
    cipher: &Cipher,
) -> Result<NamedTempFile, RescueError> {
    let encoded = encode(state, cipher).map_err(RescueError::Encoding)?;
    let mut file = name.make_in(environment.locate("."), terrane_os::fs::create_new_private)?;
    file.write_all(&encoded.bytes)?;
    terrane_os::fs::sync(file.as_file())?;
    Ok(file)
}
