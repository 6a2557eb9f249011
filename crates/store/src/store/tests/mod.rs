//! Local files and their journals. `remote` has the backends that hold pieces.

mod remote;
mod server;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use terrane_diagnostic::{Diagnostic, Sink};
use terrane_environment::Environment;
use terrane_model::state::{Attributes, Call, Object};
use terrane_model::{DeposedKey, Journal, Operation, ProviderAddress, ProviderSource, Record, Results, State};

use super::{JournalSettings, JournaledWrite, Store};
use crate::encryption::tests::cipher;
use crate::{Backend, BackendConfig, Cipher, DataFolder, StateFiles};

struct Folder {
    top: tempfile::TempDir,
    cipher: Cipher,
}

impl Folder {
    fn new(cipher: Cipher) -> Folder {
        Folder { top: tempfile::tempdir().unwrap(), cipher }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.top.path().join(name)
    }

    fn store_with(&self, files: StateFiles) -> Store {
        let backend = Backend::connect(
            &BackendConfig::default(),
            &DataFolder::new(&Environment::isolated(self.top.path()), "data"),
            &self.cipher,
        );
        backend.unwrap().open("default", &StateFiles { state: Some(self.path("state")), ..files }).unwrap()
    }

    fn store(&self) -> Store {
        self.store_with(StateFiles::default())
    }

    /// The state, and the text of the warnings.
    fn read(&self) -> (State, String) {
        read(&self.store())
    }

    fn names(&self) -> Vec<String> {
        let mut names: Vec<_> =
            fs::read_dir(self.top.path()).unwrap().map(|it| it.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// Records, and then dies.
    fn crash_after(&self, records: &[Record]) {
        record_all(&begin(&self.store()), records);
    }

    /// Gives the text of the warnings.
    fn finish(&self, journal: JournaledWrite, state: &State) -> Result<String, Diagnostic> {
        let (finished, diagnostics) = Sink::collect(|sink| journal.finish(state, self.top.path(), sink));
        finished.map(|()| told(&diagnostics))
    }
}

fn read(store: &Store) -> (State, String) {
    let (state, diagnostics) = Sink::collect(|sink| store.read(sink).unwrap().unwrap_or_default());
    (state, told(&diagnostics))
}

fn told(diagnostics: &[Diagnostic]) -> String {
    diagnostics.iter().map(|it| format!("{}: {}\n", it.summary, it.detail)).collect()
}

fn begin(store: &Store) -> JournaledWrite {
    store.begin(JournalSettings::default(), &Sink::ignoring()).unwrap()
}

fn record_all(journal: &JournaledWrite, records: &[Record]) {
    records.iter().for_each(|record| journal.record(record).unwrap());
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

fn after(records: &[Record]) -> State {
    let mut state = State::default();
    records.iter().for_each(|record| state.apply(record));
    state
}

fn prior() -> State {
    after(&[made("t.old", "moved"), made("t.web", "blue"), made("t.gone", "doomed")])
}

/// A move, a create with provisioners, a create-first replacement, a failed one, and a delete.
fn script() -> Vec<Record> {
    let (web, key) = ("t.web".parse().unwrap(), DeposedKey(7));
    vec![
        Record::Baseline(Arc::new(after(&[made("t.new", "moved"), made("t.web", "blue"), made("t.gone", "doomed")]))),
        intent("t.a[0]", None, Operation::Create),
        put("t.a[0]", None, Some(Object { tainted: true, ..object("first") })),
        Record::Depose { address: Clone::clone(&web), key },
        intent("t.web", None, Operation::Create),
        made("t.a[0]", "first"),
        made("t.web", "green"),
        intent("t.web", Some(key), Operation::Delete),
        put("t.web", Some(key), None),
        Record::Depose { address: Clone::clone(&web), key },
        Record::Restore { address: web, key },
        intent("t.gone", None, Operation::Delete),
        put("t.gone", None, None),
        Record::Results(Results::default()),
    ]
}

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

fn length(path: &Path) -> u64 {
    path.metadata().unwrap().len()
}

#[test]
fn a_journal_cut_at_any_byte_recovers_from_any_snapshot_that_it_names() {
    // Encrypted lines have the same framing, so a sample of their cuts will do.
    for (cipher, stride) in [(Cipher::default(), 1), (cipher("aes_gcm.chest", None), 17)] {
        let (folder, script) = (Folder::new(cipher), script());
        let (state_path, journal_path) = (folder.path("state"), folder.path("state.journal"));
        write(&folder.store(), &prior());
        // Where each record ends, and each snapshot with the place from which it may be on disk.
        let (mut ends, mut snapshots) = (Vec::new(), vec![(0, fs::read(&state_path).unwrap())]);
        let journal = begin(&folder.store()).without_threads();
        for (number, record) in script.iter().enumerate() {
            journal.record(record).unwrap();
            ends.push(length(&journal_path));
            if [3, 8].contains(&number) {
                journal.snapshot_now();
                snapshots.push((length(&journal_path), fs::read(&state_path).unwrap()));
            }
        }
        drop(journal);
        let whole = fs::read(&journal_path).unwrap();
        assert_eq!(String::from_utf8_lossy(&whole).contains("green"), !folder.cipher.encrypts());

        for (earliest, snapshot) in snapshots {
            fs::write(&state_path, snapshot).unwrap();
            fs::write(&journal_path, &whole).unwrap();
            let file = fs::File::options().write(true).open(&journal_path).unwrap();
            for cut in (earliest..=whole.len() as u64).rev().step_by(stride) {
                file.set_len(cut).unwrap();
                let done = &script[..ends.partition_point(|end| *end <= cut)];
                let (state, warnings) = folder.read();
                assert!(state.says_the_same_as(&if done.is_empty() { prior() } else { after(done) }), "cut at {cut}");
                let in_flight = in_flight_after(done);
                assert!(in_flight.iter().all(|named| warnings.contains(named)), "cut at {cut}: {warnings}");
                assert_eq!(warnings.matches("\n  - ").count(), in_flight.len(), "cut at {cut}: {warnings}");
            }
        }
    }
}

#[test]
fn a_journal_of_version_1_is_replayed() {
    let folder = Folder::new(Cipher::default());
    fs::write(folder.path("state.journal"), include_bytes!("../../fixtures/journal-1")).unwrap();
    let (state, warnings) = folder.read();
    assert!(state.says_the_same_as(&after(&script())) && warnings.contains("t.b may exist"), "{warnings}");
}

#[test]
fn a_journal_of_version_2_is_replayed() {
    let folder = Folder::new(Cipher::default());
    fs::write(folder.path("state.journal"), include_bytes!("../../fixtures/journal-2")).unwrap();
    let (state, _) = folder.read();
    assert!(state.object(&"t.kept".parse().unwrap(), None).unwrap().skip_destroy);
    assert!(state.resources[&"t.failed".parse().unwrap()].instances.is_empty());
}

#[test]
fn only_a_write_retires_a_journal_and_the_serial_tells_each_view_apart() {
    let folder = Folder::new(Cipher::default());
    write(&folder.store(), &prior());
    folder.crash_after(&script()[..3]);
    let (recovered, _) = folder.read();
    assert!(recovered.serial == 2 && folder.path("state.journal").exists());

    folder.crash_after(&[made("t.later", "x")]);
    let (again, _) = folder.read();
    assert_eq!((again.serial, again.instances().count(), &again.lineage), (3, 5, &recovered.lineage));

    write(&folder.store(), &again);
    assert_eq!((folder.read(), folder.names()), ((again, String::new()), vec!["state".into(), "state.backup".into()]));
}

#[test]
fn a_journal_that_the_state_has_left_behind_is_listed_and_kept() {
    let folder = Folder::new(Cipher::default());
    folder.crash_after(&[
        intent("t.a", None, Operation::Create),
        made("t.a", "i-123"),
        intent("t.b", None, Operation::Create),
    ]);
    fs::write(folder.path("state"), prior().to_json().unwrap()).unwrap();
    let (state, warnings) = folder.read();
    assert!(state.says_the_same_as(&prior()));
    assert!(
        ["moved on", "t.a was created or updated, with id \"i-123\"", "t.b may exist"]
            .iter()
            .all(|it| warnings.contains(it)),
        "{warnings}"
    );

    write(&folder.store(), &state);
    assert!(folder.names().iter().any(|name| name.ends_with(".kept")));
    let warnings = folder.read().1;
    assert!(warnings.contains("t.a may exist") && warnings.contains("t.b may exist") && !warnings.contains("moved on"));
}

#[test]
fn what_may_exist_stays_named_until_it_is_imported_or_an_apply_has_ended() {
    let folder = Folder::new(Cipher::default());
    let named = || Vec::from_iter(folder.read().0.in_doubt.iter().map(|call| call.address.to_string()));
    for address in ["t.a", "t.b", "t.c"] {
        folder.crash_after(&[intent(address, None, Operation::Create)]);
    }
    // The second object at an address says nothing of the first.
    folder.crash_after(&[intent("t.c", None, Operation::Create), made("t.c", "again")]);
    assert_eq!(named(), ["t.a", "t.b", "t.c"]);

    write(&folder.store(), &after(&[made("t.a", "imported"), made("t.c", "again")]));
    assert_eq!(named(), ["t.b", "t.c"]);

    folder.finish(begin(&folder.store()), &folder.read().0).unwrap();
    assert!(named().is_empty() && !fs::read_to_string(folder.path("state")).unwrap().contains("terrane"));
}

#[test]
fn a_file_that_was_changed_meanwhile_is_not_overwritten() {
    let folder = Folder::new(Cipher::default());
    let journal = begin(&folder.store()).without_threads();
    let records = [intent("t.a", None, Operation::Create), made("t.a", "ours")];
    record_all(&journal, &records);
    let theirs = prior().to_json().unwrap();
    fs::write(folder.path("state"), &theirs).unwrap();
    let error = folder.finish(journal, &after(&records)).unwrap_err();
    assert!(error.detail.contains("t.a was created or updated, with id \"ours\""), "{error:?}");
    assert_eq!(fs::read_to_string(folder.path("state")).unwrap(), theirs);
}

#[test]
fn a_link_shares_its_targets_journal_and_one_of_version_1_is_found_beside_it() {
    let folder = Folder::new(Cipher::default());
    terrane_os::fs::symlink("real", folder.path("state")).unwrap();
    fs::write(folder.path("state.journal"), include_bytes!("../../fixtures/journal-1")).unwrap();
    folder.crash_after(&[made("t.later", "x")]);
    assert_eq!(folder.names(), ["real", "real.journal", "state"]);
    assert_eq!(folder.read().0.instances().count(), after(&script()).instances().count() + 1);
}

#[test]
fn damage_inside_a_journal_is_told_and_the_journal_kept() {
    let folder = Folder::new(Cipher::default());
    folder.crash_after(&[made("t.a", "one"), made("t.b", "two"), made("t.c", "three")]);
    let text = fs::read_to_string(folder.path("state.journal")).unwrap();
    fs::write(folder.path("state.journal"), text.replace("two", "tw0")).unwrap();
    let (state, warnings) = folder.read();
    assert!(state.says_the_same_as(&after(&[made("t.a", "one")])) && warnings.contains("is damaged"));
    write(&folder.store(), &state);
    assert!(folder.names().iter().any(|name| name.ends_with(".kept")));
}

#[test]
fn a_journal_in_use_is_read_in_silence_and_never_taken_over() {
    let folder = Folder::new(Cipher::default());
    let journal = begin(&folder.store());
    let records = [made("t.a", "x"), intent("t.b", None, Operation::Create)];
    records.iter().for_each(|record| journal.record(record).unwrap());
    let (state, warnings) = folder.read();
    assert!(state.says_the_same_as(&after(&records)) && warnings.is_empty());
    assert!(folder.store().write(&prior(), &Sink::ignoring()).is_err());

    // The call never got an outcome, as when its provider dies.
    folder.finish(journal, &state).unwrap();
    assert!(folder.read().1.contains("t.b may exist"));
}

#[test]
fn the_backup_is_the_state_before_the_run_and_no_change_is_no_write() {
    let folder = Folder::new(Cipher::default());
    write(&folder.store(), &prior());
    let before = fs::read(folder.path("state")).unwrap();
    folder.finish(begin(&folder.store()), &prior()).unwrap();
    assert_eq!((folder.names(), fs::read(folder.path("state")).unwrap()), (vec!["state".to_owned()], before.clone()));

    let store = folder.store();
    [after(&script()), State::default()].iter().for_each(|state| write(&store, state));
    assert_eq!((folder.read().0.serial, fs::read(folder.path("state.backup")).unwrap()), (3, before));
}

#[test]
fn dated_backups_never_replace_each_other() {
    let folder = Folder::new(Cipher::default());
    for state in [prior(), after(&script()), State::default(), prior()] {
        write(&folder.store().with_dated_backup(), &state);
    }
    assert_eq!(folder.names().iter().filter(|name| name.ends_with(".backup")).count(), 3);
}

#[test]
fn state_out_leaves_the_input_alone_and_has_the_journal() {
    let folder = Folder::new(Cipher::default());
    write(&folder.store(), &prior());
    let store = folder.store_with(StateFiles { state_out: Some(folder.path("out")), ..StateFiles::default() });
    let (before, _) = read(&store);
    begin(&store).record(&made("t.a", "x")).unwrap();
    assert_eq!(folder.read().0, before);
    for ending in ["", ".journal"] {
        fs::rename(folder.path(&format!("out{ending}")), folder.path(&format!("state{ending}"))).unwrap();
    }
    let (state, _) = folder.read();
    assert_eq!((state.instances().count(), state.lineage), (4, before.lineage));
}

#[test]
fn a_damaged_state_is_never_overwritten() {
    let folder = Folder::new(Cipher::default());
    for bytes in [&b"{\"version\": 4, \"resou"[..], b"\0\0\0\0", b"{\"version\": 4, \"lineage\": \"\xff\"}"] {
        fs::write(folder.path("state"), bytes).unwrap();
        let store = folder.store();
        assert!(
            store.write(&prior(), &Sink::ignoring()).is_err()
                && store.begin(JournalSettings::default(), &Sink::ignoring()).is_err()
        );
        assert_eq!((fs::read(folder.path("state")).unwrap(), folder.names().len()), (bytes.to_vec(), 1));
    }
}

#[test]
fn turning_encryption_on_leaves_no_plain_copy() {
    let mut folder = Folder::new(Cipher::default());
    write(&folder.store(), &prior());
    folder.cipher = cipher("aes_gcm.chest", Some("unencrypted.plain"));
    write(&folder.store(), &prior());
    assert_eq!(folder.names(), ["state", "state.backup"]);
    assert!(folder.names().iter().all(|name| !fs::read_to_string(folder.path(name)).unwrap().contains("blue")));
}
