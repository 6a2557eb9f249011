//! State in Kubernetes Secrets. The lock is a Lease, which never expires.

mod cluster;
mod exec;
mod kubeconfig;
mod lease;
mod login;
mod names;
mod secrets;
mod settings;

use std::sync::Arc;

use cluster::Cluster;
use kube::api::ListParams;
use lease::LeaseLock;
use names::{Labels, Names};
use secrets::{StateSecrets, content_of};
pub(super) use settings::KubernetesSettings;

use super::{BackendError, BackendStorage, DEFAULT_WORKSPACE, Fetched, LockStatus, PieceStore, Slot, Version, gzip};
use crate::lock::{LockAttempt, LockInfo};

struct Kubernetes {
    cluster: Arc<Cluster>,
    suffix: String,
    labels: Labels,
}

impl BackendStorage for Kubernetes {
    fn workspaces(&self) -> Result<Option<Vec<String>>, BackendError> {
        let selection = ListParams::default().labels(&names::every_workspace(&self.suffix));
        let listed = self.cluster.call(self.cluster.secrets.list_metadata(&selection))?;
        if listed.items.is_empty() {
            self.cluster.require_namespace()?;
        }
        Ok(Some(listed.iter().filter_map(|secret| names::workspace_of(&secret.metadata)).collect()))
    }

    fn slot(&self, workspace: &str) -> Result<Arc<dyn Slot>, BackendError> {
        let names = Names::new(workspace, &self.suffix, &self.labels)?;
        Ok(Arc::new(KubernetesSlot {
            state: StateSecrets { cluster: self.cluster.clone(), names: names.clone() },
            lease: LeaseLock::new(self.cluster.clone(), names.clone()),
            cluster: self.cluster.clone(),
            names,
        }))
    }

    fn needs_first_state(&self) -> Result<bool, BackendError> {
        Ok(!self.workspaces()?.unwrap_or_default().iter().any(|name| name == DEFAULT_WORKSPACE))
    }
}

struct KubernetesSlot {
    cluster: Arc<Cluster>,
    names: Names,
    state: StateSecrets,
    lease: LeaseLock,
}

impl Slot for KubernetesSlot {
    fn location(&self) -> String {
        self.cluster.location_of(&self.names.first_part())
    }

    fn read(&self) -> Result<Option<Fetched>, BackendError> {
        let Some(found) = self.state.read()? else { return Ok(None) };
        if self.lease.was_taken() {
            // Only Terraform needs this, and the next write does it too.
            let _ = self.state.mend(&found);
        }
        Ok(Some(found.fetched))
    }

    fn write(&self, bytes: &[u8], over: Option<&Version>) -> Result<Version, BackendError> {
        self.state.write(bytes, over)
    }

    fn enforces_versions(&self) -> bool {
        true
    }

    fn delete(&self) -> Result<(), BackendError> {
        self.state.delete()?;
        self.lease.delete_if_free()
    }

    fn lock(&self, info: &LockInfo) -> Result<LockAttempt, BackendError> {
        self.lease.take(info)
    }

    fn lock_status(&self) -> LockStatus {
        self.lease.status()
    }

    fn unlock(&self, info: &LockInfo) -> Result<(), BackendError> {
        self.lease.release(&info.id)
    }

    /// Whoever has died with the lock may have been in the middle of a write, and Terraform may be the next to come.
    fn force_unlock(&self, id: &str) -> Result<(), BackendError> {
        self.lease.release(id)?;
        if let Ok(Some(found)) = self.state.read() {
            let _ = self.state.mend(&found);
        }
        Ok(())
    }

    fn piece_store(&self) -> Option<&dyn PieceStore> {
        Some(self)
    }
}

impl PieceStore for KubernetesSlot {
    fn place(&self) -> String {
        self.cluster.location_of(&self.names.piece("*"))
    }

    fn put_piece(&self, name: &str, bytes: &[u8]) -> Result<(), BackendError> {
        self.state.put_aside(self.names.piece(name), self.names.piece_labels(), &gzip::compress(bytes, None)?)
    }

    fn get_piece(&self, name: &str) -> Result<Option<Vec<u8>>, BackendError> {
        let Some(secret) = self.cluster.call(self.cluster.secrets.get_opt(&self.names.piece(name)))? else {
            return Ok(None);
        };
        Ok(Some(gzip::expand(content_of(&secret).to_vec())?))
    }

    fn delete_piece(&self, name: &str) -> Result<(), BackendError> {
        self.cluster.delete(&self.cluster.secrets, &self.names.piece(name), None)
    }
}
