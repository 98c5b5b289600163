//! Keeping work that blocks off the async threads.

use std::cell::Cell;

/// How long a piece of work may block.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Wait {
    /// As for reading a small file or one directory.
    Brief,
    /// As for a search or a lock.
    Long,
}

impl Wait {
    /// For reading this many bytes.
    pub fn for_reading(bytes: u64) -> Self {
        if bytes <= 1 << 20 { Self::Brief } else { Self::Long }
    }

    /// Does work that blocks this long, on a thread where it may.
    pub async fn unblock<T: Send + 'static>(self, work: impl FnOnce() -> T + Send + 'static) -> T {
        if MAY_BLOCK.get() >= Some(self) { work() } else { blocking::unblock(work).await }
    }

    /// Like [`unblock`](Self::unblock), for work that nobody waits for.
    pub(crate) fn detach(self, work: impl FnOnce() + Send + 'static) {
        if MAY_BLOCK.get() >= Some(self) { work() } else { blocking::unblock(work).detach() }
    }

    /// Runs an executor whose thread may block this long, so that such work is done in place.
    pub fn allowed<T>(self, executor: impl FnOnce() -> T) -> T {
        struct Restore(Option<Wait>);
        impl Drop for Restore {
            fn drop(&mut self) {
                MAY_BLOCK.set(self.0);
            }
        }
        let _restore = Restore(MAY_BLOCK.replace(Some(self)));
        executor()
    }
}

thread_local! {
    static MAY_BLOCK: Cell<Option<Wait>> = const { Cell::new(None) };
}

/// Does work that may block for long, on a thread where it may.
pub async fn unblock<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    Wait::Long.unblock(work).await
}

/// Runs a call on a thread where its steps block in place. A small call otherwise spends most of
/// its time in handing each step to another thread. Dropping the future does not stop the call.
pub async fn on_one_thread<F: Future<Output: Send> + Send + 'static>(call: F) -> F::Output {
    blocking::unblock(|| Wait::Long.allowed(|| futures_lite::future::block_on(call))).await
}
