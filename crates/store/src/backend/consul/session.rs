//! A session in Consul, which lives for as long as this process renews it.

use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread;
use std::time::Duration;

use serde_json::json;

use super::api::Api;
use crate::backend::BackendError;

/// Consul ends a session between one and two of these after its last renewal. That frees the lock of a killed run.
const LIFETIME: Duration = Duration::from_secs(15);
const RENEWAL_PAUSE: Duration = Duration::from_secs(5);
/// For this long after a session has ended, Consul lets nobody take a lock that it held.
pub const LOCK_DELAY: Duration = Duration::from_secs(5);

/// It ends when it is dropped.
pub struct Session {
    pub id: String,
    api: Api,
    /// Dropping it stops the renewals.
    _renewing: Sender<()>,
}

impl Session {
    pub fn open(api: &Api) -> Result<Session, BackendError> {
        let seconds = |time: Duration| format!("{}s", time.as_secs());
        let description =
            json!({"Name": "Consul API Lock", "TTL": seconds(LIFETIME), "LockDelay": seconds(LOCK_DELAY)});
        let id = api.create_session(&description)?;
        let (renewing, stopped) = mpsc::channel();
        let session = Session { id: id.clone(), api: api.clone(), _renewing: renewing };
        let api = api.clone();
        thread::Builder::new().spawn(move || {
            while stopped.recv_timeout(RENEWAL_PAUSE) == Err(RecvTimeoutError::Timeout) {
                let (api, id) = (api.clone(), id.clone());
                // A renewal that hangs must not hold up the next. If all fail, the lock's next check finds that out.
                let _ = thread::Builder::new().spawn(move || api.renew_session(&id));
            }
        })?;
        Ok(session)
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        // Without renewals it ends anyway.
        let _ = self.api.destroy_session(&self.id);
    }
}
