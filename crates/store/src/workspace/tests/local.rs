//! Local files and their journals.

use super::*;

fn length(path: &Path) -> u64 {
    path.metadata().unwrap().len()
}

#[test]
fn a_journal_cut_at_any_byte_recovers_from_any_snapshot_that_it_names() {
    // Encrypted lines have the same framing, so a sample of their cuts will do.
    for (cipher, stride) in [(Cipher::default(), 1), (cipher("aes_gcm.chest", None), 17)] {
        let folder = Folder::new(cipher);
        let script = script();
        let state_path = folder.path("state");
        let journal_path = folder.path("state.journal");
        write(&folder.store(), &prior());
        // The length of the journal after each record.
        let mut ends = Vec::new();
        // Each snapshot, after the length of the journal from which on it may be on disk.
        let mut snapshots = vec![(0, fs::read(&state_path).unwrap())];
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
                let expected = if done.is_empty() { prior() } else { after(done) };
                assert!(state.says_the_same_as(&expected), "cut at {cut}");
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
    assert_eq!(folder.read(), (again, String::new()));
    assert_eq!(folder.names(), ["state", "state.backup"]);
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
    for expected in ["moved on", "t.a was created or updated, with id \"i-123\"", "t.b may exist"] {
        assert!(warnings.contains(expected), "{warnings}");
    }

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

    finish(begin(&folder.store()), &folder.read().0).unwrap();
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
    let error = finish(journal, &after(&records)).unwrap_err();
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
    record_all(&journal, &records);
    let (state, warnings) = folder.read();
    assert!(state.says_the_same_as(&after(&records)) && warnings.is_empty());
    assert!(folder.store().write(&prior(), &Sink::ignoring()).is_err());

    // The call never got an outcome, as when its provider dies.
    finish(journal, &state).unwrap();
    assert!(folder.read().1.contains("t.b may exist"));
}

#[test]
fn the_backup_is_the_state_before_the_run_and_no_change_is_no_write() {
    let folder = Folder::new(Cipher::default());
    write(&folder.store(), &prior());
    let before = fs::read(folder.path("state")).unwrap();
    finish(begin(&folder.store()), &prior()).unwrap();
    assert_eq!(folder.names(), ["state"]);
    assert_eq!(fs::read(folder.path("state")).unwrap(), before);

    let store = folder.store();
    write(&store, &after(&script()));
    write(&store, &State::default());
    assert_eq!(folder.read().0.serial, 3);
    assert_eq!(fs::read(folder.path("state.backup")).unwrap(), before);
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
    let store = folder.store_with(StateFiles { state_out: Some("out".into()), ..StateFiles::default() });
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
        assert!(store.write(&prior(), &Sink::ignoring()).is_err());
        assert!(store.begin(JournalSettings::default(), &Sink::ignoring()).is_err());
        assert_eq!(fs::read(folder.path("state")).unwrap(), bytes);
        assert_eq!(folder.names(), ["state"]);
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

#[test]
fn every_file_of_a_run_is_found_from_its_root() {
    let folder = Folder::new(Cipher::default());
    let environment = folder.environment();
    let data = DataFolder::new(&environment, "data");
    let backend = Backend::connect(&BackendConfig::default(), &data, &folder.cipher).unwrap();
    backend.create_workspace("other", Some(&prior()), None, &Sink::ignoring()).unwrap();
    assert!(folder.path("terraform.tfstate.d/other/terraform.tfstate").exists());

    let files = StateFiles { backup: Some("before".into()), ..StateFiles::default() };
    let store = backend.open("default", &files).unwrap();
    write(&store, &prior());
    write(&backend.open("default", &files).unwrap(), &State::default());
    // The state has changed under the first store, so its apply ends in a rescue.
    finish(begin(&store), &after(&script())).unwrap_err();
    assert!(folder.errored_state().says_the_same_as(&after(&script())));
    assert_eq!(
        folder.names(),
        ["before", "errored.tfstate", "terraform.tfstate", "terraform.tfstate.d", "terraform.tfstate.journal"]
    );

    let kept = crate::keep_test_state(&environment, &prior(), &folder.cipher).unwrap();
    assert_eq!(kept.parent(), Some(environment.root()));
}
