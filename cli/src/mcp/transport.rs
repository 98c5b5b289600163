//! One JSON-RPC message a line.
//!
//! rmcp's own transport drops a line that is not JSON, or that is too long and has its id at the
//! end, as the TypeScript client puts it. That client would wait in vain.

use std::{
    fs::File,
    future::ready,
    io::{self, IsTerminal, Write},
    os::fd::AsFd,
};

use rmcp::{
    RoleServer,
    model::{
        ClientJsonRpcMessage, ClientNotification, JsonRpcMessage, JsonRpcNotification,
        ServerJsonRpcMessage,
    },
    transport::Transport,
};
use rustix::fs::{OFlags, fcntl_getfl, fcntl_setfl};

use super::{
    input::{Incoming, Input, parse_call},
    queue::Queue,
};

/// Room for most replies.
const REPLY_BYTES: usize = 32 << 10;

/// Reading never waits for writing, so a client may send any number of calls before it reads.
pub struct Stdio {
    input: Input,
    queue: Queue,
    output: File,
    /// The output's flags as they were, for whoever writes to it next.
    flags: OFlags,
    has_asked: bool,
}

impl Stdio {
    pub fn open() -> io::Result<Self> {
        let (input, output) =
            (Input::open()?, File::from(io::stdout().as_fd().try_clone_to_owned()?));
        let flags = fcntl_getfl(&output)?;
        if !output.is_terminal() {
            fcntl_setfl(&output, flags | OFlags::NONBLOCK)?;
        }
        Ok(Self { input, queue: Queue::new(), output, flags, has_asked: false })
    }

    fn post(&mut self, message: &ServerJsonRpcMessage) -> io::Result<()> {
        let mut line = Vec::with_capacity(REPLY_BYTES);
        serde_json::to_writer(&mut line, message)?;
        line.push(b'\n');
        self.write_all(&line)
    }
}

impl Write for Stdio {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        loop {
            match self.output.write(bytes) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                    self.input.read_until_writable(&self.output)?;
                }
                written => return written,
            }
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for Stdio {
    fn drop(&mut self) {
        _ = fcntl_setfl(&self.output, self.flags);
    }
}

impl Transport<RoleServer> for Stdio {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        self.has_asked |= matches!(message, JsonRpcMessage::Request(_));
        ready(self.post(&message))
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        loop {
            let incoming = tokio::select! {
                biased;
                Some((line, place)) = self.queue.next() => parse_call(&line, place),
                Some(incoming) = self.input.next() => incoming,
                else => return None,
            };
            match incoming {
                Incoming::Call(id, line) => self.queue.push(id, line),
                Incoming::Faulty(error, id) => self.post(&JsonRpcMessage::error(error, id)).ok()?,
                Incoming::Message(message) => {
                    match &*message {
                        // Before the handshake, a reply to nothing would end rmcp's service.
                        JsonRpcMessage::Response(_) | JsonRpcMessage::Error(_)
                            if !self.has_asked =>
                        {
                            continue;
                        }
                        JsonRpcMessage::Notification(JsonRpcNotification {
                            notification: ClientNotification::CancelledNotification(it),
                            ..
                        }) => it.params.request_id.iter().for_each(|id| self.queue.cancel(id)),
                        _ => {}
                    }
                    return Some(*message);
                }
            }
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}
