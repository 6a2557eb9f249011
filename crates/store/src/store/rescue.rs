//! Files for states that have nowhere else to go. They are private, and encrypted as the state is.

use std::io::Write;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;
use terrane_diagnostic::Diagnostic;
use terrane_model::State;

use super::fence::Ousting;
use super::keeper::{Keeper, encode};
use crate::Cipher;
use crate::journal::{Missing, notices};

/// Writes the state of a test that could not destroy its objects to a new file in `folder`.
pub fn keep_test_state(state: &State, cipher: &Cipher, folder: &Path) -> Result<PathBuf, String> {
    let file = new_file(tempfile::Builder::new().prefix("errored_test.").suffix(".tfstate"), state, cipher, folder)?;
    Ok(file.keep().map_err(|failure| failure.error.to_string())?.1)
}

/// Rescues a state that the backend would not take, and says how to store it later.
pub fn after_failure(failure: Diagnostic, keeper: &Keeper, state: &State, folder: &Path) -> Diagnostic {
    let cause = failure.detail.clone();
    match write_errored(&keeper.for_pushing(state), &keeper.cipher, folder) {
        Ok(path) => failure
            .detail(format!("{cause} The state was written to {} instead, and the journal has been kept.", path.display()))
            .hint(format!("Once the backend works again, run `terrane state push {}` before any other apply.", path.display())),
        Err(second) => failure
            .detail(format!("{cause} Writing errored.tfstate failed too: {second}. The journal has been kept."))
            .hint("Keep this folder. Once the backend works again, `terrane apply -refresh-only` here stores what the journal holds."),
    }
}

/// Rescues the state of a run that has lost its lock. `missing` is what the stored state lacks of its work.
pub fn after_ousting(ousting: Ousting, missing: &Missing, keeper: &Keeper, state: &State, folder: &Path) -> Diagnostic {
    let mut detail = ousting.describe(&keeper.slot.location()) + " It has not been overwritten. ";
    detail += &match write_errored(&keeper.never_for_pushing(state), &keeper.cipher, folder) {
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

/// An earlier such file may be all that is left of its run, so it is kept.
fn write_errored(state: &State, cipher: &Cipher, folder: &Path) -> Result<PathBuf, String> {
    let file = new_file(&tempfile::Builder::new(), state, cipher, folder)?;
    let path = folder.join("errored.tfstate");
    if path.exists() {
        let backup = path.with_added_extension(format!("{}.backup", jiff::Timestamp::now().as_millisecond()));
        std::fs::rename(&path, backup).map_err(|error| error.to_string())?;
    }
    file.persist(&path).map_err(|failure| failure.error.to_string())?;
    Ok(path)
}

fn new_file(name: &tempfile::Builder, state: &State, cipher: &Cipher, folder: &Path) -> Result<NamedTempFile, String> {
    let (bytes, _) = encode(state, cipher).map_err(|error| error.summary.clone())?;
    let write = || {
        let mut file = name.tempfile_in(folder.join("."))?;
        file.write_all(&bytes)?;
        file.as_file().sync_data().map(|()| file)
    };
    write().map_err(|error| error.to_string())
}
