//! The lock on a state: a Lease whose holder is the lock's id. It stays, without a holder, between runs.

use std::sync::Arc;

use k8s_openapi::api::coordination::v1::Lease;
use kube::ResourceExt;
use parking_lot::Mutex;

use super::cluster::Cluster;
use super::names::Names;
use crate::backend::{BackendError, BackendErrorKind, LockStatus};
use crate::lock::{LockAttempt, LockInfo};

const DESCRIPTION: &str = "app.terraform.io/lock-info";
/// How often a change is tried while others change the Lease first.
const MOST_ATTEMPTS: usize = 4;

pub struct LeaseLock {
    cluster: Arc<Cluster>,
    names: Names,
    /// The id of the lock that this run took.
    taken: Mutex<Option<String>>,
}

fn holder_of(lease: &Lease) -> Option<LockInfo> {
    let id = lease.spec.as_ref()?.holder_identity.clone()?;
    let described = lease.annotations().get(DESCRIPTION).and_then(|text| LockInfo::from_json(text.as_bytes()));
    Some(LockInfo { id, ..*described.unwrap_or_default() })
}

impl LeaseLock {
    pub fn new(cluster: Arc<Cluster>, names: Names) -> LeaseLock {
        LeaseLock { cluster, names, taken: Mutex::default() }
    }

    /// An empty one if there is none yet.
    fn fetch(&self) -> Result<Lease, BackendError> {
        Ok(self.cluster.call(self.cluster.leases.get_opt(&self.names.lease()))?.unwrap_or_default())
    }

    /// Whether it was stored, and had not changed since it was fetched.
    fn store_with(&self, mut lease: Lease, holder: Option<&LockInfo>) -> Result<bool, BackendError> {
        lease.metadata.name = Some(self.names.lease());
        lease.labels_mut().extend(self.names.state_labels());
        lease.spec.get_or_insert_default().holder_identity = holder.map(|holder| holder.id.clone());
        lease.annotations_mut().remove(DESCRIPTION);
        lease.annotations_mut().extend(holder.map(|holder| (DESCRIPTION.to_owned(), holder.to_json())));
        match self.cluster.store(&self.cluster.leases, &lease) {
            Err(error) if error.kind == BackendErrorKind::Conflict => Ok(false),
            stored => stored.map(|_| true),
        }
    }

    pub fn take(&self, info: &LockInfo) -> Result<LockAttempt, BackendError> {
        for _ in 0..MOST_ATTEMPTS {
            let lease = self.fetch()?;
            let is_ours = match holder_of(&lease) {
                // A request that was sent twice meets its own lock.
                Some(holder) if holder.id == info.id => true,
                Some(holder) => return Ok(LockAttempt::Held(Some(Box::new(holder)))),
                None => self.store_with(lease, Some(info))?,
            };
            if is_ours {
                *self.taken.lock() = Some(info.id.clone());
                return Ok(LockAttempt::Taken);
            }
        }
        Ok(LockAttempt::Held(None))
    }

    pub fn was_taken(&self) -> bool {
        self.taken.lock().is_some()
    }

    pub fn status(&self) -> LockStatus {
        let Some(id) = self.taken.lock().clone() else { return LockStatus::Unknown };
        LockStatus::from_answer(self.fetch().map(|lease| holder_of(&lease).is_some_and(|holder| holder.id == id)))
    }

    /// Lets go of the lock only if it has this id.
    pub fn release(&self, id: &str) -> Result<(), BackendError> {
        let mut lease = self.fetch()?;
        holder_of(&lease).ok_or("it is not locked")?.must_have_id(id)?;
        let mut attempts = 0;
        // After a refusal, the request's own first attempt may turn out to have done it.
        while holder_of(&lease).is_some_and(|holder| holder.id == id) && !self.store_with(lease, None)? {
            attempts += 1;
            if attempts == MOST_ATTEMPTS {
                return Err("something else keeps changing the Lease".into());
            }
            lease = self.fetch()?;
        }
        *self.taken.lock() = None;
        Ok(())
    }

    pub fn delete_if_free(&self) -> Result<(), BackendError> {
        let lease = self.fetch()?;
        if holder_of(&lease).is_some() {
            return Ok(());
        }
        self.cluster.delete(&self.cluster.leases, &self.names.lease(), lease.resource_version())
    }
}
