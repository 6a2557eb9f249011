//! What a reader makes of an apply that has not finished: it joins the local journal and the backend's pieces.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::{Path, PathBuf};

use terrane_diagnostic::{Diagnostic, Sink};
use terrane_model::State;
use terrane_model::state::{Call, OpenApply};

use super::file::{self, Contents, Found, Resume};
use super::piece::{LANES, Series};
use super::{Account, Entry, Fingerprint, JournalFile, Note, notices};
use crate::backend::Shelf;
use crate::encryption::Cipher;

/// Where to look, and for which state.
#[derive(Clone, Copy)]
pub struct Search<'a> {
    pub path: &'a Path,
    pub shelf: Option<&'a dyn Shelf>,
    pub cipher: &'a Cipher,
    pub stored: Option<(&'a State, Fingerprint)>,
    /// A run that has taken the lock is about to rely on the state.
    pub is_locked: bool,
}

pub struct Leftover {
    path: PathBuf,
    local: Local,
    /// The run and the numbers of the pieces that `recovered` holds.
    spent_pieces: Option<(u64, Range<u64>)>,
    /// The stored state with the journal replayed on it, if that makes a difference.
    pub recovered: Option<State>,
}

/// What is to become of the local journal.
enum Local {
    Absent,
    /// The state lacks nothing of it.
    Spent,
    BeingWritten,
    /// It is another user's.
    Forbidden(Diagnostic),
    Replayed(Resume),
    /// It holds something that was not replayed. The state is to name these calls once the journal is set aside.
    ToKeep(BTreeSet<Call>),
}

/// How far one copy of a journal gets beyond the stored state.
struct Progress {
    lineage: String,
    entries: Vec<Entry>,
    /// The number of its last entry.
    through: usize,
    in_flight: BTreeSet<Call>,
    /// Says where the entries were found.
    notice: Option<Diagnostic>,
}

impl Leftover {
    pub fn find(search: Search, sink: &Sink) -> Result<Leftover, Diagnostic> {
        let (local, mut progress) = find_local(search, sink)?;
        let mut leftover = Leftover { path: search.path.to_owned(), local, spent_pieces: None, recovered: None };
        if let (Local::BeingWritten, Some(running)) = (&leftover.local, &mut progress) {
            // That apply is alive, and will learn how its calls end.
            running.in_flight.clear();
            running.notice = None;
        } else if let Some((state, _)) = search.stored
            && let Some(open) = &state.open_apply
        {
            if open.pieces.is_none() && progress.is_none() {
                sink.report(notices::only_a_snapshot());
            }
            let shelved = leftover.find_shelved(search, state, open, sink)?;
            if progress.as_ref().is_none_or(|local| local.through < shelved.through) {
                progress = Some(shelved);
            }
        }
        let stored = search.stored.map(|(state, _)| state);
        leftover.recovered = progress.and_then(|progress| progress.replay(stored, sink));
        if let Some(state) = leftover.recovered.as_ref().or(stored) {
            sink.report_all(notices::in_doubt(&state.in_doubt));
        }
        Ok(leftover)
    }

    fn find_shelved(
        &mut self,
        search: Search,
        state: &State,
        open: &OpenApply,
        sink: &Sink,
    ) -> Result<Progress, Diagnostic> {
        let mut account = Account::starting_with(&open.in_flight);
        let (mut entries, mut through, mut notice) = (Vec::new(), open.entries, None);
        match (open.pieces, search.shelf) {
            (Some(pieces), Some(shelf)) => {
                let collected = Series { shelf, run: pieces.run }.collect(pieces, &state.lineage, search.cipher)?;
                match collected.obstacle {
                    Some(obstacle) => sink.report(notices::may_be_behind(&obstacle)),
                    None => {
                        self.spent_pieces = Some((pieces.run, pieces.first_kept..collected.end.saturating_add(LANES)))
                    }
                }
                for (number, entry) in collected.entries.into_iter().filter(|(number, _)| *number > open.entries) {
                    account.follow(&entry);
                    entries.push(entry);
                    through = number;
                }
                notice = Some(notices::replayed_from_backend(&shelf.place()));
            }
            (Some(_), None) => sink.report(notices::may_be_behind("its journal is in another backend")),
            (None, _) => {}
        }
        Ok(Progress { lineage: state.lineage.clone(), entries, through, in_flight: account.in_flight(), notice })
    }

    /// Makes way for a new state or journal. `store` stores the recovered state, after noting it with its argument.
    /// That write also fences the journal's run, if it is still alive.
    pub fn retire<E: From<Diagnostic>>(
        self,
        stored: Option<&State>,
        shelf: Option<&dyn Shelf>,
        store: impl FnOnce(State, Note) -> Result<(), E>,
        sink: &Sink,
    ) -> Result<(), E> {
        let path = &self.path;
        let mut recovered = self.recovered;
        if let Local::ToKeep(calls) = &self.local
            && !calls.is_empty()
        {
            let before = stored.cloned().unwrap_or_default();
            let state = recovered.get_or_insert(State { serial: before.serial.saturating_add(1), ..before });
            state.in_doubt.extend(calls.iter().cloned());
        }
        let store_if_recovered = |note: Note| recovered.map_or(Ok(()), |state| store(state, note));
        match self.local {
            Local::BeingWritten => return Err(file::being_written(path).into()),
            Local::Forbidden(refusal) => return Err(refusal.into()),
            Local::Absent => store_if_recovered(&|_| Ok(()))?,
            Local::Spent => {
                store_if_recovered(&|_| Ok(()))?;
                file::remove(path)?;
            }
            Local::Replayed(resume) => {
                let journal = JournalFile::resume(path, resume)?;
                store_if_recovered(&|state| journal.note_last_snapshot(state))?;
                journal.remove()?;
            }
            Local::ToKeep(_) => {
                store_if_recovered(&|_| Ok(()))?;
                sink.report(set_aside(path)?);
            }
        }
        sink.report_all(delete_pieces(shelf, self.spent_pieces));
        Ok(())
    }

    /// For a state that has been deleted.
    pub fn discard(self, shelf: Option<&dyn Shelf>) {
        delete_pieces(shelf, self.spent_pieces);
    }
}

impl Progress {
    /// `None` if the stored state needs no change.
    fn replay(self, stored: Option<&State>, sink: &Sink) -> Option<State> {
        let empty = State { lineage: self.lineage, ..State::default() };
        let before = stored.unwrap_or(&empty);
        let mut state = State { serial: before.serial.saturating_add(1), open_apply: None, ..before.clone() };
        for entry in self.entries {
            entry.apply_to(&mut state);
        }
        state.in_doubt.extend(self.in_flight);
        let has_new_work = !state.says_the_same_as(before);
        if has_new_work {
            sink.report_all(self.notice);
        }
        (has_new_work || !state.recovers_the_same_as(before)).then_some(state)
    }
}

fn find_local(search: Search, sink: &Sink) -> Result<(Local, Option<Progress>), Diagnostic> {
    let path = search.path;
    Ok(match file::read(path, search.cipher)? {
        Found::Nothing => (Local::Absent, None),
        Found::Unbegun => (Local::Spent, None),
        Found::Forbidden(refusal) if search.is_locked => return Err(refusal),
        Found::Forbidden(refusal) => {
            sink.report(notices::may_be_behind(&format!("its journal {} is another user's", path.display())));
            (Local::Forbidden(refusal), None)
        }
        Found::NotAJournal => {
            sink.report(notices::damaged(path));
            (Local::ToKeep(BTreeSet::new()), None)
        }
        Found::Journal { contents, being_written: true } => {
            (Local::BeingWritten, follow(search, *contents, &Sink::ignoring()).1)
        }
        Found::Journal { contents, being_written: false } => follow(search, *contents, sink),
    })
}

fn follow(search: Search, contents: Contents, sink: &Sink) -> (Local, Option<Progress>) {
    let mut account = Account::default();
    for entry in &contents.entries {
        account.follow(entry);
    }
    if contents.damaged {
        sink.report(notices::damaged(search.path));
    }
    let Some(start) = starting_point(&contents, search.stored) else {
        let missing = account.missing_from(search.stored.map_or(&State::default(), |(state, _)| state));
        if !missing.is_empty() {
            sink.report(notices::moved_on(search.path, &missing));
        }
        let is_spent = missing.is_empty() && !contents.damaged;
        return (if is_spent { Local::Spent } else { Local::ToKeep(missing.into_calls()) }, None);
    };
    let progress = Progress {
        lineage: contents.header.lineage,
        through: contents.entries.len(),
        entries: contents.entries.into_iter().skip(start).collect(),
        in_flight: account.in_flight(),
        notice: Some(notices::replayed_from_file(search.path)),
    };
    (if contents.damaged { Local::ToKeep(BTreeSet::new()) } else { Local::Replayed(contents.resume) }, Some(progress))
}

/// How many entries the stored state holds already, if the journal knows that state.
fn starting_point(contents: &Contents, stored: Option<(&State, Fingerprint)>) -> Option<usize> {
    if contents.header.base == stored.map(|(_, fingerprint)| fingerprint) {
        return Some(0);
    }
    let (state, as_stored) = stored?;
    // A server may have laid the JSON out in its own way.
    let as_written = state.to_json().ok().map(|text| Fingerprint::of(state.serial, &text));
    if as_written.is_some() && contents.header.base == as_written {
        return Some(0);
    }
    contents.entries.iter().rev().find_map(|entry| match entry {
        Entry::Snapshot { state, entries } if *state == as_stored || Some(*state) == as_written => Some(*entries),
        _ => None,
    })
}

fn set_aside(path: &Path) -> Result<Diagnostic, Diagnostic> {
    let kept = path.with_added_extension(format!("{}.kept", jiff::Timestamp::now().as_millisecond()));
    std::fs::rename(path, &kept).map_err(|error| file::unwritable(path, error))?;
    Ok(Diagnostic::advice(format!("The old journal is now {}", kept.display()))
        .hint("Nothing reads it any more. Delete it once you have accounted for its objects."))
}

/// Gives a warning if some stay.
fn delete_pieces(shelf: Option<&dyn Shelf>, spent: Option<(u64, Range<u64>)>) -> Option<Diagnostic> {
    let (shelf, (run, numbers)) = shelf.zip(spent)?;
    let fault = Series { shelf, run }.delete(numbers).err()?;
    Some(notices::pieces_stay(&shelf.place(), &fault.to_string()))
}
