//! The stored state as a whole: reading it, replacing it, and taking a dead run's lock off it.

use std::path::Path;

use terrane_diagnostic::{Diagnostic, OrReport, Reported};
use terrane_model::State;
use terrane_store::{StateFiles, Store, edit, read_state_file};

use crate::history::Edit;
use crate::loading::{Access, Invocation, Locking, Storage};

/// Reads without a lock, from `file` if there is one. It gives `None` if nothing was ever stored.
pub fn read_state(invocation: &Invocation, file: Option<&Path>) -> Result<Option<State>, Reported> {
    open(invocation, file)?.read(invocation.sink)
}

/// The same, for a caller that uses only the outputs. Those may take fewer permissions.
pub fn read_outputs(invocation: &Invocation, file: Option<&Path>) -> Result<Option<State>, Reported> {
    open(invocation, file)?.read_for_outputs(invocation.sink)
}

fn open(invocation: &Invocation, file: Option<&Path>) -> Result<Store, Reported> {
    let files = StateFiles { state: file.map(Path::to_path_buf), ..StateFiles::default() };
    Storage::load(invocation)?.open(&files).or_report(invocation.sink)
}

/// For a command that makes no sense without a state.
pub fn existing_state<S>(state: Option<S>) -> Result<S, Diagnostic> {
    state.ok_or_else(|| {
        Diagnostic::error("No state file was found!")
            .detail("Nothing has been applied in this directory and workspace.")
            .hint("Change to the right directory or workspace, or name a file with -state.")
    })
}

/// Unless it is `forced`, the file must have the state's lineage and a later serial.
pub fn push_state(
    invocation: &Invocation,
    file: &Path,
    forced: bool,
    locking: Option<Locking>,
) -> Result<(), Reported> {
    let sink = invocation.sink;
    let storage = Storage::load(invocation)?;
    let pushed = read_state_file(invocation.environment, file, &storage.encryption.state, sink)?;
    let store = storage.open_locked(&Access { files: StateFiles::default(), locking }, "state-push").or_report(sink)?;
    store.check_remote_version(invocation.ignores_remote_version, sink)?;
    let stored = store.read(sink)?;
    if !forced && let Some(stored) = stored {
        edit::check_push(&stored, &pushed).or_report(sink)?;
    }
    let edit =
        Edit::new("state push", []).detail(format!("of {}{}", file.display(), if forced { ", forced" } else { "" }));
    storage.edit(&store, edit, sink, || store.write(&pushed, sink))?;
    store.unlock().or_report(sink)
}

/// `confirm` is asked once the backend is known to be usable.
pub fn force_unlock(invocation: &Invocation, lock_id: &str, confirm: impl FnOnce() -> bool) -> Result<(), Reported> {
    let sink = invocation.sink;
    let store = Storage::load(invocation)?.open(&StateFiles::default()).or_report(sink)?;
    if !confirm() {
        return Err(sink.fail(Diagnostic::error("force-unlock cancelled").hint("Answer yes, or add -force.")));
    }
    store.force_unlock(lock_id).or_report(sink)
}
