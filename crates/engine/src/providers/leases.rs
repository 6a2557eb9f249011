//! The ephemeral resources that are open, and when each is to be renewed.

use std::sync::Arc;
use std::thread;
use std::time::SystemTime;

use parking_lot::{Condvar, Mutex, MutexGuard};
use terrane_model::{InstanceAddress, ProviderAddress};
use terrane_provider::Lease;

use crate::graph::BlockId;

#[derive(Default)]
pub struct Leases {
    state: Mutex<LeaseState>,
    changed: Condvar,
}

#[derive(Default)]
struct LeaseState {
    /// They are in the order of opening, so each comes after those that it was made from.
    open: Vec<Arc<OpenResource>>,
    is_renewing: bool,
}

pub struct OpenResource {
    pub block: BlockId,
    pub address: InstanceAddress,
    pub provider: ProviderAddress,
    pub lease: Mutex<Lease>,
}

impl Leases {
    pub fn add(&self, resource: OpenResource) {
        self.state.lock().open.push(Arc::new(resource));
        self.changed.notify_all();
    }

    /// Gives what is open, in the order in which to close it.
    pub fn take_for_closing(&self) -> Vec<Arc<OpenResource>> {
        let mut open = std::mem::take(&mut self.state.lock().open);
        open.reverse();
        open
    }

    /// While `work` runs, another thread hands each resource to `renew` when its time has come.
    pub fn renewing<T>(&self, renew: impl Fn(&OpenResource) + Send, work: impl FnOnce() -> T) -> T {
        self.state.lock().is_renewing = true;
        thread::scope(|scope| {
            let _stop = StopRenewing(self);
            scope.spawn(move || self.keep_renewing(renew));
            work()
        })
    }

    fn keep_renewing(&self, renew: impl Fn(&OpenResource)) {
        let mut state = self.state.lock();
        while state.is_renewing {
            let Some((time, resource)) = state.next_renewal() else {
                self.changed.wait(&mut state);
                continue;
            };
            match time.duration_since(SystemTime::now()) {
                Ok(until_due) => _ = self.changed.wait_for(&mut state, until_due),
                Err(_overdue) => MutexGuard::unlocked(&mut state, || renew(&resource)),
            }
        }
    }
}

impl LeaseState {
    fn next_renewal(&self) -> Option<(SystemTime, Arc<OpenResource>)> {
        let renewals = self.open.iter().filter_map(|resource| Some((resource.lease.lock().renew_at?, resource)));
        let (time, resource) = renewals.min_by_key(|(time, _)| *time)?;
        Some((time, resource.clone()))
    }
}

/// Ends the renewals however the work ends, even by a panic.
struct StopRenewing<'a>(&'a Leases);

impl Drop for StopRenewing<'_> {
    fn drop(&mut self) {
        self.0.state.lock().is_renewing = false;
        self.0.changed.notify_all();
    }
}
