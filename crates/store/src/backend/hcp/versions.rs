//! State versions: downloading the current one, and adding the next.

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use md5::{Digest, Md5};
use serde::Deserialize;
use serde_json::{Value as Json, json};
use terrane_model::State;
use terrane_net::{Method, StatusCode};

use super::api::{Resource, resource_in};
use super::outputs::describe_outputs;
use super::slot::HcpSlot;
use crate::backend::service::Answer;
use crate::backend::{BackendError, BackendErrorKind, Fetched, Version};
use crate::encryption::Cipher;
use crate::workspace::decode_quietly;

const LONGEST_SNAPSHOT_INTERVAL: u64 = 3600;
/// How a server without separate uploads refuses a version that comes without its state.
const WANTS_STATE_INLINE: &str = "param is missing or the value is empty: state";

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct StateVersion {
    status: Option<String>,
    hosted_state_download_url: Option<String>,
    hosted_state_upload_url: Option<String>,
    hosted_json_state_upload_url: Option<String>,
}

pub struct Download {
    id: String,
    pub bytes: Vec<u8>,
}

/// What even an encrypted state shows.
#[derive(Deserialize)]
struct Heading {
    serial: u64,
    lineage: String,
}

/// `None` for an encrypted state, of which the server must learn nothing.
pub fn plain_state(bytes: &[u8]) -> Option<State> {
    decode_quietly(bytes.to_vec(), &Cipher::default())
}

impl HcpSlot {
    /// `None` if there is none, or if the token may not read states.
    pub(super) fn current_version(&self) -> Result<Option<Resource<StateVersion>>, BackendError> {
        let path = ["workspaces", &self.workspace.id, "current-state-version"];
        let answer = self.api.send(self.api.request(Method::GET, &path))?;
        self.note_snapshot_interval(&answer);
        answer.success_or_absence()?.as_ref().map(resource_in).transpose()
    }

    pub(super) fn fetch_current_version(&self) -> Result<Option<Fetched>, BackendError> {
        let Some(Resource { id, attributes, .. }) = self.current_version()? else {
            self.check_state_is_not_withheld()?;
            return Ok(None);
        };
        let mut last = self.last_download.lock();
        let download = match last.take() {
            Some(download) if download.id == id => download,
            _ => {
                let address = attributes.hosted_state_download_url.ok_or("the server names no address for it")?;
                Download { bytes: self.api.download(&address)?, id }
            }
        };
        let fetched = Fetched { bytes: download.bytes.clone(), version: Version(download.id.clone()) };
        *last = Some(download);
        Ok(Some(fetched))
    }

    /// A state that is withheld gets the same answer as none at all, but the workspace still points to it.
    fn check_state_is_not_withheld(&self) -> Result<(), BackendError> {
        if self.workspace.related_id("current-state-version").is_some() && self.look_again()?.is_some() {
            return Err(BackendError::from("the token may not read its state").of_kind(BackendErrorKind::Denied));
        }
        Ok(())
    }

    pub(super) fn store_version(&self, bytes: &[u8]) -> Result<Version, BackendError> {
        let stored = self.announce_and_upload(bytes);
        if let Some(held) = &mut *self.held_lock.lock() {
            // The fence finds out what a conflict means. It may be with this very write, sent twice.
            held.guards_failed_upload = stored.as_ref().is_err_and(|error| error.kind != BackendErrorKind::Conflict);
        }
        stored.map(Version)
    }

    /// Gives the new version's id.
    fn announce_and_upload(&self, bytes: &[u8]) -> Result<String, BackendError> {
        let state = plain_state(bytes);
        let json_state = state.as_ref().and_then(|state| self.describer.get()?(state));
        let attributes = self.attributes_of(bytes, state.as_ref())?;
        let answer = self.announce(&attributes)?;
        if !answer.status.is_success() && String::from_utf8_lossy(&answer.body).contains(WANTS_STATE_INLINE) {
            return self.store_inline(attributes, bytes, json_state);
        }
        let Resource { id, attributes: addresses, .. } = created(answer)?;
        let Some(address) = addresses.hosted_state_upload_url.filter(|address| !address.is_empty()) else {
            return self.store_inline(attributes, bytes, json_state);
        };
        if let (Some(address), Some(json_state)) = (addresses.hosted_json_state_upload_url, json_state) {
            // Only the server's pages use this, and it must not keep the state from being saved.
            let _ = self.api.upload(&address, json_state.as_bytes());
        }
        match self.api.upload(&address, bytes) {
            // An address takes one upload, so a request that was sent twice is refused.
            Err(error) if !self.is_finalized(&id) => Err(error),
            _ => Ok(id),
        }
    }

    fn attributes_of(&self, bytes: &[u8], state: Option<&State>) -> Result<Json, BackendError> {
        let Heading { serial, lineage } = serde_json::from_slice(bytes)?;
        // Only a migration and `state push -force` bring another lineage, and both have had the user's consent.
        let force = self.last_read_lineage().is_some_and(|stored| stored != lineage);
        let mut attributes =
            json!({"serial": serial, "lineage": lineage, "md5": hex::encode(Md5::digest(bytes)), "force": force});
        if let Some(outputs) = state.and_then(describe_outputs) {
            attributes["json-state-outputs"] = BASE64_STANDARD.encode(outputs).into();
        }
        Ok(attributes)
    }

    fn last_read_lineage(&self) -> Option<String> {
        let heading: Heading = serde_json::from_slice(&self.last_download.lock().as_ref()?.bytes).ok()?;
        Some(heading.lineage)
    }

    fn store_inline(
        &self,
        mut attributes: Json,
        bytes: &[u8],
        json_state: Option<String>,
    ) -> Result<String, BackendError> {
        attributes["state"] = BASE64_STANDARD.encode(bytes).into();
        if let Some(json_state) = json_state {
            attributes["json-state"] = BASE64_STANDARD.encode(json_state).into();
        }
        Ok(created(self.announce(&attributes)?)?.id)
    }

    fn announce(&self, attributes: &Json) -> Result<Answer, BackendError> {
        let data = json!({"type": "state-versions", "attributes": attributes});
        let answer = self.api.send_data(Method::POST, &["workspaces", &self.workspace.id, "state-versions"], data)?;
        self.note_snapshot_interval(&answer);
        Ok(answer)
    }

    fn is_finalized(&self, id: &str) -> bool {
        let Ok(Some(version)) = self.api.get::<StateVersion>(&["state-versions", id]) else { return false };
        version.attributes.status.as_deref() == Some("finalized")
    }

    fn note_snapshot_interval(&self, answer: &Answer) {
        if answer.status.is_server_error() {
            return;
        }
        let seconds = answer.header("x-terraform-snapshot-interval").and_then(|text| text.parse::<u64>().ok());
        let seconds = seconds.filter(|seconds| *seconds > 0).map(|seconds| seconds.min(LONGEST_SNAPSHOT_INTERVAL));
        *self.snapshot_interval.lock() = seconds.map(Duration::from_secs);
    }
}

fn created(answer: Answer) -> Result<Resource<StateVersion>, BackendError> {
    match answer.status {
        StatusCode::CONFLICT | StatusCode::PRECONDITION_FAILED => {
            Err(answer.refusal().of_kind(BackendErrorKind::Conflict))
        }
        StatusCode::NOT_FOUND => Err("the token may not write its state".into()),
        _ => resource_in(&answer.success()?),
    }
}
