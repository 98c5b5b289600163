use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};

use encoding_rs::UTF_8;
use encoding_rs_io::DecodeReaderBytesBuilder;
use serde::Serialize;

use super::{
    Lines,
    text::{self, Checked, Encoding},
};
use crate::{Call, Error, ErrorKind, Event, File, Filesystem, Result, VPath, Wait};

/// What a line costs against the budget besides its text, so that a reply has room to number it.
const LINE_COST: usize = 12;

/// Reads lines of a text file. Memory does not grow with the file.
#[derive(Debug, Clone)]
pub struct ReadFile {
    /// The file.
    pub path: VPath,
    /// Where to start. By default, at the beginning.
    pub start: Position,
    /// The most lines to return. 2,000 by default.
    pub limit: usize,
    /// The most bytes to return, with 12 counted for each line's number. 48,000 by default.
    pub max_bytes: usize,
    /// The encoding of a file without a BOM. UTF-8 by default.
    pub encoding: Option<Encoding>,
}

/// A place in a text file.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct Position {
    /// How many lines come before it.
    pub offset: u64,
    /// How many bytes of its line, as UTF-8, come before it.
    pub column: u64,
}

/// What a [`ReadFile`] found.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Content {
    /// Some lines of a text file.
    Text(Excerpt),
    /// A file that is not text.
    Binary {
        /// Its media type, or `application/octet-stream`.
        media_type: &'static str,
        /// Its size in bytes.
        size: u64,
    },
}

/// Some lines of a text file.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Excerpt {
    /// Where the lines start.
    pub start: Position,
    /// The lines, without their ends. If `next` has a column, the last one is cut short.
    pub lines: Lines,
    /// Where to go on, or `None` at the end of the file.
    pub next: Option<Position>,
    /// Some bytes did not decode, and show as U+FFFD.
    pub undecodable: bool,
}

impl ReadFile {
    /// The default of [`limit`](Self::limit).
    pub const DEFAULT_LIMIT: usize = 2000;

    /// Reads the first lines of `path`.
    pub fn new(path: VPath) -> Self {
        Self {
            path,
            start: Position::default(),
            limit: Self::DEFAULT_LIMIT,
            max_bytes: 48_000,
            encoding: None,
        }
    }

    /// The operation as hooks see it.
    pub fn event(&self) -> Event {
        Event::new("read_file", &self.path)
    }

    /// Runs the operation.
    pub async fn run(&self, fs: &dyn Filesystem, call: &Call) -> Result<Content> {
        self.event().around(fs, self.perform(fs, call)).await
    }

    async fn perform(&self, fs: &dyn Filesystem, call: &Call) -> Result<Content> {
        if self.limit == 0 {
            return Err(Error::new(ErrorKind::InvalidArgument, "limit must be at least 1"));
        }
        let (file, read, call) =
            (super::open(fs, call, &self.path).await?, self.clone(), call.clone());
        Wait::for_reading(file.size)
            .unblock(move || read.content(file, &call))
            .await
            .map_err(|error| error.at(&self.path))
    }

    fn content(&self, mut file: File, call: &Call) -> Result<Content> {
        let mut buffer = [0; text::SNIFF_BYTES];
        let head = text::fill(&mut file.source, &mut buffer)?;
        // A PDF can go on for long before its first NUL.
        if text::is_binary(head, self.encoding)
            || (self.encoding.is_none() && head.starts_with(b"%PDF-"))
        {
            let media_type =
                infer::get(head).map_or("application/octet-stream", |found| found.mime_type());
            return Ok(Content::Binary { media_type, size: file.size });
        }
        let encoding =
            Some(text::encoding_of(head, self.encoding).0).filter(|&encoding| encoding != UTF_8);
        let mut decoder = DecodeReaderBytesBuilder::new();
        decoder.encoding(encoding).utf8_passthru(true).strip_bom(true);
        // A large buffer pays only where lines are skipped.
        let mut reader = BufReader::with_capacity(
            if self.start == Position::default() { 8 << 10 } else { 64 << 10 },
            decoder.build(head.chain(Checked(call, file.source))),
        );
        skip_lines(&mut reader, self.start.offset)?;
        skip_columns(&mut reader, self.start.column)?;
        Ok(Content::Text(self.excerpt(&mut reader, encoding.is_some())?))
    }

    fn excerpt(&self, reader: &mut impl BufRead, transcoded: bool) -> io::Result<Excerpt> {
        let mut excerpt = Excerpt { start: self.start, ..Excerpt::default() };
        let (mut at, mut room, mut bytes) =
            (self.start, self.max_bytes.max(4 * LINE_COST), Vec::new());
        while !reader.fill_buf()?.is_empty() {
            if excerpt.lines.len() == self.limit || room < LINE_COST {
                excerpt.next = Some(at);
                break;
            }
            room -= LINE_COST;
            bytes.clear();
            read_line(reader, room.saturating_add(2), &mut bytes)?;
            let line = text::without_line_end(&bytes);
            let shown = fitting(line, room);
            if shown.len() < line.len() {
                // A line is split only where it would not fit on its own.
                if !excerpt.lines.is_empty() {
                    excerpt.next = Some(at);
                    break;
                }
                excerpt.next = Some(Position { column: at.column + shown.len() as u64, ..at });
            }
            let (text, is_malformed) = UTF_8.decode_without_bom_handling(shown);
            excerpt.undecodable |= is_malformed || (transcoded && text.contains('\u{fffd}'));
            room -= text.len();
            excerpt.lines.push(&text);
            if excerpt.next.is_some() {
                break;
            }
            at = Position { offset: at.offset + 1, column: 0 };
        }
        Ok(excerpt)
    }
}

/// Like `read_until`, whose search for the line's end is not vectorized.
fn read_line(reader: &mut impl BufRead, most: usize, line: &mut Vec<u8>) -> io::Result<()> {
    while line.last() != Some(&b'\n') && line.len() < most {
        let buffer = reader.fill_buf()?;
        let end = memchr::memchr(b'\n', buffer).map_or(buffer.len(), |at| at + 1);
        let taken = end.min(most - line.len());
        if taken == 0 {
            break;
        }
        line.extend_from_slice(&buffer[..taken]);
        reader.consume(taken);
    }
    Ok(())
}

/// The start of `line` that takes at most `room` bytes once decoded.
fn fitting(line: &[u8], room: usize) -> &[u8] {
    if line.len() * '\u{fffd}'.len_utf8() <= room {
        return line;
    }
    let (mut end, mut room) = (0, room);
    for chunk in line.utf8_chunks() {
        let replacement = if chunk.invalid().is_empty() { 0 } else { '\u{fffd}'.len_utf8() };
        if chunk.valid().len() + replacement > room {
            return &line[..end + chunk.valid().floor_char_boundary(room)];
        }
        end += chunk.valid().len() + chunk.invalid().len();
        room -= chunk.valid().len() + replacement;
    }
    line
}

fn skip_lines(reader: &mut impl BufRead, offset: u64) -> Result<()> {
    let mut skipped = 0;
    while skipped < offset && reader.skip_until(b'\n')? > 0 {
        skipped += 1;
    }
    if offset > 0 && reader.fill_buf()?.is_empty() {
        let reason = format!(
            "offset {offset} is past the end: the file has {skipped} lines, and offset counts from 0"
        );
        return Err(Error::new(ErrorKind::InvalidArgument, reason));
    }
    Ok(())
}

fn skip_columns(reader: &mut impl BufRead, column: u64) -> Result<()> {
    let mut left = column;
    while left > 0 {
        let buffer = reader.fill_buf()?;
        let step = memchr::memchr(b'\n', buffer)
            .unwrap_or(buffer.len())
            .min(left.try_into().unwrap_or(usize::MAX));
        if step == 0 {
            let reason =
                format!("column {column} is past the end: the line has {} bytes", column - left);
            return Err(Error::new(ErrorKind::InvalidArgument, reason));
        }
        reader.consume(step);
        left -= step as u64;
    }
    Ok(())
}

/// Reads the bytes of a file as they are.
#[derive(Debug, Clone)]
pub struct ReadBytes {
    /// The file.
    pub path: VPath,
    /// How many bytes to skip. None by default.
    pub start: u64,
    /// The most bytes to return. By default, all; over [`FILE_BYTES`](crate::limits::FILE_BYTES) is refused.
    pub length: u64,
}

impl ReadBytes {
    /// Reads all of `path`.
    pub fn new(path: VPath) -> Self {
        Self { path, start: 0, length: u64::MAX }
    }

    /// The operation as hooks see it.
    pub fn event(&self) -> Event {
        Event::new("read_file", &self.path)
    }

    /// Runs the operation.
    pub async fn run(&self, fs: &dyn Filesystem, call: &Call) -> Result<Vec<u8>> {
        self.event().around(fs, self.perform(fs, call)).await
    }

    async fn perform(&self, fs: &dyn Filesystem, call: &Call) -> Result<Vec<u8>> {
        let (mut file, start, length) =
            (super::open(fs, call, &self.path).await?, self.start, self.length);
        let wait = Wait::for_reading(file.size.min(length));
        let read = move || {
            // A disk refuses to seek far past the end.
            let start = file.source.seek(SeekFrom::Start(start.min(file.size)))?;
            let size = file.size.saturating_sub(start).min(length);
            File { size, source: Box::new(file.source.take(length)) }.into_bytes()
        };
        wait.unblock(read).await.map_err(|error| error.at(&self.path))
    }
}
