//! A journal in a backend: small numbered pieces that are written once, and deleted when a snapshot holds them.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use terrane_diagnostic::Diagnostic;
use terrane_model::state::Pieces;

use super::Entry;
use crate::backend::{Fault, FaultKind, Shelf};
use crate::encryption::Cipher;

const VERSION: u64 = 1;
/// How many pieces may be on their way at once. A killed run leaves none further than this beyond a gap.
pub const LANES: u64 = 4;
const MOST_REQUESTS: u64 = 32;

#[derive(Serialize, Deserialize)]
struct Piece {
    terrane_journal_piece: u64,
    lineage: String,
    run: u64,
    /// Each with its number in the whole journal.
    entries: Vec<(usize, Entry)>,
}

/// The pieces of one run.
#[derive(Clone, Copy)]
pub struct Series<'a> {
    pub shelf: &'a dyn Shelf,
    pub run: u64,
}

/// What the pieces hold, up to the first one that is absent or unusable.
pub struct Collected {
    pub entries: Vec<(usize, Entry)>,
    /// The number of that piece.
    pub end: u64,
    /// Why there may be more, as a clause.
    pub obstacle: Option<String>,
}

impl Series<'_> {
    fn name(&self, number: u64) -> String {
        format!("{:014x}.{number:06}", self.run)
    }

    pub fn put(&self, number: u64, entries: Vec<(usize, Entry)>, lineage: &str, cipher: &Cipher) -> Result<(), Fault> {
        let piece = Piece { terrane_journal_piece: VERSION, lineage: lineage.to_owned(), run: self.run, entries };
        let bytes = cipher.encrypt(serde_json::to_vec(&piece)?).map_err(|error| error.detail.clone())?;
        self.shelf.put_piece(&self.name(number), &bytes)
    }

    /// Asks for pieces by name, which takes no permission to list them.
    pub fn collect(&self, pieces: Pieces, lineage: &str, cipher: &Cipher) -> Result<Collected, Diagnostic> {
        let mut collected = Collected { entries: Vec::new(), end: pieces.first_needed, obstacle: None };
        let mut batch = LANES;
        loop {
            let numbers = collected.end..collected.end.saturating_add(batch);
            if numbers.is_empty() {
                return Ok(collected);
            }
            for answer in side_by_side(numbers, |number| self.shelf.get_piece(&self.name(number))) {
                let entries = match answer {
                    Ok(None) => return Ok(collected),
                    Ok(Some(bytes)) => self.open(bytes, lineage, cipher),
                    Err(fault) if fault.kind == FaultKind::Denied => Err(format!("cannot be read ({fault})")),
                    Err(fault) => return Err(self.unreadable(&fault)),
                };
                match entries {
                    Ok(entries) => collected.entries.extend(entries),
                    Err(trouble) => {
                        let obstacle = format!("its journal in {} {trouble}", self.shelf.place());
                        return Ok(Collected { obstacle: Some(obstacle), ..collected });
                    }
                }
                collected.end += 1;
            }
            batch = (batch * 2).min(MOST_REQUESTS);
        }
    }

    /// Fails with what can be said of the journal.
    fn open(&self, bytes: Vec<u8>, lineage: &str, cipher: &Cipher) -> Result<Vec<(usize, Entry)>, String> {
        #[derive(Deserialize)]
        struct Versioned {
            terrane_journal_piece: u64,
        }
        let (plain, _) = cipher.open(bytes).map_err(|cause| format!("cannot be read ({cause})"))?;
        if serde_json::from_slice::<Versioned>(&plain).is_ok_and(|piece| piece.terrane_journal_piece > VERSION) {
            return Err("comes from a later Terrane".to_owned());
        }
        // The error's own text could quote a secret.
        let piece: Piece = serde_json::from_slice(&plain).or(Err("has a damaged piece"))?;
        if piece.lineage != lineage || piece.run != self.run {
            return Err("has a piece of another state".to_owned());
        }
        Ok(piece.entries)
    }

    pub fn delete(&self, numbers: Range<u64>) -> Result<(), Fault> {
        for first in numbers.clone().step_by(MOST_REQUESTS as usize) {
            let batch = first..numbers.end.min(first.saturating_add(MOST_REQUESTS));
            for answer in side_by_side(batch, |number| self.shelf.delete_piece(&self.name(number))) {
                answer?;
            }
        }
        Ok(())
    }

    fn unreadable(&self, fault: &Fault) -> Diagnostic {
        Diagnostic::error("Cannot read the journal of an apply that did not finish")
            .detail(format!("It holds what the state lacks, and reading {} failed: {fault}.", self.shelf.place()))
            .hint("Run the command again once the backend answers.")
    }
}

/// Makes each request on a thread of its own, or on this one if the system gives no more.
fn side_by_side<T: Send>(numbers: Range<u64>, request: impl Fn(u64) -> T + Sync) -> Vec<T> {
    let request = &request;
    std::thread::scope(|scope| {
        let start = |number| (number, std::thread::Builder::new().spawn_scoped(scope, move || request(number)));
        let started: Vec<_> = numbers.map(start).collect();
        let mut answers = Vec::new();
        for (number, thread) in started {
            answers.push(match thread {
                Ok(thread) => thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
                Err(_) => request(number),
            });
        }
        answers
    })
}
