//! What a remote backend promises to machines that come and go, behind gateways that fail.

use std::time::Duration;

use terrane_diagnostic::{Diagnostic, Sink, Source};
use terrane_model::state::Call;
use terrane_model::{Journal, Operation, Record, State};
use terrane_store::{Encryption, JournalSettings, JournaledWrite, Store};

use crate::contract::{Subject, apply, lock_id, made, observe, try_lock};
use crate::gateway::Gateway;

const ENCRYPTION: &str = r#"
key_provider "pbkdf2" "k" {
  passphrase = "a-long-enough-passphrase"
  iterations = 200000
}
method "aes_gcm" "m" { keys = key_provider.pbkdf2.k }
state { method = method.aes_gcm.m }
"#;

/// An apply under way.
struct Apply {
    store: Store,
    journal: JournaledWrite,
    state: State,
}

fn intent(name: &str) -> Record {
    let call = Call { address: format!("t.{name}").parse().unwrap(), deposed: None, operation: Operation::Create };
    Record::Intent { call, inert: false }
}

fn has(state: &State, name: &str) -> bool {
    state.object(&format!("t.{name}").parse().unwrap(), None).is_some()
}

impl Apply {
    fn start(runner: &Subject) -> Apply {
        let store = runner.store("default");
        try_lock(&store).unwrap();
        let state = store.read(&Sink::ignoring()).unwrap().unwrap_or_default();
        let mut settings = JournalSettings::default();
        if runner.has_eager_snapshots {
            settings.snapshot_pause = Some(Duration::from_millis(1));
        }
        Apply { journal: store.begin(settings, &Sink::ignoring()).unwrap(), store, state }
    }

    fn create(&mut self, name: &str) {
        self.journal.record(&intent(name)).unwrap();
        self.journal.record(&made(name)).unwrap();
        self.state.apply(&made(name));
    }

    /// It dies in the middle of a call, and someone clears its lock.
    fn die_creating(self, name: &str) {
        self.journal.record(&intent(name)).unwrap();
        self.die();
    }

    fn die(self) {
        drop(self.journal);
        self.store.unlock().unwrap();
    }

    /// Gives the text of the warnings.
    fn finish(self) -> Result<String, Diagnostic> {
        let ((), warnings) = observe(|sink| self.journal.finish(&self.state, sink))?;
        Ok(warnings)
    }
}

fn wait_until(mut condition: impl FnMut() -> bool) {
    for _ in 0..6000 {
        if condition() {
            return;
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    panic!("it never came to pass");
}

/// Takes a run's lock away, as a colleague would.
pub fn force_unlock(subject: &Subject) {
    let store = subject.store("default");
    store.force_unlock(&lock_id(&try_lock(&store).unwrap_err())).unwrap();
}

impl Subject {
    /// The state and the warnings, as a machine with a fresh data folder has them.
    fn seen_elsewhere(&self) -> (State, String) {
        self.on_another_runner().seen()
    }

    fn seen(&self) -> (State, String) {
        let (state, warnings) = observe(|sink| self.store("default").read(sink)).unwrap();
        (state.unwrap_or_default(), warnings)
    }

    fn with_eager_snapshots(&self) -> Subject {
        let mut runner = self.on_another_runner();
        runner.has_eager_snapshots = true;
        runner
    }

    pub fn leave_a_journal_in(&self, workspace: &str) {
        let journal = self.store(workspace).begin(JournalSettings::default(), &Sink::ignoring()).unwrap();
        journal.record(&intent("abandoned")).unwrap();
    }

    /// `while_left_behind` runs when the backend holds the dead run's journal.
    pub fn a_fresh_folder_recovers(&self, while_left_behind: impl FnOnce()) {
        let dead = self.on_another_runner();
        let mut run = Apply::start(&dead);
        run.create("first");
        run.create("second");
        run.die_creating("third");
        let (state, warnings) = self.seen_elsewhere();
        assert!(has(&state, "first") && has(&state, "second") && warnings.contains("t.third may exist"), "{warnings}");
        while_left_behind();

        let next = self.on_another_runner();
        Apply::start(&next).die_creating("fourth");
        let warnings = self.seen_elsewhere().1;
        assert!(warnings.contains("t.third may exist") && warnings.contains("t.fourth may exist"), "{warnings}");

        let last = self.on_another_runner();
        assert_eq!(Apply::start(&last).finish().unwrap(), "");
        let (state, warnings) = self.seen_elsewhere();
        assert!(has(&state, "second") && warnings.is_empty(), "{warnings}");
    }

    /// `stored_pieces` gives the text of those that have been stored.
    pub fn an_encrypted_journal_is_recovered(mut self, stored_pieces: impl FnOnce() -> Vec<String>) {
        let body = terrane_syntax::parse_file(&Source::new("main.tf", ENCRYPTION), &Sink::ignoring());
        let scope = terrane_eval::PlainScope::default();
        self.cipher = Encryption::decode(&self.environment(), Some(&body), &scope, &Sink::ignoring()).unwrap().state;
        self.a_fresh_folder_recovers(|| {
            let pieces = stored_pieces();
            assert!(!pieces.is_empty());
            assert!(pieces.iter().all(|piece| piece.contains("encrypted_data") && !piece.contains("t.second")));
        });
    }

    pub fn a_lost_lock_overwrites_nothing(&self, take_lock_away: impl FnOnce()) {
        let ours = self.on_another_runner();
        let mut run = Apply::start(&ours);
        run.create("ours");
        take_lock_away();
        let colleague = self.on_another_runner();
        let theirs = colleague.store("default");
        wait_until(|| try_lock(&theirs).is_ok());
        apply(&theirs, "theirs");

        // Without pieces, a recent answer about the lock is trusted for a moment.
        wait_until(|| run.journal.record(&intent("unwanted")).is_err());
        let error = run.finish().unwrap_err();
        assert!(!format!("{error:?}").contains("push"), "{error:?}");
        assert!(std::fs::read_to_string(ours.folder().join("errored.tfstate")).unwrap().contains("ours"));
        assert!(has(&self.seen_elsewhere().0, "theirs") && try_lock(&self.store("default")).is_err());
        theirs.unlock().unwrap();
    }

    /// No lock is involved: the version alone must stop it.
    pub fn a_stale_write_is_refused(&self) {
        let runner = self.on_another_runner();
        let other = self.on_another_runner();
        let stale = runner.store("default");
        let mut state = stale.read(&Sink::ignoring()).unwrap().unwrap_or_default();
        apply(&other.store("default"), "sooner");
        state.apply(&made("stale"));
        let error = observe(|sink| stale.write(&state, sink)).unwrap_err();
        assert!(error.detail.contains("Something else has changed"), "{error:?}");
        assert!(has(&self.seen_elsewhere().0, "sooner"));
    }

    pub fn a_lost_answer_is_no_conflict(&self, gateway: &Gateway) {
        let runner = self.on_another_runner();
        let mut run = Apply::start(&runner);
        gateway.rules().loses_an_answer = true;
        run.create("unanswered");
        run.finish().unwrap();
        assert!(!gateway.rules().loses_an_answer && has(&self.seen_elsewhere().0, "unanswered"));
    }

    /// Where the store cannot refuse it, the run warns and the journal makes up for it.
    pub fn a_late_write_loses_nothing(&self, gateway: &Gateway, store_refuses_it: bool) {
        let runner = self.with_eager_snapshots();
        let mut run = Apply::start(&runner);
        gateway.rules().delays_a_write = true;
        run.create("early");
        wait_until(|| !gateway.rules().delays_a_write);
        run.create("late");
        let warnings = run.finish().unwrap();
        assert_eq!(warnings.contains("may still be on its way"), !store_refuses_it, "{warnings}");
        gateway.deliver_late();
        let (state, warnings) = if store_refuses_it { self.seen_elsewhere() } else { runner.seen() };
        assert!(has(&state, "late") && state.in_doubt.is_empty(), "{warnings}");
        assert_eq!(warnings.contains("Recovered"), !store_refuses_it, "{warnings}");

        Apply::start(&runner).finish().unwrap();
        assert!(has(&self.seen_elsewhere().0, "late"));
    }

    /// The backend holds no pieces, for `cause`.
    pub fn snapshots_stand_in_for_the_journal(&self, cause: &str) {
        let dead = self.on_another_runner();
        let mut run = Apply::start(&dead);
        run.create("snapped");
        run.journal.record(&intent("pending")).unwrap();
        wait_until(|| {
            let (state, warnings) = self.seen_elsewhere();
            has(&state, "snapped") && warnings.contains("t.pending may exist") && warnings.contains("may be behind")
        });
        run.die();

        let next = self.on_another_runner();
        let mut run = Apply::start(&next);
        run.create("one");
        run.create("two");
        let warnings = run.finish().unwrap();
        assert!(warnings.matches("could not travel").count() == 1 && warnings.contains(cause), "{warnings}");
        assert_eq!(self.seen_elsewhere().1, "");
    }

    /// All but encryption, for a backend that holds pieces and is reached through `gateway`.
    pub fn check_runners(&self, gateway: &Gateway, while_left_behind: impl FnOnce()) {
        self.a_fresh_folder_recovers(while_left_behind);
        self.a_lost_lock_overwrites_nothing(|| force_unlock(self));
        self.a_stale_write_is_refused();
        self.a_lost_answer_is_no_conflict(gateway);
        self.a_late_write_loses_nothing(gateway, true);
        gateway.rules().refuses_pieces = true;
        self.snapshots_stand_in_for_the_journal("403");
        *gateway.rules() = Default::default();
    }
}
