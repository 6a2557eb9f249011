//! The final save of an apply, and what becomes of its journal.

use std::path::Path;

use terrane_diagnostic::{Diagnostic, OrReport, Reported, Sink};
use terrane_model::State;

use super::JournaledWrite;
use crate::workspace::fence::Ousting;
use crate::workspace::persister::SaveError;
use crate::workspace::rescue;

impl JournaledWrite {
    /// Saves the final state. If that fails, the state goes to `errored.tfstate` in the root folder, and the journal
    /// stays.
    pub fn finish(mut self, state: &State, sink: &Sink) -> Result<(), Reported> {
        self.stop_threads();
        // The doubts of earlier applies end here. A call is still in flight if its provider died.
        let state = &State { in_doubt: self.ledger.lock().in_flight(), open_apply: None, ..state.clone() };
        match self.save(state) {
            Ok(()) => {
                if let Some(advice) = self.stayed_local() {
                    self.recorder.persister.lock().journal_stays_local = true;
                    sink.report(advice);
                }
                self.close_journal(sink)
            }
            Err(SaveError::Failed(failure)) => {
                self.keep_journal();
                let error = rescue::after_failure(&self.environment, failure, &self.recorder.persister.lock(), state);
                Err(sink.fail(error))
            }
            Err(SaveError::Ousted(ousting)) => Err(sink.fail(self.give_way(ousting, state))),
        }
    }

    fn save(&self, state: &State) -> Result<(), SaveError> {
        let recorder = &self.recorder;
        if let Some(ousting) = recorder.watch.ousting() {
            return Err(SaveError::Ousted(ousting));
        }
        recorder.persister.lock().save(state, &|fingerprint| recorder.file.note_last_snapshot(fingerprint))
    }

    /// Removes the journal and its pieces, unless a late write could still undo the save.
    fn close_journal(&self, sink: &Sink) -> Result<(), Reported> {
        let recorder = &self.recorder;
        if recorder.slot.has_stray_write() {
            self.keep_journal();
            recorder.persister.lock().has_kept_journal = true;
            sink.report(stray_write(&recorder.slot.location(), recorder.file.path()));
            return Ok(());
        }
        if let Some(sender) = &recorder.sender {
            sink.report_all(sender.delete_all());
        }
        recorder.file.remove().or_report(sink)
    }

    fn keep_journal(&self) {
        let _ = self.recorder.file.sync();
        // Only pieces that some snapshot points to are of use, and it is too late for a first one.
        if self.recorder.opening_snapshot.is_completed() {
            self.recorder.deliver();
        }
    }

    /// Leaves the stored state to whoever has it now, and gives the error that lists what it lacks.
    fn give_way(&self, ousting: Ousting, state: &State) -> Diagnostic {
        self.keep_journal();
        let persister = self.recorder.persister.lock();
        let stored = persister.peek();
        if let Some(sender) = &self.recorder.sender
            && let Some(stored) = &stored
            && !points_to_pieces(stored, sender.bookmark().run)
        {
            sender.delete_all();
        }
        let missing = self.ledger.lock().missing_from(&stored.unwrap_or_default());
        rescue::after_ousting(&self.environment, ousting, &missing, &persister, state)
    }

    /// Says why other machines could not have recovered this apply in full, if they could not.
    fn stayed_local(&self) -> Option<Diagnostic> {
        let recorder = &self.recorder;
        if recorder.slot.is_file() || recorder.settings.stays_local || !self.ledger.lock().has_seen_a_call() {
            return None;
        }
        // That server sets the pace of snapshots, so the advice would be neither true nor of use.
        if recorder.slot.as_hcp().is_some() {
            return None;
        }
        let Some(sender) = &recorder.sender else {
            return Some(could_not_travel("this backend holds nothing but the state", ""));
        };
        let cause = sender.failure()?;
        Some(could_not_travel(&cause, &format!("Allow reads, writes and deletes in {}. ", sender.place())))
    }
}

/// Whether a reader of this state would look for the pieces of that run.
fn points_to_pieces(state: &State, run: u64) -> bool {
    let Some(open) = &state.open_apply else { return false };
    open.pieces.is_some_and(|pieces| pieces.run == run)
}

fn could_not_travel(cause: &str, remedy: &str) -> Diagnostic {
    Diagnostic::advice("The journal could not travel with the state")
        .detail(format!(
            "The cause: {cause}. The apply stored frequent snapshots in its place. Had this machine vanished, \
             operations since the last of those would have been neither recovered nor named."
        ))
        .hint(format!("{remedy}To accept this without a warning, set TERRANE_BACKEND_JOURNAL=off."))
}

fn stray_write(location: &str, journal: &Path) -> Diagnostic {
    Diagnostic::advice("A write of the state may still be on its way")
        .detail(format!(
            "The state is saved, but one request to {location} got no clear answer. If it is carried out late, an \
             older state comes back, and this backend cannot prevent that. The journal {} has been kept.",
            journal.display()
        ))
        .hint(
            "Keep this folder. In a few minutes, run `terrane apply -refresh-only` here: it stores again whatever the \
             state has lost.",
        )
}
