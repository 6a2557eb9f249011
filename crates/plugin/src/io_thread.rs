//! The one thread that talks to every plugin.
//!
//! It lives as long as the process, and all runs share it. Plugins are spawned from it, because the signal that ends
//! them with their parent follows the thread that spawned them.

use std::sync::LazyLock;
use std::sync::mpsc::{Receiver, sync_channel};

use tokio::runtime::{Builder, Handle};

static RUNTIME: LazyLock<Handle> = LazyLock::new(|| {
    let runtime = Builder::new_current_thread().enable_all().build().expect("the system can poll sockets");
    let handle = runtime.handle().clone();
    std::thread::Builder::new()
        .name("plugins".into())
        .spawn(move || runtime.block_on(std::future::pending::<()>()))
        .expect("the system can start a thread");
    handle
});

/// Starts `work`, which carries on whether or not its outcome is awaited.
pub fn start<T: Send + 'static>(work: impl Future<Output = T> + Send + 'static) -> Receiver<T> {
    let (sender, receiver) = sync_channel(1);
    RUNTIME.spawn(async move { sender.send(work.await).ok() });
    receiver
}
