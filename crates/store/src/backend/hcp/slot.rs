//! One workspace, as the place of a state.

use std::sync::OnceLock;
use std::time::Duration;

use parking_lot::Mutex;
use terrane_diagnostic::Diagnostic;
use terrane_model::{Mode, State};
use terrane_net::Method;

use super::Hcp;
use super::api::{Api, Resource};
use super::lock::HeldLock;
use super::mapping::Organization;
use super::versions::{Download, plain_state};
use super::workspace::Workspace;
use crate::backend::{BackendError, BackendErrorKind, Fetched, LockStatus, Slot, Version};
use crate::lock::{LockAttempt, LockInfo};

/// Gives a state as `show -json` prints it, if the providers' schemas are at hand.
type StateDescriber = Box<dyn Fn(&State) -> Option<String> + Send + Sync>;

pub struct HcpSlot {
    pub(super) api: Api,
    pub(super) organization: Organization,
    /// As it was when the slot was opened.
    pub(super) workspace: Resource<Workspace>,
    is_always_local: bool,
    pub(super) held_lock: Mutex<Option<HeldLock>>,
    /// A version never changes, so the fence's look before each write need not download it again.
    pub(super) last_download: Mutex<Option<Download>>,
    pub(super) snapshot_interval: Mutex<Option<Duration>>,
    pub describer: OnceLock<StateDescriber>,
}

impl HcpSlot {
    pub(super) fn new(hcp: &Hcp, workspace: Resource<Workspace>) -> HcpSlot {
        HcpSlot {
            api: hcp.api.clone(),
            organization: hcp.organization.clone(),
            workspace,
            is_always_local: hcp.is_always_local,
            held_lock: Mutex::default(),
            last_download: Mutex::default(),
            snapshot_interval: Mutex::default(),
            describer: OnceLock::new(),
        }
    }

    pub fn refusal_to_run(&self) -> Option<Diagnostic> {
        if self.is_always_local { None } else { self.workspace.attributes.refusal_to_run(&self.location()) }
    }

    pub fn version_conflict(&self, is_ignored: bool) -> Option<Diagnostic> {
        self.workspace.attributes.version_conflict(&self.location(), is_ignored)
    }

    /// The least time between two snapshots. A server that names none takes none.
    pub fn snapshot_interval(&self) -> Option<Duration> {
        *self.snapshot_interval.lock()
    }

    /// The workspace as it is now, or `None` if it is gone.
    pub(super) fn look_again(&self) -> Result<Option<Resource<Workspace>>, BackendError> {
        self.api.get(&self.path_by_name())
    }

    fn path_by_name(&self) -> Vec<&str> {
        vec!["organizations", &self.organization.name, "workspaces", &self.workspace.attributes.name]
    }

    /// The server takes a state only from the holder of the lock, so `-lock=false` holds it for the write alone.
    fn write_without_lock(&self, bytes: &[u8], over: Option<&Version>) -> Result<Version, BackendError> {
        let info = LockInfo::new("one write", self.location(), self.api.client().environment());
        if let LockAttempt::Held(_) = self.lock(&info)? {
            // The holder may be this user, as after a failed upload. If not, the server refuses.
            return self.store_version(bytes);
        }
        let written = match self.read() {
            Ok(found) if found.as_ref().map(|found| &found.version) == over => self.store_version(bytes),
            Ok(_) => Err(BackendError::from("the state has changed").of_kind(BackendErrorKind::Conflict)),
            Err(error) => Err(error),
        };
        let released = self.release();
        let version = written?;
        released?;
        Ok(version)
    }

    fn last_read_state_has_objects(&self) -> bool {
        let state = self.last_download.lock().as_ref().and_then(|download| plain_state(&download.bytes));
        state.is_some_and(|state| state.instances().any(|(address, ..)| address.resource.mode == Mode::Managed))
    }
}

impl Slot for HcpSlot {
    fn location(&self) -> String {
        self.organization.location_of(&self.workspace.attributes.name)
    }

    fn read(&self) -> Result<Option<Fetched>, BackendError> {
        self.fetch_current_version()
    }

    fn write(&self, bytes: &[u8], over: Option<&Version>) -> Result<Version, BackendError> {
        let is_locked = self.held_lock.lock().is_some();
        if is_locked { self.store_version(bytes) } else { self.write_without_lock(bytes, over) }
    }

    /// Deleting a workspace that has objects takes more permissions, so that is asked for only if it has some.
    fn delete(&self) -> Result<(), BackendError> {
        let mut path = self.path_by_name();
        let mut method = Method::DELETE;
        if self.workspace.attributes.can_be_deleted_safely() && !self.last_read_state_has_objects() {
            path.extend(["actions", "safe-delete"]);
            method = Method::POST;
        }
        let answer = self.api.send(self.api.request(method, &path))?;
        // A request that was sent twice gets the same 404 as one that is not allowed.
        if answer.success_or_absence()?.is_none() && self.look_again()?.is_some() {
            return Err("the token may not delete it".into());
        }
        Ok(())
    }

    fn lock(&self, info: &LockInfo) -> Result<LockAttempt, BackendError> {
        self.acquire(info)
    }

    fn lock_status(&self) -> LockStatus {
        self.status_of_held_lock()
    }

    fn unlock(&self, _: &LockInfo) -> Result<(), BackendError> {
        self.release()
    }

    fn force_unlock(&self, id: &str) -> Result<(), BackendError> {
        self.break_lock(id)
    }

    fn as_hcp(&self) -> Option<&HcpSlot> {
        Some(self)
    }
}
