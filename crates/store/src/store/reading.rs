//! From text to a state.

use std::collections::BTreeSet;
use std::io::Read;
use std::path::Path;

use terrane_diagnostic::{Diagnostic, Sink, Source, bullets};
use terrane_model::State;
use terrane_model::state::Decoded;

use crate::Cipher;

const MOST_NAMED_MEMBERS: usize = 10;

/// A state that the user hands over, plain or encrypted. "-" stands for standard input.
pub fn read_state_file(path: &Path, cipher: &Cipher, sink: &Sink) -> Result<State, Diagnostic> {
    let mut bytes = Vec::new();
    let (name, read) = match path.to_string_lossy().into_owned() {
        name if name == "-" => ("Standard input".to_owned(), std::io::stdin().read_to_end(&mut bytes)),
        name => (name, std::fs::File::open(path).and_then(|mut file| file.read_to_end(&mut bytes))),
    };
    read.map_err(|error| {
        Diagnostic::error(format!("Cannot read {name}"))
            .detail(format!("{error}."))
            .hint("Check the path and the file's permissions.")
    })?;
    let state = decode_state(&Source::decode(&name, &cipher.decrypt_if_encrypted(bytes)?), sink)?;
    state.ok_or_else(|| {
        Diagnostic::error(format!("{name} is empty")).hint("Give a state file, such as `terrane state pull` prints.")
    })
}

/// An empty source is no state.
pub fn decode_state(source: &Source, sink: &Sink) -> Result<Option<State>, Diagnostic> {
    let refusal = |cause: &dyn std::fmt::Display| {
        Diagnostic::error("Unsupported state file format")
            .detail(format!("{} cannot be used, because {cause}. It has been left as it is.", source.name()))
            .hint("Repair it, or put back a good version from a backup or from the backend's history.")
    };
    if source.is_damaged() {
        return Err(refusal(&"it holds bytes that are not text"));
    }
    let decoded = State::from_json(source.text()).map_err(|error| refusal(&error))?;
    let Some(Decoded { state, unknown_members }) = decoded else { return Ok(None) };
    if !unknown_members.is_empty() {
        sink.report(would_be_dropped(source.name(), &unknown_members));
    }
    Ok(Some(state))
}

fn would_be_dropped(name: &str, members: &BTreeSet<String>) -> Diagnostic {
    let list = bullets(members.iter().map(|member| member.escape_debug()), MOST_NAMED_MEMBERS);
    Diagnostic::advice("The state has members that Terrane does not know")
        .detail(format!("Terrane ignores these parts of {name}, and drops them if it writes the state:\n{list}"))
        .hint("If a later release or another tool needs them, use that for this state, or keep a copy first.")
}
