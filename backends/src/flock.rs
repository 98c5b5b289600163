//! Waiting for a lock that the system frees when its process ends.

use std::{
    io,
    os::fd::AsFd,
    time::{Duration, Instant},
};

use rustix::{fs::FlockOperation, io::Errno};

use crate::{Call, Error, Result, limits};

/// Held until dropped.
pub(crate) struct Flock<F: AsFd>(pub F);

impl<F: AsFd> Flock<F> {
    pub fn take(call: &Call, file: F) -> Result<Self> {
        let (start, mut pause) = (Instant::now(), Duration::from_micros(50));
        // Polling, because a blocked `flock` can be neither cancelled nor timed out.
        loop {
            call.check()?;
            match rustix::fs::flock(&file, FlockOperation::NonBlockingLockExclusive) {
                Ok(()) => return Ok(Self(file)),
                Err(Errno::WOULDBLOCK) if start.elapsed() < limits::LOCK_WAIT => {
                    std::thread::sleep(pause)
                }
                Err(Errno::WOULDBLOCK) => return Err(Error::locked()),
                Err(errno) => return Err(io::Error::from(errno).into()),
            }
            pause = (pause * 2).min(Duration::from_millis(2));
        }
    }
}

impl<F: AsFd> Drop for Flock<F> {
    fn drop(&mut self) {
        // Closing is not enough while a child process, forked meanwhile, shares the handle.
        _ = rustix::fs::flock(&self.0, FlockOperation::Unlock);
    }
}
