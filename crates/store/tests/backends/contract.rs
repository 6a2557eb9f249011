//! What every backend promises.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use terrane_diagnostic::{Diagnostic, OrReport, Reported, Sink};
use terrane_environment::Environment;
use terrane_hosts::HostSettings;
use terrane_model::{Journal, ProviderAddress, ProviderSource, Record, State};
use terrane_store::{Backend, BackendConfig, Cipher, DataFolder, JournalSettings, LockTerms, StateFiles, Store};

const RIVALS: usize = 8;

/// What ends the lock of a run that has died.
#[derive(PartialEq)]
pub enum Locks {
    Forceable,
    EndWithHolder,
}

/// A backend, as one machine sees it.
pub struct Subject {
    config: BackendConfig,
    /// The root folder of its runs.
    root: tempfile::TempDir,
    pub cipher: Cipher,
    pub hosts: HostSettings,
    /// Its applies store a snapshot whenever they can.
    pub has_eager_snapshots: bool,
}

pub fn made(name: &str) -> Record {
    let provider = ProviderAddress::root_default(ProviderSource::implied("t"));
    Record::Object {
        address: format!("t.{name}").parse().unwrap(),
        deposed: None,
        provider,
        object: Some(Arc::default()),
    }
}

/// Gives the result with the text of the warnings, or else the error.
pub fn observe<T>(work: impl FnOnce(&Sink) -> Result<T, Reported>) -> Result<(T, String), Diagnostic> {
    let (result, mut diagnostics) = Sink::collect(work);
    let Ok(value) = result else { return Err(diagnostics.pop().unwrap()) };
    let warnings = diagnostics.iter().map(|warning| format!("{}: {}\n", warning.summary, warning.detail)).collect();
    Ok((value, warnings))
}

fn read(store: &Store) -> Option<State> {
    store.read(&Sink::ignoring()).unwrap()
}

pub fn try_lock(store: &Store) -> Result<(), Diagnostic> {
    store.lock("OperationTypeApply", &LockTerms::default(), &mut || false)
}

pub fn lock_id(refusal: &Diagnostic) -> String {
    refusal.detail.split_whitespace().skip_while(|word| *word != "ID:").nth(1).unwrap().to_owned()
}

/// An apply that makes one object.
pub fn apply(store: &Store, name: &str) {
    let mut state = read(store).unwrap_or_default();
    let journal = store.begin(JournalSettings::default(), &Sink::ignoring()).unwrap();
    journal.record(&made(name)).unwrap();
    state.apply(&made(name));
    journal.finish(&state, &Sink::ignoring()).unwrap();
}

impl Subject {
    pub fn new(kind: &str, arguments: serde_json::Value) -> Subject {
        let arguments = terrane_value::json::decode_implied(&arguments.to_string()).unwrap();
        let config = BackendConfig::from_value(kind, &arguments).unwrap();
        Subject {
            config,
            root: tempfile::tempdir().unwrap(),
            cipher: Cipher::default(),
            hosts: HostSettings::default(),
            has_eager_snapshots: false,
        }
    }

    /// The same backend, from a fresh folder.
    pub fn on_another_runner(&self) -> Subject {
        Subject {
            config: self.config.clone(),
            root: tempfile::tempdir().unwrap(),
            cipher: self.cipher.clone(),
            hosts: self.hosts.clone(),
            ..*self
        }
    }

    pub fn folder(&self) -> &Path {
        self.root.path()
    }

    pub fn environment(&self) -> Environment {
        crate::environment().in_folder(self.folder())
    }

    pub fn backend(&self) -> Backend {
        let folder = DataFolder::new(&self.environment(), ".terraform").with_hosts(&self.hosts);
        Backend::connect(&self.config, &folder, &self.cipher).unwrap()
    }

    /// Why the state cannot be opened and read, if it cannot.
    pub fn first_error(&self) -> Option<String> {
        let read = observe(|sink| self.backend().open("default", &StateFiles::default()).or_report(sink)?.read(sink));
        read.err().map(|error| error.detail.clone())
    }

    pub fn check(&self, locks: Locks) {
        self.check_without_workspaces(locks);
        self.workspaces_are_apart();
    }

    pub fn check_without_workspaces(&self, locks: Locks) {
        assert_eq!(read(&self.store("default")), None);
        self.rivals_never_hold_the_lock_together();
        self.a_lock_refuses_others(locks);
        self.a_killed_apply_is_recovered();
    }

    /// Each has a connection of its own, as another process would.
    pub fn store(&self, workspace: &str) -> Store {
        self.backend().open(workspace, &StateFiles::default()).unwrap()
    }

    /// They start with no state at all, where locks are at their weakest.
    fn rivals_never_hold_the_lock_together(&self) {
        let is_held = AtomicBool::new(false);
        let rival = |number: usize| {
            let store = self.store("default");
            let terms = LockTerms { timeout: Duration::from_secs(300), ..LockTerms::default() };
            store.lock("OperationTypeApply", &terms, &mut || true).unwrap();
            assert!(!is_held.swap(true, Ordering::SeqCst), "two hold the lock");
            apply(&store, &format!("rival{number}"));
            is_held.store(false, Ordering::SeqCst);
            store.unlock().unwrap();
        };
        std::thread::scope(|scope| {
            for number in 0..RIVALS {
                scope.spawn(move || rival(number));
            }
        });
        let state = read(&self.store("default")).unwrap();
        assert_eq!((state.instances().count(), state.serial), (RIVALS, RIVALS as u64));
    }

    fn a_lock_refuses_others(&self, locks: Locks) {
        let holder = self.store("default");
        let other = self.store("default");
        try_lock(&holder).unwrap();
        apply(&holder, "held");
        let refusal = try_lock(&other).unwrap_err();
        assert!(refusal.detail.contains("Another run holds the lock"), "{refusal:?}");
        assert!(read(&other).is_some());
        assert!(other.force_unlock("12345").is_err());
        assert!(try_lock(&other).is_err());
        if locks == Locks::Forceable {
            other.force_unlock(&lock_id(&refusal)).unwrap();
            try_lock(&other).unwrap();
            // The first holder must not take away the lock of the second.
            assert!(holder.unlock().is_err() && try_lock(&holder).is_err());
        } else {
            drop(holder);
            try_lock(&other).unwrap();
        }
        other.unlock().unwrap();
    }

    fn a_killed_apply_is_recovered(&self) {
        let store = self.store("default");
        let before = read(&store).unwrap().instances().count();
        store.begin(JournalSettings::default(), &Sink::ignoring()).unwrap().record(&made("killed")).unwrap();
        apply(&self.store("default"), "next");
        let (state, warnings) = Sink::collect(|sink| store.read(sink));
        assert_eq!(state.unwrap().unwrap().instances().count(), before + 2);
        assert!(warnings.is_empty());
    }

    fn workspaces_are_apart(&self) {
        let backend = self.backend();
        let default = self.store("default");
        let before = read(&default);
        try_lock(&default).unwrap();
        for name in ["b+c@d", "a"] {
            backend.create_workspace(name, None, Some(&LockTerms::default()), &Sink::ignoring()).unwrap();
        }
        assert_eq!(backend.workspaces().unwrap(), ["default", "a", "b+c@d"]);
        let other = self.store("b+c@d");
        try_lock(&other).unwrap();
        apply(&other, "apart");
        other.unlock().unwrap();
        assert_eq!(read(&other).unwrap().instances().count(), 1);
        assert_eq!(read(&default), before);

        backend.delete_workspace("b+c@d").unwrap();
        assert_eq!(backend.workspaces().unwrap(), ["default", "a"]);
        assert_eq!(read(&other), None);
    }
}
