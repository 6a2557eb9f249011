//! State in Consul's store of keys and values. The lock belongs to a session, and so ends soon after its holder.

mod api;
mod lock;
mod session;
mod settings;
mod value;

use std::sync::Arc;

use api::{Api, LARGEST_REQUEST};
use lock::SessionLock;
pub(super) use settings::ConsulSettings;
use terrane_net::without_secrets;
use value::{StateValue, folder_of};

use super::service::below;
use super::slot::PIECES_SUFFIX;
use super::{BackendError, BackendStorage, DEFAULT_WORKSPACE, Fetched, LockStatus, PieceStore, Slot, Version, gzip};
use crate::lock::{LockAttempt, LockInfo};

const BEFORE_WORKSPACE: &str = "-env:";

#[derive(Clone)]
struct Consul {
    api: Api,
    /// The key of the default workspace.
    path: String,
    compresses: bool,
    locks: bool,
}

fn state_key(path: &str, workspace: &str) -> String {
    if workspace == DEFAULT_WORKSPACE { path.to_owned() } else { format!("{path}{BEFORE_WORKSPACE}{workspace}") }
}

impl BackendStorage for Consul {
    fn workspaces(&self) -> Result<Option<Vec<String>>, BackendError> {
        let prefix = format!("{}{BEFORE_WORKSPACE}", self.path);
        let keys = self.api.keys(&prefix)?;
        let names = keys.iter().filter_map(|key| key.strip_prefix(&prefix)).filter(|name| !name.contains('/'));
        Ok(Some(names.map(str::to_owned).collect()))
    }

    fn slot(&self, workspace: &str) -> Result<Arc<dyn Slot>, BackendError> {
        let key = state_key(&self.path, workspace);
        let folder = folder_of(&key);
        Ok(Arc::new(ConsulSlot {
            consul: self.clone(),
            lock: SessionLock::new(&self.api, &folder),
            pieces_folder: folder + PIECES_SUFFIX,
            state: StateValue { api: self.api.clone(), key, compresses: self.compresses },
        }))
    }
}

struct ConsulSlot {
    consul: Consul,
    state: StateValue,
    lock: SessionLock,
    pieces_folder: String,
}

impl ConsulSlot {
    fn location_of(&self, key: &str) -> String {
        format!("{}/v1/kv/{key}", without_secrets(&self.consul.api.agent).trim_end_matches('/'))
    }

    fn piece_key(&self, name: &str) -> String {
        format!("{}{name}", self.pieces_folder)
    }
}

impl Slot for ConsulSlot {
    fn location(&self) -> String {
        self.location_of(&self.state.key)
    }

    /// The query has the datacenter.
    fn identity(&self) -> String {
        below(&self.consul.api.agent, &self.state.key).into()
    }

    fn read(&self) -> Result<Option<Fetched>, BackendError> {
        self.state.read()
    }

    fn write(&self, bytes: &[u8], over: Option<&Version>) -> Result<Version, BackendError> {
        let session = self.lock.session();
        self.state.write(bytes, over, session.as_deref().map(|session| (self.lock.key.as_str(), session)))
    }

    fn enforces_versions(&self) -> bool {
        true
    }

    fn delete(&self) -> Result<(), BackendError> {
        self.state.delete()
    }

    fn lock(&self, info: &LockInfo) -> Result<LockAttempt, BackendError> {
        if !self.consul.locks {
            return Ok(LockAttempt::Taken);
        }
        self.lock.take(&LockInfo { path: self.state.key.clone(), ..info.clone() })
    }

    fn lock_status(&self) -> LockStatus {
        self.lock.status()
    }

    fn unlock(&self, _: &LockInfo) -> Result<(), BackendError> {
        self.lock.release()
    }

    fn force_unlock(&self, id: &str) -> Result<(), BackendError> {
        self.lock.force(id)
    }

    fn piece_store(&self) -> Option<&dyn PieceStore> {
        Some(self)
    }
}

impl PieceStore for ConsulSlot {
    fn place(&self) -> String {
        self.location_of(&self.pieces_folder)
    }

    fn put_piece(&self, name: &str, bytes: &[u8]) -> Result<(), BackendError> {
        let value = if bytes.len() > LARGEST_REQUEST { &gzip::compress(bytes, None)? } else { bytes };
        self.consul.api.put(&self.piece_key(name), value)
    }

    fn get_piece(&self, name: &str) -> Result<Option<Vec<u8>>, BackendError> {
        let Some(entry) = self.consul.api.get(&self.piece_key(name))? else { return Ok(None) };
        Ok(Some(gzip::expand(entry.value)?))
    }

    fn delete_piece(&self, name: &str) -> Result<(), BackendError> {
        self.consul.api.delete(&self.piece_key(name))
    }
}
