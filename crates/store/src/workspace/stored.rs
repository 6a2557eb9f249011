//! From a state to the bytes that a backend holds, and back.

use terrane_diagnostic::{Diagnostic, OrReport, Reported, Sink, Source};
use terrane_model::State;

use super::reading::decode_state;
use crate::encryption::Cipher;
use crate::journal::Fingerprint;

/// A state as a backend has it, with no journal replayed on it.
pub struct StoredState {
    pub state: State,
    pub fingerprint: Fingerprint,
    /// It was opened by a fallback method, and is to be encrypted anew.
    pub has_old_key: bool,
}

pub struct EncodedState {
    pub bytes: Vec<u8>,
    /// That of the plain text, which encryption does not change.
    pub fingerprint: Fingerprint,
}

impl StoredState {
    /// `None` if the bytes are blank. `location` names them in messages.
    pub fn decode(
        bytes: Vec<u8>,
        location: &str,
        cipher: &Cipher,
        sink: &Sink,
    ) -> Result<Option<StoredState>, Reported> {
        if bytes.is_empty() {
            return Ok(None);
        }
        let opened = cipher.open(bytes).map_err(|error| sink.fail(error.explain(location)))?;
        let source = Source::decode(location, &opened.plain);
        // A state may be huge, and the source holds a copy.
        drop(opened.plain);
        let Some(decoded) = decode_state(&source).or_report(sink)? else { return Ok(None) };
        sink.report_all(decoded.warning);
        Ok(Some(StoredState {
            fingerprint: Fingerprint::of(decoded.state.serial, source.text()),
            state: decoded.state,
            has_old_key: opened.took_fallback,
        }))
    }

    /// Whether the stored text is what Terrane would have written, byte for byte.
    pub fn is_in_our_layout(&self) -> bool {
        Fingerprint::as_written(&self.state) == Some(self.fingerprint)
    }
}

pub fn encode(state: &State, cipher: &Cipher) -> Result<EncodedState, Diagnostic> {
    let text =
        state.to_json().map_err(|error| Diagnostic::error("Failed to encode state").detail(format!("{error}.")))?;
    let fingerprint = Fingerprint::of(state.serial, &text);
    Ok(EncodedState { bytes: cipher.encrypt_state(text.into_bytes(), state)?, fingerprint })
}

/// The state in these bytes, if they hold a sound one. What is wrong with them is of no interest.
pub fn decode_quietly(bytes: Vec<u8>, cipher: &Cipher) -> Option<State> {
    match StoredState::decode(bytes, "", cipher, &Sink::ignoring()) {
        Ok(Some(stored)) => Some(stored.state),
        Ok(None) | Err(_) => None,
    }
}

/// A server may reorder members, and drop the `terrane` key.
pub fn differ_only_in_layout(one: &State, other: &State) -> bool {
    if one.serial != other.serial {
        return false;
    }
    let Some(contents) = members_that_servers_keep(one) else { return false };
    members_that_servers_keep(other) == Some(contents)
}

fn members_that_servers_keep(state: &State) -> Option<serde_json::Value> {
    let mut json: serde_json::Value = serde_json::from_str(&state.to_json().ok()?).ok()?;
    json.as_object_mut()?.remove("terrane");
    Some(json)
}
