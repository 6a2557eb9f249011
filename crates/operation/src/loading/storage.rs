//! Where the state is kept, and how it is opened and locked.

use terrane_config::{Module, StaticScope, StaticValues};
use terrane_diagnostic::{Diagnostic, Errors, OrReport, Reported, Sink};
use terrane_model::{PlanMode, State};
use terrane_provider::Cancellation;
use terrane_store::{Backend, BackendConfig, DeclaredBackend, Encryption, LockTerms, StateFiles, Store};

use super::folder::Folder;
use super::invocation::Invocation;
use super::root::Root;
use crate::history::{Edit, Heading, History, Recorder};
use crate::review::state_schemas;

/// Making one dials nothing.
pub struct Storage {
    pub folder: Folder,
    pub backend: BackendConfig,
    pub encryption: Encryption,
    pub workspace: String,
}

/// How an operation opens the state. The default is the usual file, without a lock.
#[derive(Default)]
pub struct Access<'a> {
    pub files: StateFiles,
    pub locking: Option<Locking<'a>>,
}

pub struct Locking<'a> {
    pub terms: LockTerms,
    pub cancellation: &'a Cancellation,
    /// Called once, if the lock is held and there is time to wait for it.
    pub announce_wait: Box<dyn Fn() + 'a>,
}

impl Storage {
    /// For work on the state alone, which needs no modules and no providers.
    pub fn load(invocation: &Invocation) -> Result<Storage, Reported> {
        let folder = Folder::open(invocation);
        let root = Root::load_for_state(invocation)?;
        Storage::of(&root, folder, invocation.sink)
    }

    /// Fails unless `init` has recorded the backend that the root module declares.
    pub fn of(root: &Root, folder: Folder, sink: &Sink) -> Result<Storage, Reported> {
        let local = Storage::of_files(root, folder, sink)?;
        let declared = declared_backend(root, &local.folder, &local.workspace).or_report(sink)?;
        let backend = local.folder.data.backend(declared.as_ref()).or_report(sink)?;
        sink.report_all(backend.deprecations(None));
        Ok(Storage { backend, ..local })
    }

    /// Local files, whatever backend the root module declares.
    pub fn of_files(root: &Root, folder: Folder, sink: &Sink) -> Result<Storage, Reported> {
        let workspace = folder.data.workspace().or_report(sink)?;
        let encryption = encryption(&root.module, folder.static_values(&root.inputs, &workspace), sink)?;
        Ok(Storage { folder, backend: BackendConfig::default(), encryption, workspace })
    }

    pub fn history(&self) -> History {
        History::new(self.folder.history_path(), &self.encryption.state)
    }

    pub fn connect(&self) -> Result<Backend, Diagnostic> {
        Backend::connect(&self.backend, &self.folder.data, &self.encryption.state)
    }

    /// The current workspace's state, without a lock.
    pub fn open(&self, files: &StateFiles) -> Result<Store, Diagnostic> {
        log::info!("opening workspace {} of the {} backend", self.workspace, self.backend.kind);
        let store = self.connect()?.open(&self.workspace, files)?;
        let folder = self.folder.clone();
        store.describe_states_with(move |state| described(&folder, state));
        Ok(store)
    }

    /// Takes the lock, unless `access` is without one. `purpose` is shown to whoever finds it held.
    pub fn open_locked(&self, access: &Access<'_>, purpose: &str) -> Result<Store, Diagnostic> {
        let store = self.open(&access.files)?;
        if let Some(locking) = &access.locking {
            locking.lock(&store, purpose)?;
        }
        Ok(store)
    }

    /// Reads without a lock. It gives `None` if nothing was ever stored.
    pub fn read(&self, files: &StateFiles, sink: &Sink) -> Result<Option<State>, Reported> {
        self.open(files).or_report(sink)?.read(sink)
    }

    /// Begins the record of a run that is about to write to `store`.
    pub(crate) fn record(
        &self,
        store: &Store,
        command: &str,
        mode: PlanMode,
        detail: Option<String>,
        sink: &Sink,
    ) -> Recorder {
        let (environment, workspace) = (&self.folder.environment, &*self.workspace);
        self.history().begin(Heading { environment, workspace, command, mode, detail, serial: store.serial() }, sink)
    }

    /// Has `write` change the state outside an apply, and puts that in the history.
    pub(crate) fn edit(
        &self,
        store: &Store,
        edit: Edit,
        sink: &Sink,
        write: impl FnOnce() -> Result<(), Reported>,
    ) -> Result<(), Reported> {
        let recorder = self.record(store, edit.command, PlanMode::Normal, edit.detail, sink);
        let written = write();
        if written.is_ok() {
            recorder.note_done(edit.steps);
        }
        recorder.end(store.serial(), sink);
        written
    }
}

impl Locking<'_> {
    pub(crate) fn lock(&self, store: &Store, purpose: &str) -> Result<(), Diagnostic> {
        let mut announced = false;
        let mut keep_waiting = || {
            if !announced {
                (self.announce_wait)();
                announced = true;
            }
            !self.cancellation.is_cancelled()
        };
        store.lock(purpose, &self.terms, &mut keep_waiting)
    }
}

/// The root module's `backend` or `cloud` block, evaluated for a workspace.
pub fn declared_backend(root: &Root, folder: &Folder, workspace: &str) -> Result<Option<DeclaredBackend>, Errors> {
    let Some((kind, body, header)) = root.module.state_block() else { return Ok(None) };
    if kind == "cloud" && root.module.cloud.is_none() {
        let error = Diagnostic::error("There is no backend named \"cloud\"").at(header);
        return Err(error.hint("Write a cloud block in its place, with no label.").into());
    }
    let scope = StaticScope::new(&root.module, folder.static_values(&root.inputs, workspace));
    DeclaredBackend::decode(kind, body, header, &scope).map(Some)
}

/// As `show -json` prints it. During a migration the providers may not be installed yet.
fn described(folder: &Folder, state: &State) -> Option<String> {
    let state = state.clone().with_qualified_providers([]);
    let schemas = state_schemas(folder, &state, &Sink::ignoring()).ok()?;
    terrane_render::json::state(Some(&state), &schemas).ok()
}

pub fn encryption(root: &Module, values: StaticValues<'_>, sink: &Sink) -> Result<Encryption, Reported> {
    let block = root.encryption.as_ref().map(|block| &block.body);
    Encryption::decode(values.environment, block, &StaticScope::new(root, values), sink)
}
