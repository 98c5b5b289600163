//! The messages on standard input.
//!
//! They are read on the runtime's thread: a reader of their own would have to wake that, which
//! takes longer than most calls do.

use std::{
    collections::VecDeque,
    fs::File,
    io::{self, BufRead, BufReader, IsTerminal, Read},
    mem,
    os::{fd::AsFd, unix::fs::FileTypeExt},
};

use rmcp::{
    ErrorData,
    model::{CallToolRequest, ClientJsonRpcMessage, JsonRpcMessage, JsonRpcRequest, RequestId},
};
use rustix::{
    event::{PollFd, PollFlags, Timespec, poll},
    io::retry_on_intr,
};
use serde::Deserialize;
use serde_json::Value;
use tokio::net::unix::pipe::Receiver;

use super::queue::Place;

const MESSAGE_BYTES: u64 = 16 << 20;
/// How far past that limit to look for the id.
const SCANNED_BYTES: u64 = 256 << 20;

pub enum Incoming {
    Call(RequestId, Vec<u8>),
    Message(Box<ClientJsonRpcMessage>),
    Faulty(ErrorData, Option<RequestId>),
}

pub struct Input {
    /// Only tells when there is something to read. `None` for a file, which is always ready.
    events: Option<Receiver>,
    lines: Lines,
}

struct Lines {
    reader: BufReader<Polled>,
    /// What has come of the next line.
    partial: Vec<u8>,
    whole: VecDeque<Incoming>,
    has_ended: bool,
}

impl Input {
    pub fn open() -> io::Result<Self> {
        let file = File::from(io::stdin().as_fd().try_clone_to_owned()?);
        let kind = file.metadata()?.file_type();
        let events = (kind.is_fifo() || kind.is_socket() || file.is_terminal())
            .then(|| Receiver::from_file_unchecked(file.try_clone()?))
            .transpose()?;
        let reader = BufReader::new(Polled { file, waits: false });
        let lines = Lines { reader, partial: Vec::new(), whole: VecDeque::new(), has_ended: false };
        Ok(Self { events, lines })
    }

    /// `None` at the end. Dropping the future loses nothing.
    pub async fn next(&mut self) -> Option<Incoming> {
        while self.lines.whole.is_empty() && !self.lines.has_ended {
            match &self.events {
                Some(events) => {
                    events.readable().await.ok()?;
                    _ = events.try_io(|| self.lines.advance());
                }
                None => _ = self.lines.advance(),
            }
        }
        self.lines.whole.pop_front()
    }

    /// Blocks until `output` may have room, and takes in what comes meanwhile.
    pub fn read_until_writable(&mut self, output: &File) -> io::Result<()> {
        // All of it, because no event will tell of a line that is left in the buffer.
        while !self.lines.has_ended && self.lines.advance().is_ok() {}
        let input = &self.lines.reader.get_ref().file;
        let mut both = [PollFd::new(output, PollFlags::OUT), PollFd::new(input, PollFlags::IN)];
        let watched = if self.lines.has_ended { &mut both[..1] } else { &mut both };
        Ok(retry_on_intr(|| poll(watched, None)).map(drop)?)
    }
}

impl Lines {
    /// Takes in one line. Fails only if that would block.
    fn advance(&mut self) -> io::Result<()> {
        match self.read_line() {
            Ok(incoming) => self.whole.extend(incoming),
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => return Err(error),
            Err(_) => self.has_ended = true,
        }
        Ok(())
    }

    fn read_line(&mut self) -> io::Result<Option<Incoming>> {
        let room = MESSAGE_BYTES - self.partial.len() as u64;
        self.reader.by_ref().take(room).read_until(b'\n', &mut self.partial)?;
        let line = mem::take(&mut self.partial);
        let is_whole = line.ends_with(b"\n");
        if !is_whole && line.len() as u64 == MESSAGE_BYTES {
            return self.refuse_oversized(&line).map(Some);
        }
        self.has_ended = !is_whole;
        Ok(sort(&line))
    }

    /// Waits for the rest of the line, which is too long to keep.
    fn refuse_oversized(&mut self, start: &[u8]) -> io::Result<Incoming> {
        self.reader.get_mut().waits = true;
        let line = BufReader::new(start.chain(RestOfLine(&mut self.reader)).take(SCANNED_BYTES));
        let envelope: Envelope = serde_json::from_reader(line).unwrap_or_default();
        let skipped = self.reader.skip_until(b'\n');
        self.reader.get_mut().waits = false;
        let reason = format!("the message is over the limit of {} MiB", MESSAGE_BYTES >> 20);
        skipped.map(|_| envelope.refuse(ErrorData::invalid_request(reason, None)))
    }
}

/// Asks before it reads, because a terminal that was made non-blocking would be so for the shell too.
struct Polled {
    file: File,
    waits: bool,
}

impl Read for Polled {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let timeout = (!self.waits).then(Timespec::default);
        match poll(&mut [PollFd::new(&self.file, PollFlags::IN)], timeout.as_ref())? {
            0 => Err(io::ErrorKind::WouldBlock.into()),
            _ => self.file.read(buffer),
        }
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

/// `None` for a blank line.
fn sort(line: &[u8]) -> Option<Incoming> {
    let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii();
    (!line.is_empty()).then(|| match Envelope::of(line) {
        Envelope { id: Some(id), method: Some(method) } if method == "tools/call" => {
            Incoming::Call(id, line.into())
        }
        _ => parse(line),
    })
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
pub fn parse_call(line: &[u8], place: Place) -> Incoming {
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
