//! The final save of an apply, and what becomes of its journal.

use std::path::Path;

use terrane_diagnostic::{Diagnostic, Sink};
use terrane_model::State;

use super::JournaledWrite;
use crate::store::fence::Ousting;
use crate::store::keeper::Unstored;
use crate::store::rescue;

impl JournaledWrite {
    /// Saves the final state. If that fails, the state goes to `errored.tfstate` in `rescue_folder`, and the journal
    /// stays.
    pub fn finish(mut self, state: &State, rescue_folder: &Path, sink: &Sink) -> Result<(), Diagnostic> {
        self.stop_threads();
        // The doubts of earlier applies end here. A call is still in flight if its provider died.
        let state = &State { in_doubt: self.account.lock().in_flight(), open_apply: None, ..state.clone() };
        let shared = &self.shared;
        let saved = match shared.watch.ousting() {
            Some(ousting) => Err(Unstored::Ousted(ousting)),
            None => shared.keeper.lock().save(state, &|state| shared.file.note_last_snapshot(state)),
        };
        match saved {
            Ok(()) => {
                if let Some(advice) = self.stayed_local() {
                    shared.keeper.lock().journal_stays_local = true;
                    sink.report(advice);
                }
                self.close(sink)
            }
            Err(Unstored::Failed(failure)) => {
                self.keep_journal();
                Err(rescue::after_failure(failure, &shared.keeper.lock(), state, rescue_folder))
            }
            Err(Unstored::Ousted(ousting)) => Err(self.give_way(ousting, state, rescue_folder)),
        }
    }

    fn close(&self, sink: &Sink) -> Result<(), Diagnostic> {
        let shared = &self.shared;
        if shared.slot.has_stray_write() {
            self.keep_journal();
            shared.keeper.lock().has_kept_journal = true;
            sink.report(stray_write(&shared.slot.location(), shared.file.path()));
            return Ok(());
        }
        if let Some(courier) = &shared.courier {
            sink.report_all(courier.clear());
        }
        shared.file.remove()
    }

    fn keep_journal(&self) {
        let _ = self.shared.file.sync();
        // Only pieces that some snapshot points to are of use, and it is too late for a first one.
        if self.shared.opening.is_completed() {
            self.shared.deliver();
        }
    }

    fn give_way(&self, ousting: Ousting, state: &State, rescue_folder: &Path) -> Diagnostic {
        self.keep_journal();
        let keeper = self.shared.keeper.lock();
        let stored = keeper.peek();
        if let Some((courier, stored)) = self.shared.courier.as_ref().zip(stored.as_ref()) {
            let awaited = stored.open_apply.as_ref().and_then(|open| open.pieces);
            if awaited.is_none_or(|pieces| pieces.run != courier.bookmark().run) {
                courier.clear();
            }
        }
        let missing = self.account.lock().missing_from(&stored.unwrap_or_default());
        rescue::after_ousting(ousting, &missing, &keeper, state, rescue_folder)
    }

    /// Says why other machines could not have recovered this apply in full.
    fn stayed_local(&self) -> Option<Diagnostic> {
        let shared = &self.shared;
        if shared.slot.is_file() || shared.settings.stays_local || !self.account.lock().has_seen_a_call() {
            return None;
        }
        let (cause, remedy) = match &shared.courier {
            None => ("this backend holds nothing but the state".to_owned(), String::new()),
            Some(courier) => (courier.failure()?, format!("Allow reads, writes and deletes in {}. ", courier.place())),
        };
        let advice = Diagnostic::advice("The journal could not travel with the state")
            .detail(format!(
                "The cause: {cause}. The apply stored frequent snapshots in its place. Had this machine vanished, \
                 operations since the last of those would have been neither recovered nor named."
            ))
            .hint(format!("{remedy}To accept this without a warning, set TERRANE_BACKEND_JOURNAL=off."));
        Some(advice)
    }
}

fn stray_write(location: &str, journal: &Path) -> Diagnostic {
    Diagnostic::advice("A write of the state may still be on its way")
        .detail(format!(
            "The state is saved, but one request to {location} got no clear answer. If it is carried out late, an older \
             state comes back, and this backend cannot prevent that. The journal {} has been kept.",
            journal.display()
        ))
        .hint(
            "Keep this folder. In a few minutes, run `terrane apply -refresh-only` here: it stores again whatever the \
             state has lost.",
        )
}
