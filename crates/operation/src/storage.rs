use terrane_config::{Module, StaticScope, StaticValues};
use terrane_diagnostic::{Diagnostic, Diagnostics};
use terrane_provider::Cancellation;
use terrane_store::{Backend, BackendConfig, DeclaredBackend, Encryption, LockTerms, StateFiles, Store};

use crate::{Folder, History, Root};

/// Where the state is kept, and how. Making one dials nothing.
#[derive(Clone)]
pub struct Storage {
    pub backend: BackendConfig,
    pub encryption: Encryption,
    pub workspace: String,
}

/// How a command opens the state. The default reads the usual file, without a lock.
#[derive(Default)]
pub struct Access<'a> {
    pub files: StateFiles,
    pub locking: Option<Locking<'a>>,
}

pub struct Locking<'a> {
    /// Shown to whoever finds the lock held, such as `OperationTypeApply`.
    pub operation: &'a str,
    pub terms: LockTerms,
    pub cancellation: &'a Cancellation,
    /// Called once, if the lock is held and there is time to wait for it.
    pub announce_wait: Box<dyn Fn() + 'a>,
}

/// What the root module says about its state.
pub struct Declared {
    pub backend: Option<DeclaredBackend>,
    pub encryption: Encryption,
    pub workspace: String,
}

impl Declared {
    pub fn of(root: &Root, folder: &Folder, diagnostics: &mut Diagnostics) -> Option<Declared> {
        let Storage { encryption, workspace, .. } = Storage::of_files(root, folder, diagnostics)?;
        let scope = StaticScope::new(&root.module, folder.static_values(&root.inputs, &workspace));
        let backend = match (&root.module.backend, &root.module.cloud) {
            (Some(block), _) => Some(DeclaredBackend::decode(&block.kind.value, &block.body, &block.span, &scope)),
            (None, Some(block)) => Some(DeclaredBackend::decode("cloud", &block.body, &block.span, &scope)),
            (None, None) => None,
        };
        Some(Declared { backend: diagnostics.ok(backend.transpose())?, encryption, workspace })
    }
}

impl Storage {
    /// Fails unless `init` has recorded the backend that the root module declares.
    pub fn of(root: &Root, folder: &Folder, diagnostics: &mut Diagnostics) -> Option<Storage> {
        let Declared { backend, encryption, workspace } = Declared::of(root, folder, diagnostics)?;
        let backend = diagnostics.ok(folder.data.backend(backend.as_ref()))?;
        diagnostics.extend(backend.deprecations(None));
        Some(Storage { backend, encryption, workspace })
    }

    /// Local files, whatever backend the root module declares.
    pub fn of_files(root: &Root, folder: &Folder, diagnostics: &mut Diagnostics) -> Option<Storage> {
        let workspace = diagnostics.ok(folder.data.workspace())?;
        let encryption = encryption(&root.module, folder.static_values(&root.inputs, &workspace), diagnostics)?;
        Some(Storage { backend: BackendConfig::default(), encryption, workspace })
    }

    pub fn history(&self, folder: &Folder) -> History {
        History::new(&folder.install.data_dir, &self.encryption.state)
    }

    pub fn connect(&self, folder: &Folder) -> Result<Backend, Diagnostic> {
        Backend::connect(&self.backend, &folder.data, &self.encryption.state)
    }

    /// The current workspace's state, locked if `access` asks for that.
    pub fn open(&self, folder: &Folder, access: &Access<'_>) -> Result<Store, Diagnostic> {
        log::info!("opening workspace {} of the {} backend", self.workspace, self.backend.kind);
        let store = self.connect(folder)?.open(&self.workspace, &access.files)?;
        if let Some(locking) = &access.locking {
            locking.lock(&store)?;
        }
        Ok(store)
    }
}

impl Locking<'_> {
    pub fn lock(&self, store: &Store) -> Result<(), Diagnostic> {
        let mut announced = false;
        store.lock(self.operation, &self.terms, &mut || {
            if !std::mem::replace(&mut announced, true) {
                (self.announce_wait)();
            }
            !self.cancellation.is_cancelled()
        })
    }
}

pub(crate) fn encryption(root: &Module, values: StaticValues<'_>, diagnostics: &mut Diagnostics) -> Option<Encryption> {
    let scope = StaticScope::new(root, values);
    Encryption::decode(root.encryption.as_ref().map(|block| &block.body), &scope, diagnostics)
}
