//! A state as the value of one key, or as chunks that such a value lists.
//!
//! Invariant: chunks go in a folder that is named for their content, and count only once one conditional write has
//! listed them. So a write that stops anywhere leaves the old state or the new one.

use md5::{Digest, Md5};
use serde::{Deserialize, Serialize};

use super::api::{Api, Entry, LARGEST_REQUEST, Outcome, Step, transaction_text};
use crate::backend::{BackendError, BackendErrorKind, Fetched, Version, gzip};

const CHUNK_FOLDER: &str = "tfstate.";

pub struct StateValue {
    pub api: Api,
    pub key: String,
    pub compresses: bool,
}

/// What the state's key holds in place of a large state.
#[derive(Serialize, Deserialize)]
struct ChunkList {
    chunks: Vec<String>,
    /// The MD5 of the state, before compression.
    #[serde(rename = "current-hash")]
    hash: String,
}

impl ChunkList {
    fn of(entry: &Entry) -> Option<ChunkList> {
        serde_json::from_slice(&entry.value).ok()
    }
}

fn hash_of(state: &[u8]) -> String {
    hex::encode(Md5::digest(state))
}

fn version_at(index: u64) -> Version {
    Version(index.to_string())
}

fn conflict() -> BackendError {
    BackendError::from("the key or its lock has changed").of_kind(BackendErrorKind::Conflict)
}

/// Where the chunks, the lock and the journal of a state are.
pub fn folder_of(key: &str) -> String {
    format!("{}/", key.trim_end_matches('/'))
}

impl StateValue {
    pub fn read(&self) -> Result<Option<Fetched>, BackendError> {
        let mut failed_at = None;
        while let Some(entry) = self.api.get(&self.key)? {
            let index = entry.index;
            let content = match ChunkList::of(&entry) {
                Some(list) => self.join(&list),
                None => Ok(gzip::expand(entry.value)?),
            };
            match content {
                Ok(bytes) => return Ok(Some(Fetched { bytes, version: version_at(index) })),
                Err(error) if failed_at == Some(index) => return Err(error),
                // A writer may have replaced the chunks meanwhile.
                Err(_) => failed_at = Some(index),
            }
        }
        Ok(None)
    }

    fn join(&self, list: &ChunkList) -> Result<Vec<u8>, BackendError> {
        let mut joined = Vec::new();
        for key in &list.chunks {
            joined.extend(self.api.get(key)?.ok_or_else(|| format!("its chunk {key} is missing"))?.value);
        }
        let state = gzip::expand(joined)?;
        if hash_of(&state) == list.hash { Ok(state) } else { Err("its chunks do not match their checksum".into()) }
    }

    /// `lock` is the key of this run's lock and its session, which must still hold it.
    pub fn write(
        &self,
        state: &[u8],
        over: Option<&Version>,
        lock: Option<(&str, &str)>,
    ) -> Result<Version, BackendError> {
        let stored = self.api.get(&self.key)?;
        if stored.as_ref().map(|entry| version_at(entry.index)).as_ref() != over {
            return Err(conflict());
        }
        let index = stored.as_ref().map_or(0, |entry| entry.index);
        let old_hash = stored.as_ref().and_then(ChunkList::of).map(|list| list.hash);
        let hash = hash_of(state);
        // Writing the same chunks again could mix two compressions of them.
        if old_hash.as_ref() == Some(&hash) {
            return Ok(version_at(index));
        }
        // No write that has begun by now can succeed after this one, so the chunks of all those can go afterwards.
        let mut outdated = self.chunk_hashes(old_hash)?;

        let steps_for = |value| {
            let check = lock.map(|(key, session)| Step::CheckSession(key, session));
            Vec::from_iter(check.into_iter().chain([Step::SetOver(&self.key, value, index)]))
        };
        let packed = if self.compresses { &gzip::compress(state, None)? } else { state };
        let list;
        let mut steps = steps_for(packed);
        if packed.len() > LARGEST_REQUEST || transaction_text(&steps).len() > LARGEST_REQUEST {
            outdated.retain(|other| *other != hash);
            list = self.put_chunks(packed, hash)?;
            steps = steps_for(&list);
        }
        let Outcome::Done(index) = self.api.transact(&steps)? else { return Err(conflict()) };
        // The state is stored, and the next write tries this again.
        let _ = self.delete_chunks(&outdated);
        Ok(version_at(index))
    }

    pub fn delete(&self) -> Result<(), BackendError> {
        let listed = self.api.get(&self.key)?.as_ref().and_then(ChunkList::of);
        let hashes = self.chunk_hashes(listed.map(|list| list.hash))?;
        self.api.delete(&self.key)?;
        self.delete_chunks(&hashes)
    }

    fn chunk_folder(&self, hash: &str) -> String {
        format!("{}{CHUNK_FOLDER}{hash}/", folder_of(&self.key))
    }

    /// Gives the text of their list.
    fn put_chunks(&self, packed: &[u8], hash: String) -> Result<Vec<u8>, BackendError> {
        let mut chunks = Vec::new();
        for (number, chunk) in packed.chunks(LARGEST_REQUEST).enumerate() {
            let key = format!("{}{number}", self.chunk_folder(&hash));
            self.api.put(&key, chunk)?;
            chunks.push(key);
        }
        Ok(serde_json::to_vec(&ChunkList { chunks, hash })?)
    }

    /// Those of the stored state, and of any that a killed run has left, if the policy lets keys be listed.
    fn chunk_hashes(&self, stored: Option<String>) -> Result<Vec<String>, BackendError> {
        let prefix = folder_of(&self.key) + CHUNK_FOLDER;
        let keys = match self.api.keys(&prefix) {
            Err(error) if error.kind == BackendErrorKind::Denied => Vec::new(),
            listed => listed?,
        };
        let found = keys.iter().filter_map(|key| key.strip_prefix(&prefix)?.strip_suffix('/'));
        let mut hashes: Vec<String> = found.map(str::to_owned).chain(stored).collect();
        hashes.retain(|hash| hex::decode(hash).is_ok_and(|bytes| bytes.len() == Md5::output_size()));
        hashes.sort();
        hashes.dedup();
        Ok(hashes)
    }

    fn delete_chunks(&self, hashes: &[String]) -> Result<(), BackendError> {
        for hash in hashes {
            self.api.delete_folder(&self.chunk_folder(hash))?;
        }
        Ok(())
    }
}
