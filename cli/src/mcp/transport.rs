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
        CallToolRequest, ClientJsonRpcMessage, ClientNotification, JsonRpcMessage,
        JsonRpcNotification, JsonRpcRequest, RequestId, ServerJsonRpcMessage,
    },
    transport::Transport,
};
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::mpsc;

use super::queue::{Place, Queue};

/// Room for most replies.
const REPLY_BYTES: usize = 32 << 10;
const MESSAGE_BYTES: u64 = 16 << 20;
/// How far past that limit to look for the id.
const SCANNED_BYTES: u64 = 256 << 20;

enum Incoming {
    Call(RequestId, Vec<u8>),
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
                Some((line, place)) = self.queue.next() => parse_call(&line, place),
                Some(incoming) = self.incoming.recv() => incoming,
                else => return None,
            };
            match incoming {
                Incoming::Call(id, line) => self.queue.push(id, line),
                Incoming::Faulty(error, id) => {
                    self.write(&JsonRpcMessage::error(error, id)).ok()?
                }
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

/// What it takes to queue a call, or to address an error.
#[derive(Deserialize, Default)]
struct Envelope {
    id: Option<RequestId>,
    method: Option<Value>,
}

impl Envelope {
    fn of(line: &[u8]) -> Self {
        serde_json::from_slice(line).unwrap_or_default()
    }

    /// The id of a reply is one of ours, and must not be taken for one of the client's.
    fn refuse(self, error: ErrorData) -> Incoming {
        Incoming::Faulty(error, self.method.and(self.id))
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
        return Ok(Some(envelope.refuse(ErrorData::invalid_request(reason, None))));
    }
    let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line).trim_ascii();
    Ok((!line.is_empty()).then(|| match Envelope::of(line) {
        Envelope { id: Some(id), method: Some(method) } if method == "tools/call" => {
            Incoming::Call(id, line.into())
        }
        _ => parse(line),
    }))
}

fn parse(line: &[u8]) -> Incoming {
    let error = match serde_json::from_slice(line) {
        Ok(message) => return Incoming::Message(message),
        Err(error) if error.is_data() => {
            ErrorData::invalid_request(format!("that is no JSON-RPC message: {error}"), None)
        }
        Err(error) => ErrorData::parse_error(format!("that is not JSON: {error}"), None),
    };
    Envelope::of(line).refuse(error)
}

/// Left to rmcp, a call would first be tried as a dozen other requests.
fn parse_call(line: &[u8], place: Place) -> Incoming {
    match serde_json::from_slice::<JsonRpcRequest<CallToolRequest>>(line) {
        Ok(JsonRpcRequest { id, mut request, .. }) => {
            request.extensions.insert(place);
            Incoming::Message(JsonRpcMessage::request(request.into(), id).into())
        }
        Err(error) => Envelope::of(line)
            .refuse(ErrorData::invalid_params(format!("that is no tool call: {error}"), None)),
    }
}

/// Ends before the line feed.
struct RestOfLine<R>(R);

impl<R: BufRead> Read for RestOfLine<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut line = self.0.fill_buf()?.split(|&byte| byte == b'\n').next().unwrap_or_default();
        line.read(buffer).inspect(|&read| self.0.consume(read))
    }
}
