//! Tells the parts of a run that the user wants it to stop.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use parking_lot::Mutex;

type Callback = Box<dyn FnOnce() + Send>;

/// A request to stop gracefully, shared by all the parts of a run.
#[derive(Clone, Default)]
pub struct Cancellation(Arc<CancellationState>);

#[derive(Default)]
struct CancellationState {
    cancelled: AtomicBool,
    next_id: AtomicU64,
    callbacks: Mutex<BTreeMap<u64, Callback>>,
}

impl Cancellation {
    pub fn cancel(&self) {
        self.0.cancelled.store(true, Ordering::SeqCst);
        let callbacks = std::mem::take(&mut *self.0.callbacks.lock());
        for callback in callbacks.into_values() {
            callback();
        }
    }

    pub fn is_cancelled(&self) -> bool {
        self.0.cancelled.load(Ordering::SeqCst)
    }

    /// Calls back on the cancelling thread, or at once if that has happened, unless the subscription is dropped first.
    pub fn on_cancel(&self, callback: impl FnOnce() + Send + 'static) -> Subscription {
        let id = self.0.next_id.fetch_add(1, Ordering::Relaxed);
        let mut callbacks = self.0.callbacks.lock();
        if self.is_cancelled() {
            drop(callbacks);
            callback();
        } else {
            callbacks.insert(id, Box::new(callback));
        }
        Subscription { shared: self.0.clone(), id }
    }
}

/// Keeps a callback registered until it is dropped.
#[must_use]
pub struct Subscription {
    shared: Arc<CancellationState>,
    id: u64,
}

impl Drop for Subscription {
    fn drop(&mut self) {
        self.shared.callbacks.lock().remove(&self.id);
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use super::Cancellation;

    #[test]
    fn only_live_subscriptions_hear_of_it_even_late_ones() {
        let cancellation = Cancellation::default();
        let (sender, heard) = mpsc::channel();
        let subscribe = |name| {
            let sender = sender.clone();
            cancellation.on_cancel(move || sender.send(name).unwrap())
        };
        let _early = subscribe("early");
        drop(subscribe("dropped"));
        cancellation.cancel();
        let _late = subscribe("late");
        assert_eq!(heard.try_iter().collect::<Vec<_>>(), ["early", "late"]);
    }
}
