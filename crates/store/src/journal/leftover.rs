//! What a reader makes of an apply that has not finished: it joins the local journal and the backend's pieces.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::{Path, PathBuf};

use terrane_diagnostic::{Diagnostic, OrReport, Reported, Sink};
use terrane_model::State;
use terrane_model::state::{Call, OpenApply};

use super::file::{self, AppendPoint, JournalContents, JournalOnDisk};
use super::piece::{MOST_IN_TRANSIT, PieceSeries};
use super::{BeforeWrite, CallLedger, Entry, Fingerprint, JournalFile, NO_JOURNAL, notices};
use crate::backend::PieceStore;
use crate::encryption::Cipher;

/// Where to look for a journal, and for which state.
#[derive(Clone, Copy)]
pub struct JournalSearch<'a> {
    pub path: &'a Path,
    pub piece_store: Option<&'a dyn PieceStore>,
    pub cipher: &'a Cipher,
    pub stored: Option<&'a State>,
    /// That of the text which `stored` was read from.
    pub fingerprint: Option<Fingerprint>,
    /// A run that has taken the lock is about to rely on the state.
    pub is_locked: bool,
}

/// What unfinished applies have left beside a state, which may be nothing. It must be retired before a write.
pub struct Leftover {
    path: PathBuf,
    local: LocalJournal,
    spent_pieces: Option<SpentPieces>,
    /// The stored state with the journal replayed on it, if that makes a difference.
    pub recovered: Option<State>,
}

/// What is to become of the local journal.
enum LocalJournal {
    Absent,
    /// The state lacks nothing of it.
    Spent,
    BeingWritten,
    /// It is another user's.
    Forbidden(Diagnostic),
    Replayed(AppendPoint),
    /// It holds something that was not replayed. The state is to name these calls once the journal is set aside.
    ToKeep(BTreeSet<Call>),
}

/// The pieces that can go once the recovered state is stored.
struct SpentPieces {
    run: u64,
    numbers: Range<u64>,
}

/// How far one copy of a journal gets beyond the stored state.
struct Progress {
    lineage: String,
    /// Those that the stored state lacks.
    entries: Vec<Entry>,
    /// The number of its last entry in the whole journal.
    last_entry: usize,
    in_flight: BTreeSet<Call>,
    /// Says where the entries were found.
    notice: Option<Diagnostic>,
}

impl Leftover {
    /// Replays whichever copy of the journal goes further, and tells the user what it finds.
    pub fn find(search: JournalSearch, sink: &Sink) -> Result<Leftover, Reported> {
        let (local, mut progress) = find_local(search, sink)?;
        let mut leftover = Leftover { path: search.path.to_owned(), local, spent_pieces: None, recovered: None };
        if let LocalJournal::BeingWritten = leftover.local
            && let Some(running) = &mut progress
        {
            // That apply is alive, and will learn how its calls end.
            running.in_flight.clear();
            running.notice = None;
        } else if let Some(stored) = search.stored
            && let Some(open) = &stored.open_apply
        {
            if open.pieces.is_none() && progress.is_none() {
                sink.report(notices::only_a_snapshot());
            }
            let in_backend = leftover.find_in_backend(search, stored, open, sink)?;
            if progress.as_ref().is_none_or(|local| local.last_entry < in_backend.last_entry) {
                progress = Some(in_backend);
            }
        }
        if let Some(progress) = progress {
            leftover.recovered = progress.replay(search.stored, sink);
        }
        if let Some(state) = leftover.recovered.as_ref().or(search.stored) {
            sink.report_all(notices::in_doubt(&state.in_doubt));
            sink.report_all(state.open_moves.iter().map(crate::transfer::notice));
        }
        Ok(leftover)
    }

    /// What the backend knows of the apply that `stored` is a snapshot of: its calls in flight, and any later pieces.
    fn find_in_backend(
        &mut self,
        search: JournalSearch,
        stored: &State,
        open: &OpenApply,
        sink: &Sink,
    ) -> Result<Progress, Reported> {
        let mut progress = Progress {
            lineage: stored.lineage.clone(),
            entries: Vec::new(),
            last_entry: open.entries,
            in_flight: BTreeSet::new(),
            notice: None,
        };
        let mut ledger = CallLedger::starting_with(&open.in_flight);
        match (open.pieces, search.piece_store) {
            (Some(pieces), Some(piece_store)) => {
                let series = PieceSeries { piece_store, run: pieces.run };
                let collected = series.collect(pieces.first_needed, &stored.lineage, search.cipher).or_report(sink)?;
                if let Some(obstacle) = collected.obstacle {
                    sink.report(notices::may_be_behind(&format!("its journal in {} {obstacle}", piece_store.place())));
                } else {
                    // A few pieces may have overtaken the one that never arrived.
                    let numbers = pieces.first_kept..collected.end.saturating_add(MOST_IN_TRANSIT);
                    self.spent_pieces = Some(SpentPieces { run: pieces.run, numbers });
                }
                for (number, entry) in collected.entries {
                    if number > open.entries {
                        ledger.follow(&entry);
                        progress.entries.push(entry);
                        progress.last_entry = number;
                    }
                }
                progress.notice = Some(notices::replayed_from_backend(&piece_store.place()));
            }
            (Some(_), None) => sink.report(notices::may_be_behind("its journal is in another backend")),
            (None, _) => {}
        }
        progress.in_flight = ledger.in_flight();
        Ok(progress)
    }

    /// Makes way for a new state or journal. `store` is to store the recovered state. That write also ousts the
    /// journal's run, if it is still alive.
    pub fn retire(
        mut self,
        stored: Option<&State>,
        piece_store: Option<&dyn PieceStore>,
        store: impl FnOnce(State, BeforeWrite) -> Result<(), Diagnostic>,
        sink: &Sink,
    ) -> Result<(), Reported> {
        let recovered = self.take_state_to_store(stored);
        let store_if_recovered = |before_write: BeforeWrite| match recovered {
            Some(state) => store(state, before_write).or_report(sink),
            None => Ok(()),
        };
        let path = &self.path;
        match self.local {
            LocalJournal::BeingWritten => return Err(sink.fail(file::being_written(path))),
            LocalJournal::Forbidden(refusal) => return Err(sink.fail(refusal)),
            LocalJournal::Absent => store_if_recovered(NO_JOURNAL)?,
            LocalJournal::Spent => {
                store_if_recovered(NO_JOURNAL)?;
                file::remove(path).or_report(sink)?;
            }
            LocalJournal::Replayed(append_point) => {
                let journal = JournalFile::resume(path, append_point).or_report(sink)?;
                store_if_recovered(&|fingerprint| journal.note_last_snapshot(fingerprint))?;
                journal.remove().or_report(sink)?;
            }
            LocalJournal::ToKeep(_) => {
                store_if_recovered(NO_JOURNAL)?;
                let kept = file::set_aside(path).or_report(sink)?;
                sink.report(notices::set_aside(&kept));
            }
        }
        if let Some(spent) = self.spent_pieces {
            spent.delete(piece_store, sink);
        }
        Ok(())
    }

    /// The recovered state, which takes over the doubts of a journal that is about to be set aside.
    fn take_state_to_store(&mut self, stored: Option<&State>) -> Option<State> {
        let mut recovered = self.recovered.take();
        if let LocalJournal::ToKeep(calls) = &self.local
            && !calls.is_empty()
        {
            let before = stored.cloned().unwrap_or_default();
            let state = recovered.get_or_insert(State { serial: before.serial.saturating_add(1), ..before });
            state.in_doubt.extend(calls.iter().cloned());
        }
        recovered
    }

    /// For a state that has been deleted.
    pub fn discard(self, piece_store: Option<&dyn PieceStore>) {
        if let Some(spent) = self.spent_pieces {
            spent.delete(piece_store, &Sink::ignoring());
        }
    }
}

impl SpentPieces {
    /// Warns if some stay.
    fn delete(self, piece_store: Option<&dyn PieceStore>, sink: &Sink) {
        let Some(piece_store) = piece_store else { return };
        let series = PieceSeries { piece_store, run: self.run };
        if let Err(error) = series.delete(self.numbers) {
            sink.report(notices::pieces_stay(&piece_store.place(), &error));
        }
    }
}

impl Progress {
    /// `None` if the stored state needs no change.
    fn replay(self, stored: Option<&State>, sink: &Sink) -> Option<State> {
        let empty = State { lineage: self.lineage, ..State::default() };
        let before = stored.unwrap_or(&empty);
        let mut state = State { serial: before.serial.saturating_add(1), open_apply: None, ..before.clone() };
        for entry in self.entries {
            entry.replay_on(&mut state);
        }
        state.in_doubt.extend(self.in_flight);
        if !state.says_the_same_as(before) {
            sink.report_all(self.notice);
            return Some(state);
        }
        if state.recovers_the_same_as(before) { None } else { Some(state) }
    }
}

fn find_local(search: JournalSearch, sink: &Sink) -> Result<(LocalJournal, Option<Progress>), Reported> {
    let path = search.path;
    Ok(match file::read(path, search.cipher).or_report(sink)? {
        JournalOnDisk::Nothing => (LocalJournal::Absent, None),
        JournalOnDisk::Unbegun => (LocalJournal::Spent, None),
        JournalOnDisk::Forbidden(refusal) if search.is_locked => return Err(sink.fail(refusal)),
        JournalOnDisk::Forbidden(refusal) => {
            sink.report(notices::may_be_behind(&format!("its journal {} is another user's", path.display())));
            (LocalJournal::Forbidden(refusal), None)
        }
        JournalOnDisk::NotAJournal => {
            sink.report(notices::damaged(path));
            (LocalJournal::ToKeep(BTreeSet::new()), None)
        }
        JournalOnDisk::BeingWritten(contents) => {
            let (_, progress) = compare_with_state(search, *contents, &Sink::ignoring());
            (LocalJournal::BeingWritten, progress)
        }
        JournalOnDisk::Abandoned(contents) => compare_with_state(search, *contents, sink),
    })
}

/// There is progress only if the journal knows the stored state, so that it can be replayed on that.
fn compare_with_state(
    search: JournalSearch,
    contents: JournalContents,
    sink: &Sink,
) -> (LocalJournal, Option<Progress>) {
    let mut ledger = CallLedger::default();
    for entry in &contents.entries {
        ledger.follow(entry);
    }
    if contents.is_damaged {
        sink.report(notices::damaged(search.path));
    }
    let Some(held) = entries_held_by_state(search, &contents) else {
        let missing = ledger.missing_from(search.stored.unwrap_or(&State::default()));
        if !missing.is_empty() {
            sink.report(notices::moved_on(search.path, &missing));
        } else if !contents.is_damaged {
            return (LocalJournal::Spent, None);
        }
        return (LocalJournal::ToKeep(missing.into_calls()), None);
    };
    let local = if contents.is_damaged {
        LocalJournal::ToKeep(BTreeSet::new())
    } else {
        LocalJournal::Replayed(contents.append_point)
    };
    let progress = Progress {
        lineage: contents.header.lineage,
        last_entry: contents.entries.len(),
        entries: contents.entries.into_iter().skip(held).collect(),
        in_flight: ledger.in_flight(),
        notice: Some(notices::replayed_from_file(search.path)),
    };
    (local, Some(progress))
}

/// How many entries the stored state holds already, if the journal knows that state.
fn entries_held_by_state(search: JournalSearch, contents: &JournalContents) -> Option<usize> {
    if contents.header.base == search.fingerprint {
        return Some(0);
    }
    // A server may have laid the JSON out in its own way.
    let as_written = Fingerprint::as_written(search.stored?);
    let is_stored = |state: Fingerprint| Some(state) == search.fingerprint || Some(state) == as_written;
    if contents.header.base.is_some_and(is_stored) {
        return Some(0);
    }
    for entry in contents.entries.iter().rev() {
        if let Entry::Snapshot { state, entries } = entry
            && is_stored(*state)
        {
            return Some(*entries);
        }
    }
    None
}
