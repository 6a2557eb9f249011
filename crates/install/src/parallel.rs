//! Runs downloads and checks side by side.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

/// Enough to fill a connection, and few enough for a registry's rate limit.
const WORKERS: usize = 8;

/// Works on the items side by side, and gives the results in their order.
pub(crate) fn map<T: Sync, R: Send + Sync>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let results: Vec<OnceLock<R>> = items.iter().map(|_| OnceLock::new()).collect();
    let next = AtomicUsize::new(0);
    let worker = || {
        loop {
            let at = next.fetch_add(1, Ordering::Relaxed);
            let Some(item) = items.get(at) else { break };
            results[at].get_or_init(|| work(item));
        }
    };
    std::thread::scope(|scope| {
        for _ in 1..items.len().min(WORKERS) {
            scope.spawn(worker);
        }
        worker();
    });
    results.into_iter().filter_map(OnceLock::into_inner).collect()
}
