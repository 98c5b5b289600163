//! Calls that wait for their turn, so that a flood of them can't use up threads, descriptors or
//! memory. They wait as the lines that they came in: in rmcp, each would take some kilobytes.

use std::{collections::VecDeque, sync::Arc};

use rmcp::model::RequestId;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

const CALLS_AT_ONCE: usize = 32;

/// Travels in a call's extensions. When it is dropped, the next call can start.
pub type Place = Arc<OwnedSemaphorePermit>;

pub struct Queue {
    calls: VecDeque<(RequestId, Vec<u8>)>,
    places: Arc<Semaphore>,
}

impl Queue {
    pub fn new() -> Self {
        Self { calls: VecDeque::new(), places: Arc::new(Semaphore::new(CALLS_AT_ONCE)) }
    }

    pub fn push(&mut self, id: RequestId, line: Vec<u8>) {
        self.calls.push_back((id, line));
    }

    pub fn cancel(&mut self, id: &RequestId) {
        self.calls.retain(|(queued, _)| queued != id);
    }

    /// The oldest call once it has a place, or `None` at once. Dropping the future loses no call.
    pub async fn next(&mut self) -> Option<(Vec<u8>, Place)> {
        self.calls.front()?;
        let place = self.places.clone().acquire_owned().await.ok()?;
        self.calls.pop_front().map(|(_, line)| (line, place.into()))
    }
}
