//! A state that an operation has locked in order to change it.

use std::path::{Path, PathBuf};

use terrane_diagnostic::{OrReport, Reported, Sink};
use terrane_model::State;
use terrane_os::fs::canonicalize;
use terrane_store::{StateFiles, Store};

use crate::history::Edit;
use crate::loading::{Folder, Invocation, Locking, Root, Storage};

/// Which state to change, and where its old contents go.
#[derive(Clone, Copy)]
pub struct EditFiles<'a> {
    /// A local file, whatever the backend. Without one, it is the backend's state.
    pub state: Option<&'a Path>,
    pub backup: Option<&'a Path>,
}

pub struct Editing {
    storage: Storage,
    store: Store,
    /// The file that a flag has named in place of the usual state.
    named_file: Option<PathBuf>,
    /// `None` if nothing was ever stored.
    pub state: Option<State>,
}

impl Editing {
    /// Each such edit leaves a backup of its own, with the time in its name.
    pub fn open(
        invocation: &Invocation,
        files: EditFiles,
        locking: Option<&Locking>,
        purpose: &str,
    ) -> Result<Editing, Reported> {
        let sink = invocation.sink;
        let folder = Folder::open(invocation);
        let root = Root::load_for_state(invocation)?;
        let storage = match files.state {
            Some(_) => Storage::of_files(&root, folder, sink)?,
            None => Storage::of(&root, folder, sink)?,
        };
        // Here "-" asks for the usual name, and not for no backup.
        let backup = files.backup.filter(|path| path.as_os_str() != "-");
        let files =
            StateFiles { state: files.state.map(PathBuf::from), state_out: None, backup: backup.map(PathBuf::from) };
        let store = storage.open(&files).or_report(sink)?;
        if let Some(locking) = locking {
            locking.lock(&store, purpose).or_report(sink)?;
        }
        Editing::read(storage, store.with_dated_backup(), &files, invocation)
    }

    pub fn read(
        storage: Storage,
        store: Store,
        files: &StateFiles,
        invocation: &Invocation,
    ) -> Result<Editing, Reported> {
        store.check_remote_version(invocation.ignores_remote_version, invocation.sink)?;
        let state = store.read(invocation.sink)?;
        Ok(Editing { storage, store, named_file: files.state_out.clone().or_else(|| files.state.clone()), state })
    }

    /// Whether the state is in the local file at `located`, by whatever name.
    pub fn is_in(&self, located: &Path) -> bool {
        match (canonicalize(located), canonicalize(self.store.location())) {
            (Ok(one), Ok(other)) => one == other,
            _ => false,
        }
    }

    pub fn workspace(&self) -> &str {
        &self.storage.workspace
    }

    /// Puts the writes that `work` makes in the history, as one edit.
    pub fn record(&self, edit: Edit, sink: &Sink, work: impl FnOnce() -> Result<(), Reported>) -> Result<(), Reported> {
        let edit = match &self.named_file {
            Some(file) => edit.detail(format!("in {}", file.display())),
            None => edit,
        };
        self.storage.edit(&self.store, edit, sink, work)
    }

    /// Stores a state, and keeps the lock. It belongs inside `record`.
    pub fn write(&self, state: &State, sink: &Sink) -> Result<(), Reported> {
        self.store.write(state, sink)
    }

    /// Stores the state, and lets go of the lock.
    pub fn save(self, edit: Edit, sink: &Sink) -> Result<(), Reported> {
        if let Some(state) = &self.state {
            self.record(edit, sink, || self.write(state, sink))?;
        }
        self.release(sink)
    }

    pub fn release(self, sink: &Sink) -> Result<(), Reported> {
        self.store.unlock().or_report(sink)
    }
}
