//! Waiting for a turn at a tree within this process, without a thread or a connection each.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError},
};

use async_lock::MutexGuardArc;

/// One queue for each tree that is in demand.
#[derive(Default)]
pub(super) struct Queues(Mutex<HashMap<Arc<str>, Arc<async_lock::Mutex<()>>>>);

impl Queues {
    pub async fn turn(&self, space: &Arc<str>) -> MutexGuardArc<()> {
        let queue = {
            let mut queues = self.0.lock().unwrap_or_else(PoisonError::into_inner);
            queues.retain(|_, queue| Arc::strong_count(queue) > 1);
            queues.entry(space.clone()).or_default().clone()
        };
        queue.lock_arc().await
    }
}
