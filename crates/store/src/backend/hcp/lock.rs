//! A workspace's lock. It belongs to a user and not to a run, and many runs may share a token. So each run writes an ID
//! of its own into the lock's reason, and knows its lock by that.

use serde_json::json;
use terrane_net::{Method, Request, Retries, StatusCode};

use super::api::{Resource, resource_in};
use super::slot::HcpSlot;
use super::workspace::Workspace;
use crate::backend::{BackendError, BackendErrorKind, LockStatus};
use crate::lock::{LockAttempt, LockInfo};

/// The lock that this run has taken.
#[derive(Clone)]
pub struct HeldLock {
    id: String,
    /// The user or team, if the server names it.
    owner: Option<String>,
    /// Whether the server shows the reason that it was given.
    is_marked: bool,
    /// The server's state lacks what this run did, so nobody should plan from it.
    pub guards_failed_upload: bool,
}

impl HeldLock {
    fn of(workspace: &Resource<Workspace>, id: &str) -> HeldLock {
        HeldLock {
            id: id.to_owned(),
            owner: workspace.related_id("locked-by").map(str::to_owned),
            is_marked: reason_holds(workspace, id),
            guards_failed_upload: false,
        }
    }

    fn status_in(&self, workspace: &Resource<Workspace>) -> LockStatus {
        let has_other_owner = match (&self.owner, workspace.related_id("locked-by")) {
            (Some(then), Some(now)) => then != now,
            _ => false,
        };
        if workspace.attributes.locked == Some(false) || has_other_owner {
            LockStatus::Lost
        } else if reason_holds(workspace, &self.id) {
            LockStatus::Held
        } else if self.is_marked && workspace.attributes.locked_reason.is_some() {
            LockStatus::Lost
        } else {
            LockStatus::Unknown
        }
    }
}

fn reason_holds(workspace: &Resource<Workspace>, id: &str) -> bool {
    workspace.attributes.locked_reason.as_ref().is_some_and(|reason| reason.contains(id))
}

impl HcpSlot {
    pub(super) fn acquire(&self, info: &LockInfo) -> Result<LockAttempt, BackendError> {
        let reason = format!("Locked by Terrane ({}, {}, {})", info.operation, info.who, info.id);
        // The API's documentation has the first form, and its Go client sends the second.
        let body = json!({"reason": reason, "data": {"type": "", "attributes": {"reason": reason}}});
        let answer = self.api.send(self.action("lock").body(body.to_string()))?;
        let workspace = match answer.status {
            StatusCode::CONFLICT => match self.look_again()? {
                // A request that was sent twice meets its own lock.
                Some(workspace) if reason_holds(&workspace, &info.id) => workspace,
                other => return Ok(LockAttempt::Held(other.map(|workspace| self.holder_of(&workspace)))),
            },
            StatusCode::NOT_FOUND => {
                return Err(BackendError::from("the token may not lock it").of_kind(BackendErrorKind::Denied));
            }
            _ => resource_in(&answer.success()?)?,
        };
        *self.held_lock.lock() = Some(HeldLock::of(&workspace, &info.id));
        Ok(LockAttempt::Taken)
    }

    pub(super) fn status_of_held_lock(&self) -> LockStatus {
        let Some(held) = self.held_lock.lock().clone() else { return LockStatus::Unknown };
        self.status_of(&held)
    }

    fn status_of(&self, held: &HeldLock) -> LockStatus {
        match self.look_again() {
            Ok(Some(workspace)) => held.status_in(&workspace),
            Ok(None) | Err(_) => LockStatus::Unknown,
        }
    }

    /// The request would free any lock of this user's, so each try looks first. The server also refuses for a moment
    /// while it takes in the last state.
    pub(super) fn release(&self) -> Result<(), BackendError> {
        let Some(held) = self.held_lock.lock().take() else { return Ok(()) };
        if self.status_of(&held) == LockStatus::Lost {
            return Err(BackendError::from("it has been unlocked by force").of_kind(BackendErrorKind::LockLost));
        }
        if held.guards_failed_upload {
            return Err("it is kept on purpose, since the server lacks the last state".into());
        }
        let mut failures = 0;
        loop {
            let answer = self.api.send(self.action("unlock").retries(Retries::NONE));
            let Err(error) = answer.and_then(|answer| answer.success()) else { return Ok(()) };
            match self.api.client().retries().pause(failures) {
                Some(pause) if error.kind != BackendErrorKind::Login => std::thread::sleep(pause),
                _ => return Err(error),
            }
            if self.status_of(&held) == LockStatus::Lost {
                return Ok(());
            }
            failures += 1;
        }
    }

    pub(super) fn break_lock(&self, id: &str) -> Result<(), BackendError> {
        if id != self.lock_id() {
            return Err(format!("the lock's ID is {:?}, not {id:?}", self.lock_id()).into());
        }
        // A second request could break the lock of whoever came next.
        let answer = self.api.send(self.action("force-unlock").retries(Retries::NONE))?;
        answer.success_or_absence()?.ok_or("the token may not unlock it by force")?;
        Ok(())
    }

    fn action(&self, name: &str) -> Request {
        self.api.request(Method::POST, &["workspaces", &self.workspace.id, "actions", name])
    }

    /// What `force-unlock` takes, in Terraform too.
    fn lock_id(&self) -> String {
        format!("{}/{}", self.organization.name, self.workspace.attributes.name)
    }

    fn holder_of(&self, workspace: &Resource<Workspace>) -> Box<LockInfo> {
        Box::new(LockInfo {
            id: self.lock_id(),
            path: self.organization.location_of(&workspace.attributes.name),
            who: workspace.related_id("locked-by").unwrap_or_default().to_owned(),
            info: workspace.attributes.locked_reason.clone().unwrap_or_default(),
            ..LockInfo::default()
        })
    }
}
