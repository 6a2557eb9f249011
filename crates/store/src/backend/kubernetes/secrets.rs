//! A state as one gzip stream, cut into Secrets of a mebibyte. Kubernetes changes only one object at a time, so parts
//! that are overwritten in turn fit neither state for a while.
//!
//! Invariant: before a first part is written, all that follows it is staged in other Secrets, under names that its
//! digest gives. Those stay until the later parts have been overwritten. So the one conditional write of the first
//! part decides, and a write that stops anywhere leaves the old state or the new one.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::Secret;
use kube::ResourceExt;
use kube::api::ListParams;
use sha2::{Digest, Sha256};

use super::cluster::Cluster;
use super::names::{Labels, Names};
use crate::backend::{BackendError, BackendErrorKind, Fetched, Version, gzip};

const PART_BYTES: usize = 1 << 20;
const DATA_KEY: &str = "tfstate";
/// How often a read or a write is tried while another write gets in its way.
const MOST_ATTEMPTS: usize = 4;
const PAUSE_FOR_A_WRITER: Duration = Duration::from_millis(250);

pub struct StateSecrets {
    pub cluster: Arc<Cluster>,
    pub names: Names,
}

pub struct Found {
    pub fetched: Fetched,
    /// The whole stream, if it could be had only from staged parts.
    unsettled: Option<Vec<u8>>,
}

/// The Secrets of a state at one moment, by their numbers.
struct Parts(BTreeMap<usize, Secret>);

impl Parts {
    fn first(&self) -> Option<&Secret> {
        self.0.get(&0)
    }

    fn version(&self) -> Option<Version> {
        self.first().map(version_of)
    }

    fn begins(&self, stream: &[u8]) -> bool {
        self.first().is_some_and(|first| content_of(first) == first_part_of(stream))
    }

    /// Parts that a larger state has left follow the end of the stream, and do no harm.
    fn joined(&self) -> Vec<u8> {
        self.0.values().map(content_of).collect::<Vec<_>>().concat()
    }
}

/// Terraform creates a Secret empty, and fills it afterwards.
pub fn content_of(secret: &Secret) -> &[u8] {
    secret.data.as_ref().and_then(|data| data.get(DATA_KEY)).map_or(&[], |bytes| &bytes.0)
}

fn version_of(secret: &Secret) -> Version {
    Version(secret.resource_version().unwrap_or_default())
}

fn first_part_of(stream: &[u8]) -> &[u8] {
    &stream[..stream.len().min(PART_BYTES)]
}

fn later_parts_of(stream: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
    stream.chunks(PART_BYTES).enumerate().skip(1)
}

fn conflict() -> BackendError {
    BackendError::from("the Secret has changed").of_kind(BackendErrorKind::Conflict)
}

/// Keeps what others have put on the Secret.
fn filled(mut secret: Secret, name: String, labels: Labels, content: &[u8]) -> Secret {
    secret.metadata.name = Some(name);
    secret.labels_mut().extend(labels);
    secret.annotations_mut().insert("encoding".to_owned(), "gzip".to_owned());
    secret.data.get_or_insert_default().insert(DATA_KEY.to_owned(), ByteString(content.to_vec()));
    secret
}

impl StateSecrets {
    pub fn read(&self) -> Result<Option<Found>, BackendError> {
        for _ in 0..MOST_ATTEMPTS {
            let parts = self.parts()?;
            let Some(first) = parts.first() else { return self.confirm_absence(&parts).map(|()| None) };
            let found = |bytes, unsettled| Found { fetched: Fetched { bytes, version: version_of(first) }, unsettled };
            if let Ok(bytes) = gzip::expand(parts.joined()) {
                return Ok(Some(found(bytes, None)));
            }
            let stream = self.with_staged_parts(content_of(first))?;
            if let Ok(bytes) = gzip::expand(stream.clone()) {
                return Ok(Some(found(bytes, Some(stream))));
            }
            std::thread::sleep(PAUSE_FOR_A_WRITER);
        }
        Err("its content is damaged, or its parts do not fit together, as when Terraform stops in a write".into())
    }

    /// Finishes a write that has stopped after its first part, so that Terraform can read the state again.
    pub fn mend(&self, found: &Found) -> Result<(), BackendError> {
        let Some(stream) = &found.unsettled else { return Ok(()) };
        let parts = self.parts()?;
        if parts.begins(stream) { self.settle(stream, parts) } else { Ok(()) }
    }

    pub fn write(&self, state: &[u8], over: Option<&Version>) -> Result<Version, BackendError> {
        let parts = self.parts()?;
        if parts.version().as_ref() != over {
            return Err(conflict());
        }
        // No write that has begun by now can succeed after this one, so what those have staged can go afterwards.
        let outdated = self.staged_names()?;
        // The comment makes the first part differ from that of any other write.
        let stream = gzip::compress(state, Some(&uuid::Uuid::new_v4().to_string()))?;
        for (number, content) in later_parts_of(&stream) {
            self.put_aside(self.staged_name(first_part_of(&stream), number), self.names.staged_labels(), content)?;
        }
        let version = self.commit(&stream, &parts)?;
        self.settle(&stream, parts)?;
        // The state is stored, and the next write tries this again.
        let _ = self.delete_all(outdated);
        Ok(version)
    }

    /// The first part is emptied first and deleted last, so a deletion that stops half-way leaves an empty workspace.
    pub fn delete(&self) -> Result<(), BackendError> {
        let parts = self.parts()?;
        if parts.0.len() > 1 {
            self.store_part(0, &gzip::compress(&[], None)?, &parts)?;
        }
        self.delete_all(self.staged_names()?)?;
        self.delete_all(parts.0.values().rev().map(Secret::name_any))
    }

    /// Stores a Secret of Terrane's own. A name is only ever given one content.
    pub fn put_aside(&self, name: String, labels: Labels, content: &[u8]) -> Result<(), BackendError> {
        match self.cluster.store(&self.cluster.secrets, &filled(Secret::default(), name, labels, content)) {
            Err(error) if error.kind == BackendErrorKind::Conflict => Ok(()),
            stored => stored.map(drop),
        }
    }

    fn parts(&self) -> Result<Parts, BackendError> {
        let selection = ListParams::default().labels(&self.names.state_selector());
        let listed = self.cluster.call(self.cluster.secrets.list(&selection))?;
        let numbered = |secret: Secret| Some((self.names.number_of_part(&secret.name_any())?, secret));
        Ok(Parts(listed.into_iter().filter_map(numbered).collect()))
    }

    /// A state that cannot be found must not pass for an empty one.
    fn confirm_absence(&self, parts: &Parts) -> Result<(), BackendError> {
        if let Some(part) = parts.0.values().next() {
            return Err(format!("it is missing, although its part {} exists", part.name_any()).into());
        }
        match self.cluster.call(self.cluster.secrets.get_metadata_opt(&self.names.first_part())) {
            // With its labels, it has come into being since the listing.
            Ok(Some(secret)) if !self.names.selects(&secret.metadata) => {
                Err(format!("a Secret has this name, but not the labels {}", self.names.state_selector()).into())
            }
            Err(error) if error.kind != BackendErrorKind::Denied => Err(error),
            _ => self.cluster.require_namespace(),
        }
    }

    fn store_part(&self, number: usize, content: &[u8], over: &Parts) -> Result<Secret, BackendError> {
        let old = over.0.get(&number).cloned().unwrap_or_default();
        self.cluster
            .store(&self.cluster.secrets, &filled(old, self.names.part(number), self.names.state_labels(), content))
    }

    fn commit(&self, stream: &[u8], over: &Parts) -> Result<Version, BackendError> {
        let refusal = match self.store_part(0, first_part_of(stream), over) {
            Ok(stored) => return Ok(version_of(&stored)),
            Err(error) if error.kind == BackendErrorKind::Conflict => error,
            Err(error) => return Err(error),
        };
        // A request that was sent twice is refused because of its own first attempt.
        let now = self.parts()?;
        if now.begins(stream) { now.version().ok_or(refusal) } else { Err(refusal) }
    }

    /// Puts the later parts where Terraform reads them, and drops their staged copies. Each write is conditional on
    /// `parts`, so it never lands on a part of a later state.
    fn settle(&self, stream: &[u8], mut parts: Parts) -> Result<(), BackendError> {
        let mut attempts = 1;
        while let Err(error) = self.overwrite_later_parts(stream, &parts) {
            if error.kind != BackendErrorKind::Conflict {
                return Err(error);
            }
            if attempts == MOST_ATTEMPTS {
                return Err("something else keeps changing its parts".into());
            }
            attempts += 1;
            parts = self.parts()?;
            if !parts.begins(stream) {
                return Ok(());
            }
        }
        // Whatever stays of these does no harm, and the next write tries again.
        for (_, surplus) in parts.0.range(stream.len().div_ceil(PART_BYTES)..) {
            let _ = self.cluster.delete(&self.cluster.secrets, &surplus.name_any(), surplus.resource_version());
        }
        let _ =
            self.delete_all(later_parts_of(stream).map(|(number, _)| self.staged_name(first_part_of(stream), number)));
        Ok(())
    }

    fn overwrite_later_parts(&self, stream: &[u8], over: &Parts) -> Result<(), BackendError> {
        for (number, content) in later_parts_of(stream) {
            self.store_part(number, content, over)?;
        }
        Ok(())
    }

    fn staged_name(&self, first_part: &[u8], number: usize) -> String {
        self.names.staged_part(&hex::encode(&Sha256::digest(first_part)[..8]), number)
    }

    fn staged_names(&self) -> Result<Vec<String>, BackendError> {
        let selection = ListParams::default().labels(&self.names.staged_selector());
        let listed = self.cluster.call(self.cluster.secrets.list_metadata(&selection))?;
        Ok(listed.iter().map(ResourceExt::name_any).collect())
    }

    /// It lists them, since a role may be able to get only the Secrets that it names.
    fn with_staged_parts(&self, first_part: &[u8]) -> Result<Vec<u8>, BackendError> {
        let selection = ListParams::default().labels(&self.names.staged_selector());
        let staged = self.cluster.call(self.cluster.secrets.list(&selection))?;
        let mut stream = first_part.to_vec();
        for number in 1.. {
            let name = self.staged_name(first_part, number);
            let Some(part) = staged.iter().find(|secret| secret.name_any() == name) else { break };
            stream.extend(content_of(part));
        }
        Ok(stream)
    }

    fn delete_all(&self, names: impl IntoIterator<Item = String>) -> Result<(), BackendError> {
        for name in names {
            self.cluster.delete(&self.cluster.secrets, &name, None)?;
        }
        Ok(())
    }
}
