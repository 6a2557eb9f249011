//! What the tests of a workspace's state share: a folder to run in, and the records of an apply.

mod local;
mod remote;
mod server;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use terrane_diagnostic::{Diagnostic, Sink};
use terrane_environment::Environment;
use terrane_model::state::{Attributes, Call, Object};
use terrane_model::{
    DeposedKey, InstanceAddress, Journal, Operation, ProviderAddress, ProviderSource, Record, Results, State,
};

use super::{JournalSettings, JournaledWrite, Store};
use crate::encryption::tests::cipher;
use crate::{Backend, BackendConfig, Cipher, DataFolder, StateFiles, read_state_file};

/// The root folder of a run, whose local state is the file `state`.
struct Folder {
    root: tempfile::TempDir,
    cipher: Cipher,
}

impl Folder {
    fn new(cipher: Cipher) -> Folder {
        Folder { root: tempfile::tempdir().unwrap(), cipher }
    }

    fn environment(&self) -> Environment {
        Environment::isolated(self.root.path())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    fn store_with(&self, files: StateFiles) -> Store {
        let data = DataFolder::new(&self.environment(), "data");
        let backend = Backend::connect(&BackendConfig::default(), &data, &self.cipher).unwrap();
        backend.open("default", &StateFiles { state: Some("state".into()), ..files }).unwrap()
    }

    fn store(&self) -> Store {
        self.store_with(StateFiles::default())
    }

    /// The state, and the text of the warnings.
    fn read(&self) -> (State, String) {
        read(&self.store())
    }

    fn names(&self) -> Vec<String> {
        let mut names: Vec<_> = fs::read_dir(self.root.path())
            .unwrap()
            .map(|entry| entry.unwrap().file_name().into_string().unwrap())
            .collect();
        names.sort();
        names
    }

    /// Records, and then dies.
    fn crash_after(&self, records: &[Record]) {
        record_all(&begin(&self.store()), records);
    }

    fn errored_state(&self) -> State {
        read_state_file(&self.environment(), Path::new("errored.tfstate"), &self.cipher, &Sink::ignoring()).unwrap()
    }
}

/// Gives the text of the warnings, or the error.
fn finish(journal: JournaledWrite, state: &State) -> Result<String, Diagnostic> {
    let (finished, mut diagnostics) = Sink::collect(|sink| journal.finish(state, sink));
    match finished {
        Ok(()) => Ok(told(&diagnostics)),
        Err(_) => Err(diagnostics.pop().unwrap()),
    }
}

fn read(store: &Store) -> (State, String) {
    let (state, diagnostics) = Sink::collect(|sink| store.read(sink).unwrap().unwrap_or_default());
    (state, told(&diagnostics))
}

fn told(diagnostics: &[Diagnostic]) -> String {
    diagnostics.iter().map(|diagnostic| format!("{}: {}\n", diagnostic.summary, diagnostic.detail)).collect()
}

fn begin(store: &Store) -> JournaledWrite {
    store.begin(JournalSettings::default(), &Sink::ignoring()).unwrap()
}

fn record_all(journal: &JournaledWrite, records: &[Record]) {
    for record in records {
        journal.record(record).unwrap();
    }
}

fn write(store: &Store, state: &State) {
    store.write(state, &Sink::ignoring()).unwrap();
}

fn put(address: &str, deposed: Option<DeposedKey>, object: Option<Object>) -> Record {
    let provider = ProviderAddress::root_default(ProviderSource::implied("t"));
    Record::Object { address: address.parse().unwrap(), deposed, provider, object: object.map(Arc::new) }
}

fn object(id: &str) -> Object {
    Object { attributes: Attributes::Json(format!(r#"{{"id":"{id}"}}"#).into()), ..Object::default() }
}

fn made(address: &str, id: &str) -> Record {
    put(address, None, Some(object(id)))
}

fn intent(address: &str, deposed: Option<DeposedKey>, operation: Operation) -> Record {
    Record::Intent { call: Call { address: address.parse().unwrap(), deposed, operation }, inert: false }
}

/// The state that these records lead to from an empty one.
fn after(records: &[Record]) -> State {
    let mut state = State::default();
    for record in records {
        state.apply(record);
    }
    state
}

fn prior() -> State {
    after(&[made("t.old", "moved"), made("t.web", "blue"), made("t.gone", "doomed")])
}

/// A move, a create with provisioners, a create-first replacement, a failed one, and a delete.
fn script() -> Vec<Record> {
    let web: InstanceAddress = "t.web".parse().unwrap();
    let key = DeposedKey(7);
    vec![
        Record::Baseline(Arc::new(after(&[made("t.new", "moved"), made("t.web", "blue"), made("t.gone", "doomed")]))),
        intent("t.a[0]", None, Operation::Create),
        put("t.a[0]", None, Some(Object { tainted: true, ..object("first") })),
        Record::Depose { address: web.clone(), key },
        intent("t.web", None, Operation::Create),
        made("t.a[0]", "first"),
        made("t.web", "green"),
        intent("t.web", Some(key), Operation::Delete),
        put("t.web", Some(key), None),
        Record::Depose { address: web.clone(), key },
        Record::Restore { address: web, key },
        intent("t.gone", None, Operation::Delete),
        put("t.gone", None, None),
        Record::Results(Results::default()),
    ]
}

/// How a warning would begin the line of each call that has no outcome.
fn in_flight_after(records: &[Record]) -> Vec<String> {
    let mut open = Vec::new();
    for record in records {
        match record {
            Record::Intent { call, .. } => open.push(format!("- {} ", call.address)),
            Record::Object { address, .. } => open.retain(|named| *named != format!("- {address} ")),
            _ => {}
        }
    }
    open
}
