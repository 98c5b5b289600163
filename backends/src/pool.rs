use std::sync::OnceLock;

use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::{Error, ErrorKind, Result};

/// A pool of our own, so that waiting for the disk never holds up the application's.
pub(crate) fn pool() -> Result<&'static ThreadPool> {
    static POOL: OnceLock<ThreadPool> = OnceLock::new();
    if let Some(pool) = POOL.get() {
        return Ok(pool);
    }
    // The walk recurses, and a waiting thread takes on other branches on top of its own.
    let pool = ThreadPoolBuilder::new()
        .stack_size(64 << 20)
        .thread_name(|index| format!("leashfs-{index}"))
        .build();
    let pool = pool.map_err(|error| {
        Error::new(ErrorKind::Io, format!("can't start threads to search with: {error}"))
    })?;
    Ok(POOL.get_or_init(|| pool))
}
