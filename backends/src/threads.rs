//! Keeping work that blocks off the async threads.

use std::cell::Cell;

thread_local! {
    static MAY_BLOCK: Cell<bool> = const { Cell::new(false) };
}

/// Does work that blocks, on a thread where it may.
pub async fn unblock<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    if MAY_BLOCK.get() { work() } else { blocking::unblock(work).await }
}

/// Runs a call on a thread where its steps block in place. A small call otherwise spends most of
/// its time in handing each step to another thread. Dropping the future does not stop the call.
pub async fn on_one_thread<F: Future<Output: Send> + Send + 'static>(call: F) -> F::Output {
    blocking::unblock(|| {
        MAY_BLOCK.set(true);
        futures_lite::future::block_on(call)
    })
    .await
}
