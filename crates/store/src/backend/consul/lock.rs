//! The lock on a state: a key that a session holds, and beside it a key that describes the holder. The session's id is
//! the lock's.

use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::api::{Api, Outcome, Step};
use super::session::{LOCK_DELAY, Session};
use crate::backend::{BackendError, BackendErrorKind, LockStatus};
use crate::lock::{LockAttempt, LockInfo};

const PAUSE_DURING_DELAY: Duration = Duration::from_millis(250);

pub struct SessionLock {
    api: Api,
    pub key: String,
    info_key: String,
    held: Mutex<Option<Held>>,
}

struct Held {
    session: Session,
    info: LockInfo,
}

impl SessionLock {
    /// `folder` is the state's, and ends with a slash.
    pub fn new(api: &Api, folder: &str) -> SessionLock {
        let (key, info_key) = (format!("{folder}.lock"), format!("{folder}.lockinfo"));
        SessionLock { api: api.clone(), key, info_key, held: Mutex::default() }
    }

    /// That of this run, if it has taken the lock.
    pub fn session(&self) -> Option<String> {
        self.held.lock().as_ref().map(|held| held.session.id.clone())
    }

    pub fn take(&self, info: &LockInfo) -> Result<LockAttempt, BackendError> {
        if let Some(held) = self.acquire(info, None)? {
            *self.held.lock() = Some(held);
            return Ok(LockAttempt::Taken);
        }
        Ok(LockAttempt::Held(self.holder()?.map(Box::new)))
    }

    /// `None` if another has the lock. With `info_index`, the description must not have changed either.
    fn acquire(&self, info: &LockInfo, info_index: Option<u64>) -> Result<Option<Held>, BackendError> {
        if self.holding_session()?.is_some() {
            return Ok(None);
        }
        let session = Session::open(&self.api)?;
        let id = &session.id;
        let info = LockInfo { id: id.clone(), info: format!("consul session: {id}"), ..info.clone() };
        let description = info.to_json();
        let mut steps = Vec::from_iter(info_index.map(|index| Step::CheckIndex(&self.info_key, index)));
        steps.extend([Step::Lock(&self.key, id), Step::Set(&self.info_key, description.as_bytes())]);
        let end_of_delay = Instant::now() + LOCK_DELAY + Duration::from_secs(1);
        while let Outcome::Refused = self.api.transact(&steps)? {
            match self.holding_session()? {
                // A request that was sent twice meets its own lock.
                Some(holder) if holder == *id => break,
                // Nobody holds it, so waiting out the delay is not waiting for another run.
                None if Instant::now() < end_of_delay => std::thread::sleep(PAUSE_DURING_DELAY),
                _ => return Ok(None),
            }
        }
        Ok(Some(Held { session, info }))
    }

    fn holding_session(&self) -> Result<Option<String>, BackendError> {
        Ok(self.api.get(&self.key)?.and_then(|entry| entry.session))
    }

    /// The description and its index. It outlasts a session that has expired.
    fn description(&self) -> Result<Option<(LockInfo, u64)>, BackendError> {
        let Some(entry) = self.api.get(&self.info_key)? else { return Ok(None) };
        Ok(LockInfo::from_json(&entry.value).map(|info| (*info, entry.index)))
    }

    fn holder(&self) -> Result<Option<LockInfo>, BackendError> {
        let Some(id) = self.holding_session()? else { return Ok(None) };
        match self.description()? {
            Some((info, _)) if info.id == id => Ok(Some(info)),
            _ => Ok(Some(LockInfo { id, ..LockInfo::default() })),
        }
    }

    pub fn status(&self) -> LockStatus {
        match &mut *self.held.lock() {
            Some(held) => LockStatus::from_answer(self.keep(held)),
            None => LockStatus::Unknown,
        }
    }

    /// Whether the lock is still this run's. A break in the network ends a session, and then the lock is taken again.
    /// That is safe while the description is ours: whoever takes or forces the lock replaces or deletes it.
    fn keep(&self, held: &mut Held) -> Result<bool, BackendError> {
        if let Some(holder) = self.holding_session()? {
            return Ok(holder == held.session.id);
        }
        let Some((_, index)) = self.description()?.filter(|(info, _)| info.id == held.session.id) else {
            return Ok(false);
        };
        let Some(again) = self.acquire(&held.info, Some(index))? else { return Ok(false) };
        *held = again;
        Ok(true)
    }

    pub fn release(&self) -> Result<(), BackendError> {
        let Some(mut held) = self.held.lock().take() else { return Ok(()) };
        if !self.keep(&mut held)? {
            return Err(BackendError::from("its session has ended").of_kind(BackendErrorKind::LockLost));
        }
        self.remove_keys(Step::CheckSession(&self.key, &held.session.id))
    }

    pub fn force(&self, id: &str) -> Result<(), BackendError> {
        let Some(holder) = self.holder()? else {
            // The session of a killed run may have expired since its id was shown.
            let (_, index) = self.description()?.filter(|(info, _)| info.id == id).ok_or("it is not locked")?;
            return self.remove_keys(Step::CheckIndex(&self.info_key, index));
        };
        holder.must_have_id(id)?;
        self.remove_keys(Step::CheckSession(&self.key, id))?;
        // In this order, the session holds nothing when it ends, and so no delay follows.
        self.api.destroy_session(id)
    }

    /// If the condition fails, the lock that it names has gone already.
    fn remove_keys(&self, condition: Step) -> Result<(), BackendError> {
        self.api.transact(&[condition, Step::Delete(&self.key), Step::Delete(&self.info_key)]).map(drop)
    }
}
