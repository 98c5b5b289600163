//! One JSON-RPC message a line.
//!
//! rmcp's own transport drops a line that is not JSON, or that is too long and has its id at the
//! end, as the TypeScript client puts it. That client would wait in vain.

use std::{
    fs::File,
    future::ready,
    io::{self, BufRead, Read, Write},
    os::fd::AsFd,
};

use rmcp::{
    ErrorData, RoleServer,
    model::{
        CallToolRequest, ClientJsonRpcMessage, JsonRpcMessage, JsonRpcRequest, RequestId,
        ServerJsonRpcMessage,
    },
    transport::Transport,
};
use serde::{Deserialize, de::IgnoredAny};
use tokio::sync::mpsc;

use super::queue::Queue;

/// Room for most replies.
const REPLY_BYTES: usize = 64 << 10;
const MESSAGE_BYTES: u64 = 16 << 20;
/// How far past that limit to look for the id.
const SCANNED_BYTES: u64 = 256 << 20;

enum Incoming {
    Message(Box<ClientJsonRpcMessage>),
    Faulty(ErrorData, Option<RequestId>),
}

/// Reading never waits for writing, so a client may send any number of calls before it reads.
pub struct Stdio {
    incoming: mpsc::UnboundedReceiver<Incoming>,
    queue: Queue,
    output: File,
    has_asked: bool,
}

impl Stdio {
    pub fn open() -> io::Result<Self> {
        let (sender, incoming) = mpsc::unbounded_channel();
        std::thread::Builder::new().spawn(move || -> io::Result<()> {
            let mut input = io::stdin().lock();
            while !input.fill_buf()?.is_empty() {
                if let Some(incoming) = read_line(&mut input)? {
                    _ = sender.send(incoming);
                }
            }
            Ok(())
        })?;
        let output = io::stdout().as_fd().try_clone_to_owned()?.into();
        Ok(Self { incoming, queue: Queue::new(), output, has_asked: false })
    }

    fn write(&mut self, message: &ServerJsonRpcMessage) -> io::Result<()> {
        let mut line = Vec::with_capacity(REPLY_BYTES);
        serde_json::to_writer(&mut line, message)?;
        line.push(b'\n');
        self.output.write_all(&line)
    }
}

impl Transport<RoleServer> for Stdio {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        self.has_asked |= matches!(message, JsonRpcMessage::Request(_));
        ready(self.write(&message))
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        loop {
            let incoming = tokio::select! {
                biased;
                Some(call) = self.queue.next() => return Some(call),
                Some(incoming) = self.incoming.recv() => incoming,
                else => return None,
            };
            match incoming {
                Incoming::Faulty(error, id) => {
                    self.write(&JsonRpcMessage::error(error, id)).ok()?
                }
                Incoming::Message(message) => match *message {
                    // Before the handshake, a reply to nothing would end rmcp's service.
                    JsonRpcMessage::Response(_) | JsonRpcMessage::Error(_) if !self.has_asked => {}
                    message => {
                        if let Some(urgent) = self.queue.sift(message) {
                            return Some(urgent);
                        }
                    }
                },
            }
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// What it takes to address an error.
#[derive(Deserialize, Default)]
struct Envelope {
    id: Option<RequestId>,
    method: Option<IgnoredAny>,
}

impl Envelope {
    /// The id of a reply is one of ours, and must not be taken for one of the client's.
    fn refuse(self, error: ErrorData) -> Option<Incoming> {
        Some(Incoming::Faulty(error, self.method.and(self.id)))
    }
}

fn read_line(input: &mut impl BufRead) -> io::Result<Option<Incoming>> {
    let mut line = Vec::new();
    input.take(MESSAGE_BYTES).read_until(b'\n', &mut line)?;
    if line.len() as u64 == MESSAGE_BYTES && !line.ends_with(b"\n") {
        let rest = io::BufReader::new(line.chain(RestOfLine(&mut *input)).take(SCANNED_BYTES));
        let envelope: Envelope = serde_json::from_reader(rest).unwrap_or_default();
        input.skip_until(b'\n')?;
        let reason = format!("the message is over the limit of {} MiB", MESSAGE_BYTES >> 20);
        return Ok(envelope.refuse(ErrorData::invalid_request(reason, None)));
    }
    Ok(parse(line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line).trim_ascii()))
}

fn parse(line: &[u8]) -> Option<Incoming> {
    // As any message, a call is first tried as each of a dozen other requests.
    if let Ok(JsonRpcRequest::<CallToolRequest> { id, request, .. }) = serde_json::from_slice(line)
    {
        return Some(Incoming::Message(JsonRpcMessage::request(request.into(), id).into()));
    }
    let error = match serde_json::from_slice(line) {
        Ok(message) => return Some(Incoming::Message(message)),
        Err(_) if line.is_empty() => return None,
        Err(error) if error.is_data() => {
            ErrorData::invalid_request(format!("that is no JSON-RPC message: {error}"), None)
        }
        Err(error) => ErrorData::parse_error(format!("that is not JSON: {error}"), None),
    };
    serde_json::from_slice::<Envelope>(line).unwrap_or_default().refuse(error)
}

/// Ends before the line feed.
struct RestOfLine<R>(R);

impl<R: BufRead> Read for RestOfLine<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut line = self.0.fill_buf()?.split(|&byte| byte == b'\n').next().unwrap_or_default();
        line.read(buffer).inspect(|&read| self.0.consume(read))
    }
}
