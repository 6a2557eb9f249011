//! The journal in a backend, and writes that must not land on another run's state.

use super::server::{Contents, Server};
use super::*;
use crate::workspace::{Backup, Persister};
use crate::{LockTerms, edit};

/// A machine with a data folder of its own.
struct Runner {
    folder: Folder,
    server: Arc<Server>,
}

impl Runner {
    fn new() -> Runner {
        Runner { folder: Folder::new(Cipher::default()), server: Arc::default() }
    }

    fn colleague(&self) -> Runner {
        Runner { server: self.server.clone(), ..Runner::new() }
    }

    fn store(&self) -> Store {
        let journals = vec![self.folder.path("journal")];
        let persister = Persister::new(self.server.clone(), &self.folder.cipher, journals, Backup::None);
        Store::new(persister, &self.folder.environment())
    }

    fn begin(&self) -> JournaledWrite {
        begin(&self.store()).without_threads()
    }

    fn read(&self) -> (State, String) {
        read(&self.store())
    }

    fn backend(&self) -> parking_lot::MutexGuard<'_, Contents> {
        self.server.0.lock()
    }
}

fn creation(address: &str) -> [Record; 2] {
    [intent(address, None, Operation::Create), made(address, address)]
}

fn in_doubt(state: &State) -> Vec<String> {
    state.in_doubt.iter().map(|call| call.address.to_string()).collect()
}

#[test]
fn at_each_intent_another_runner_has_all_that_came_before_whenever_snapshots_were_taken() {
    let script = script();
    for snapshot_after in 0..script.len() {
        let runner = Runner::new();
        write(&runner.store(), &prior());
        let journal = runner.begin();
        for (number, record) in script.iter().enumerate() {
            journal.record(record).unwrap();
            if number == snapshot_after {
                journal.snapshot_now();
            }
            if matches!(record, Record::Intent { .. }) {
                let done = &script[..=number];
                let (state, warnings) = runner.colleague().read();
                assert!(state.says_the_same_as(&after(done)), "record {number}");
                assert!(in_flight_after(done).iter().all(|named| warnings.contains(named)), "{warnings}");
                assert_eq!(state.in_doubt.len(), in_flight_after(done).len());
            }
        }
        assert_eq!(finish(journal, &after(&script)).unwrap(), "");
        assert!(runner.backend().pieces.is_empty() && runner.colleague().read().1.is_empty());
    }
}

#[test]
fn many_threads_each_find_their_intent_in_the_backend() {
    let runner = Runner::new();
    let journal = runner.begin();
    let work = |thread: usize| {
        for number in 0..10 {
            let address = format!("t.a{thread}[{number}]");
            let [intent, outcome] = creation(&address);
            journal.record(&intent).unwrap();
            assert!(in_doubt(&runner.colleague().read().0).contains(&address));
            journal.record(&outcome).unwrap();
        }
    };
    std::thread::scope(|scope| {
        for thread in 0..8 {
            scope.spawn(move || work(thread));
        }
    });
}

#[test]
fn only_an_intent_that_reaches_outside_waits_for_the_backend() {
    let runner = Runner::new();
    let journal = runner.begin();
    let call = Call { address: "t.a".parse().unwrap(), deposed: None, operation: Operation::Create };
    record_all(&journal, &[Record::Intent { call, inert: true }, made("t.a", "x")]);
    assert!(runner.backend().versions.is_empty());
    record_all(&journal, &creation("t.b"));
    let backend = runner.backend();
    assert_eq!((backend.versions.len(), backend.pieces.len()), (1, 1));
}

#[test]
fn the_longer_of_the_local_journal_and_the_pieces_counts() {
    let runner = Runner::new();
    let journal = runner.begin();
    record_all(&journal, &creation("t.a"));
    let early = fs::read(runner.folder.path("journal")).unwrap();
    record_all(&journal, &[creation("t.b"), creation("t.c")].concat());
    drop(journal);
    assert_eq!(runner.read().0.instances().count(), 3);

    // As a cached data folder would have it.
    fs::write(runner.folder.path("journal"), early).unwrap();
    let (state, _) = runner.read();
    assert_eq!((state.instances().count(), in_doubt(&state)), (2, vec!["t.c".to_owned()]));
}

#[test]
fn a_takeover_stores_the_work_deletes_the_pieces_and_ousts_their_run() {
    let first = Runner::new();
    let records = [creation("t.a"), creation("t.b")].concat();
    let journal = first.begin();
    record_all(&journal, &records);
    drop(first.colleague().begin());
    assert!(first.backend().pieces.is_empty());

    let error = finish(journal, &after(&records)).unwrap_err();
    assert!(error.detail.contains("t.b was created") && !error.detail.contains("t.a"), "{error:?}");
    let (stored, _) = first.colleague().read();
    assert_eq!((stored.instances().count(), in_doubt(&stored)), (1, vec!["t.b".to_owned()]));
    let errored = first.folder.errored_state();
    assert!(errored.says_the_same_as(&after(&records)) && edit::check_push(&stored, &errored).is_err());
}

#[test]
fn a_local_journal_whose_work_another_runner_has_stored_goes_in_silence() {
    let first = Runner::new();
    record_all(&first.begin(), &[&creation("t.a")[..], &creation("t.b")[..1]].concat());
    drop(first.colleague().begin());
    assert!(!first.read().1.contains("moved on"));
    write(&first.store(), &first.read().0);
    assert!(first.folder.names().is_empty());
}

#[test]
fn a_reader_that_cannot_use_a_piece_says_so_and_leaves_it() {
    let spoilers: [fn(&mut Contents); 3] = [
        |backend| backend.refuses_pieces = true,
        |backend| backend.pieces.values_mut().for_each(|piece| piece.truncate(60)),
        |backend| backend.pieces.values_mut().for_each(|piece| *piece = br#"{"terrane_journal_piece":2}"#.to_vec()),
    ];
    for spoil in spoilers {
        let runner = Runner::new();
        record_all(&runner.begin(), &[creation("t.a"), creation("t.b")].concat());
        spoil(&mut runner.backend());
        let (state, warnings) = runner.colleague().read();
        assert!(warnings.contains("may be behind") && warnings.contains("t.a may exist"), "{warnings}");
        write(&runner.colleague().store(), &state);
        assert_eq!(runner.backend().pieces.len(), 2);
    }
}

#[test]
fn a_piece_of_version_1_is_replayed_from_where_its_snapshot_ends() {
    let runner = Runner::new();
    let state = include_bytes!("../../../../model/src/state/format/fixtures/terrane-key-2.tfstate");
    runner.backend().versions.push(state.to_vec());
    let piece = include_bytes!("../../fixtures/journal-piece-1");
    runner.backend().pieces.insert("00000000001234.000003".into(), piece.to_vec());
    let (state, _) = runner.read();
    assert!(state.says_the_same_as(&after(&[made("t.a", "a")])));
    assert_eq!(in_doubt(&state), ["t.b", "t.lost"]);
}

#[test]
fn a_write_whose_answer_was_lost_is_known_again() {
    for is_a_document_store in [false, true] {
        let runner = Runner::new();
        runner.backend().is_a_document_store = is_a_document_store;
        let journal = runner.begin();
        let records = [creation("t.a"), creation("t.b")].concat();
        record_all(&journal, &records[..2]);
        runner.backend().loses_an_answer = true;
        journal.snapshot_now();
        record_all(&journal, &records[2..]);
        finish(journal, &after(&records)).unwrap();
        assert!(runner.colleague().read().0.says_the_same_as(&after(&records)));
    }
}

#[test]
fn a_run_without_its_lock_starts_nothing_and_writes_no_state() {
    let runner = Runner::new();
    let journal = runner.begin();
    record_all(&journal, &creation("t.a"));
    runner.backend().has_lost_lock = true;
    assert!(journal.record(&creation("t.b")[0]).is_err() && journal.may_start().is_err());
    assert!(finish(journal, &after(&creation("t.a"))).is_err());
    assert_eq!(runner.backend().versions.len(), 1);
    assert_eq!(runner.colleague().read().0.instances().count(), 1);
}

#[test]
fn a_store_that_is_dropped_tells_of_a_lock_that_stays() {
    let runner = Runner::new();
    let terms = LockTerms::default();
    let store = runner.store();
    store.lock("test", &terms, &mut || false).unwrap();
    runner.backend().is_down = true;
    drop(store);
    assert!(told(&terms.stuck.take()).contains("may still stand: it has gone"));
}

#[test]
fn when_the_backend_goes_away_both_the_journal_and_errored_tfstate_have_everything() {
    let runner = Runner::new();
    let records = [creation("t.a"), creation("t.b")].concat();
    runner.backend().is_a_document_store = true;
    let journal = runner.begin();
    let folder = &runner.folder;
    for record in &records {
        journal.record(record).unwrap();
        journal.snapshot_now();
        runner.backend().is_down = true;
    }
    fs::write(folder.path("errored.tfstate"), "from an earlier run").unwrap();
    let error = finish(journal, &after(&records)).unwrap_err();
    assert!(error.detail.contains("it has gone") && error.hint.as_ref().unwrap().contains("state push"));
    assert_eq!(folder.names().len(), 3);

    runner.backend().is_down = false;
    let (recovered, _) = runner.read();
    let errored = folder.errored_state();
    assert!(recovered.says_the_same_as(&after(&records)) && errored.says_the_same_as(&recovered));
    edit::check_push(&recovered, &errored).unwrap();
    write(&runner.store(), &errored);
    assert!(runner.read().0.says_the_same_as(&errored) && !folder.path("journal").exists());
}

#[test]
fn a_store_that_names_no_versions_is_read_before_each_write() {
    let first = Runner::new();
    let records = creation("t.a");
    first.backend().hides_versions = true;
    let journal = first.begin();
    record_all(&journal, &records);
    write(&first.colleague().store(), &after(&creation("t.b")));
    let theirs = first.backend().versions.len();

    let error = finish(journal, &after(&records)).unwrap_err();
    assert!(error.detail.contains("Something else has changed"), "{error:?}");
    assert_eq!(first.backend().versions.len(), theirs);
}
