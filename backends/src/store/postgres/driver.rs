//! Blocking on the async client, for a limited time. The library's own blocking client would wait
//! for ever for a server that has stopped answering.

use std::{panic::resume_unwind, time::Duration};

use tokio::runtime::{Builder, Handle, Runtime};

use crate::{Error, ErrorKind, Result};

/// Runs one connection, on the thread of whoever waits for it. `None` only while it is dropped.
pub(super) struct Driver(Option<Runtime>);

impl Driver {
    pub fn new() -> Result<Self> {
        Ok(Self(Some(Builder::new_current_thread().enable_all().build()?)))
    }

    pub fn wait<T: Send>(
        &self,
        patience: Duration,
        work: impl Future<Output = T> + Send,
    ) -> Result<T> {
        let wait =
            || self.0.as_ref()?.block_on(async { tokio::time::timeout(patience, work).await.ok() });
        // One runtime panics on a thread of another.
        let done = match Handle::try_current() {
            Err(_) => wait(),
            Ok(_) => std::thread::scope(|it| it.spawn(wait).join())
                .unwrap_or_else(|it| resume_unwind(it)),
        };
        done.ok_or_else(|| {
            let seconds = patience.as_secs();
            let reason = format!(
                "the store gave no answer in {seconds} s, and the next call makes a new connection"
            );
            Error::new(ErrorKind::Io, reason)
        })
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        self.0.take().into_iter().for_each(Runtime::shutdown_background);
    }
}
