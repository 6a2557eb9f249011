//! What users are told about an apply that did not finish.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::path::Path;

use terrane_diagnostic::Diagnostic;
use terrane_model::state::{Call, Object};
use terrane_model::{DeposedKey, InstanceAddress, Operation};

use super::ledger::{MissingWork, id_of};
use crate::backend::BackendError;

/// A list must leave room for other advice, which has a limit for the whole run.
const MOST_LISTED_BYTES: usize = 6000;
const STORE_IT: &str = "Any command that writes the state stores it, such as `terrane apply -refresh-only`.";

pub fn replayed_from_file(path: &Path) -> Diagnostic {
    Diagnostic::advice("Recovered the work of an apply that did not finish")
        .detail(format!(
            "It is in {}, and counts as part of the state here. Terraform does not see it yet.",
            path.display()
        ))
        .hint(STORE_IT)
}

pub fn replayed_from_backend(place: &str) -> Diagnostic {
    Diagnostic::advice("Recovered the work of an apply that did not finish")
        .detail(format!(
            "That apply has died, or is still running elsewhere. Its journal is in {place}, and counts as part of the \
             state. Terraform does not see that work yet."
        ))
        .hint(STORE_IT)
}

pub fn only_a_snapshot() -> Diagnostic {
    may_be_behind("its journal is only on the machine that ran it")
}

/// `cause` is a clause that says why the apply's journal cannot be replayed.
pub fn may_be_behind(cause: &str) -> Diagnostic {
    Diagnostic::advice("The state may be behind")
        .detail(format!(
            "An apply has died or is still running, and {cause}. What it did after its last snapshot is missing here."
        ))
        .hint("Wait for it. If it has died, run `terrane apply -refresh-only` as it was run, before any other apply.")
}

pub fn in_doubt(calls: &BTreeSet<Call>) -> Option<Diagnostic> {
    if calls.is_empty() {
        return None;
    }
    let list = listing(calls.iter().map(|call| line(&call.address, call.deposed, doubt(call.operation))));
    let hint = if calls.iter().any(|call| call.operation == Operation::Create) {
        "Look for each object that was being created. If it exists, adopt it with `terrane import ADDRESS ID` or \
         delete it, or an apply makes a second one. A plan's refresh settles updates and deletions. This warning stays \
         until an apply has ended."
    } else {
        "Run `terrane plan`: its refresh finds out what became of them. This warning stays until an apply has ended."
    };
    let detail = format!("An apply began these, and has not learnt how they ended:\n{list}");
    Some(Diagnostic::advice("Operations were in flight when an apply stopped").detail(detail).hint(hint))
}

pub fn moved_on(path: &Path, missing: &MissingWork) -> Diagnostic {
    Diagnostic::advice("The state has moved on from an apply that did not finish")
        .detail(format!(
            "Something else has changed the state since, so the journal {} is not replayed. By that journal:\n{}",
            path.display(),
            list_missing(missing)
        ))
        .hint("Import or delete each object that exists and that the state lacks, then delete the journal.")
}

pub fn damaged(path: &Path) -> Diagnostic {
    Diagnostic::advice(format!("The journal {} is damaged", path.display()))
        .detail("Only its lines before the first damaged one count. The state may lack objects that later lines name.")
        .hint("Read those lines, and import or delete the objects that the state lacks.")
}

pub fn set_aside(kept: &Path) -> Diagnostic {
    Diagnostic::note(format!("The old journal is now {}", kept.display()))
        .hint("Nothing reads it any more. Delete it once you have accounted for its objects.")
}

pub fn pieces_stay(place: &str, cause: &BackendError) -> Diagnostic {
    Diagnostic::advice("Pieces of a journal stay in the backend")
        .detail(format!("The state holds all that they do, but deleting them from {place} failed: {cause}."))
        .hint("Allow deletes there. These are as secret as the state: delete them while no apply is running.")
}

/// One indented line for each object.
pub fn list_missing(missing: &MissingWork) -> String {
    let mut fates = BTreeMap::new();
    for ((address, deposed), object) in &missing.written {
        fates.insert((address, *deposed), written(object));
    }
    for call in &missing.in_flight {
        fates.insert((&call.address, call.deposed), doubt(call.operation).to_owned());
    }
    listing(fates.into_iter().map(|((address, deposed), fate)| line(address, deposed, &fate)))
}

fn doubt(operation: Operation) -> &'static str {
    match operation {
        Operation::Create => "may exist, and is not in the state",
        Operation::Delete => "may be deleted already",
        Operation::Update | Operation::Read => "may be updated, wholly or in part",
    }
}

/// The id is left out if it is sensitive, or if the whole object is.
fn written(object: &Object) -> String {
    let is_secret = object.sensitive_paths.iter().any(|path| path.first().is_none_or(|step| step.name() == Some("id")));
    match id_of(object) {
        Some(id) if !is_secret => format!("was created or updated, with id {id:?}"),
        _ => "was created or updated".to_owned(),
    }
}

fn line(address: &InstanceAddress, deposed: Option<DeposedKey>, fate: &str) -> String {
    match deposed {
        Some(key) => format!("{address} (deposed object {key}) {fate}"),
        None => format!("{address} {fate}"),
    }
}

/// Lists as many lines as there is room for, and counts the rest.
fn listing(mut lines: impl ExactSizeIterator<Item = String>) -> String {
    let mut list = String::new();
    while list.len() < MOST_LISTED_BYTES
        && let Some(line) = lines.next()
    {
        let _ = write!(list, "\n  - {line}");
    }
    if lines.len() > 0 {
        let _ = write!(list, "\n  - and {} more", lines.len());
    }
    list
}
