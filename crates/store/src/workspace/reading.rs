//! From text to a state.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::io::{self, Read};
use std::path::Path;

use terrane_diagnostic::{Diagnostic, OrReport, Reported, Sink, Source, bullets};
use terrane_environment::Environment;
use terrane_model::State;
use terrane_model::state::Decoded;

use crate::Cipher;

const MOST_NAMED_MEMBERS: usize = 10;

pub struct DecodedState {
    pub state: State,
    /// Names the members of the text that a write would drop, if there are any.
    pub warning: Option<Diagnostic>,
}

/// A state that the user hands over, plain or encrypted. "-" stands for standard input.
pub fn read_state_file(
    environment: &Environment,
    path: &Path,
    cipher: &Cipher,
    sink: &Sink,
) -> Result<State, Reported> {
    let (name, contents) = if path.as_os_str() == "-" {
        ("Standard input".to_owned(), read_standard_input())
    } else {
        let path = environment.locate(path);
        (path.to_string_lossy().into_owned(), std::fs::read(&path))
    };
    let bytes = contents.map_err(|error| sink.fail(unreadable(&name, &error)))?;
    let source = Source::decode(&name, &cipher.decrypt_if_encrypted(bytes).or_report(sink)?);
    let Some(decoded) = decode_state(&source).or_report(sink)? else {
        let error = Diagnostic::error(format!("{name} is empty"));
        return Err(sink.fail(error.hint("Give a state file, such as `terrane state pull` prints.")));
    };
    sink.report_all(decoded.warning);
    Ok(decoded.state)
}

/// An empty source is no state.
pub fn decode_state(source: &Source) -> Result<Option<DecodedState>, Diagnostic> {
    if source.is_damaged() {
        return Err(unusable(source.name(), "it holds bytes that are not text"));
    }
    let decoded = State::from_json(source.text()).map_err(|error| unusable(source.name(), error))?;
    let Some(Decoded { state, unknown_members }) = decoded else { return Ok(None) };
    Ok(Some(DecodedState { state, warning: would_be_dropped(source.name(), &unknown_members) }))
}

fn read_standard_input() -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    io::stdin().read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn unreadable(name: &str, error: &io::Error) -> Diagnostic {
    Diagnostic::error(format!("Cannot read {name}"))
        .detail(format!("{error}."))
        .hint("Check the path and the file's permissions.")
}

fn unusable(name: &str, cause: impl Display) -> Diagnostic {
    Diagnostic::error("Unsupported state file format")
        .detail(format!("{name} cannot be used, because {cause}. It has been left as it is."))
        .hint("Repair it, or put back a good version from a backup or from the backend's history.")
}

fn would_be_dropped(name: &str, members: &BTreeSet<String>) -> Option<Diagnostic> {
    if members.is_empty() {
        return None;
    }
    let list = bullets(members.iter().map(|member| member.escape_debug()), MOST_NAMED_MEMBERS);
    let advice = Diagnostic::advice("The state has members that Terrane does not know")
        .detail(format!("Terrane ignores these parts of {name}, and drops them if it writes the state:\n{list}"))
        .hint("If a later release or another tool needs them, use that for this state, or keep a copy first.");
    Some(advice)
}
