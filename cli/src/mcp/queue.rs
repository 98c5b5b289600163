//! Calls that wait for their turn, so that a flood of them can't use up threads, descriptors or
//! memory. They wait outside rmcp, where each would be a task of several kilobytes.

use std::{collections::VecDeque, sync::Arc};

use rmcp::model::{
    ClientJsonRpcMessage, ClientNotification, ClientRequest, GetExtensions, JsonRpcMessage,
    JsonRpcRequest,
};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

const CALLS_AT_ONCE: usize = 32;

/// Travels in a call's extensions. When it is dropped, the next call can start.
pub type Place = Arc<OwnedSemaphorePermit>;

pub struct Queue {
    calls: VecDeque<Box<JsonRpcRequest<ClientRequest>>>,
    places: Arc<Semaphore>,
}

impl Queue {
    pub fn new() -> Self {
        Self { calls: VecDeque::new(), places: Arc::new(Semaphore::new(CALLS_AT_ONCE)) }
    }

    /// Keeps a call, and gives back any other message.
    pub fn sift(&mut self, message: ClientJsonRpcMessage) -> Option<ClientJsonRpcMessage> {
        match message {
            JsonRpcMessage::Request(call)
                if matches!(call.request, ClientRequest::CallToolRequest(_)) =>
            {
                self.calls.push_back(call.into());
                None
            }
            other => {
                if let JsonRpcMessage::Notification(notice) = &other
                    && let ClientNotification::CancelledNotification(it) = &notice.notification
                {
                    self.calls.retain(|call| it.params.request_id.as_ref() != Some(&call.id));
                }
                Some(other)
            }
        }
    }

    /// The oldest call once it has a place, or `None` at once. Dropping the future loses no call.
    pub async fn next(&mut self) -> Option<ClientJsonRpcMessage> {
        self.calls.front()?;
        let place = Place::new(self.places.clone().acquire_owned().await.ok()?);
        let mut call = self.calls.pop_front()?;
        call.request.extensions_mut().insert(place);
        Some(JsonRpcMessage::Request(*call))
    }
}
