//! What the operations agree on about text: encodings, line ends, and what is binary.

use std::{
    io::{self, Read},
    str::FromStr,
};

use encoding_rs::{UTF_8, UTF_16BE, UTF_16LE};

use crate::{Call, Error, ErrorKind, Result, printable};

/// How far into a file a NUL makes it binary, as in git.
pub(super) const SNIFF_BYTES: usize = 8000;

/// A text encoding, by one of its WHATWG labels. A file's BOM overrides it.
///
/// ```
/// assert!("shift_jis".parse::<leashfs_backends::ops::Encoding>().is_ok());
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Encoding(pub(super) &'static encoding_rs::Encoding);

impl FromStr for Encoding {
    type Err = Error;

    fn from_str(label: &str) -> Result<Self> {
        encoding_rs::Encoding::for_label_no_replacement(label.as_bytes()).map(Self).ok_or_else(|| {
            let label: String = printable(label).chars().take(40).collect();
            let reason = format!("unknown encoding `{label}`; use a name such as utf-8, utf-16le, windows-1252, shift_jis or gbk");
            Error::new(ErrorKind::InvalidArgument, reason)
        })
    }
}

/// The encoding of a file that starts with `head`, and the length of its BOM.
pub(super) fn encoding_of(
    head: &[u8],
    given: Option<Encoding>,
) -> (&'static encoding_rs::Encoding, usize) {
    encoding_rs::Encoding::for_bom(head).unwrap_or((given.map_or(UTF_8, |given| given.0), 0))
}

pub(crate) fn is_binary(head: &[u8], given: Option<Encoding>) -> bool {
    let head = &head[..head.len().min(SNIFF_BYTES)];
    if [UTF_16LE, UTF_16BE].contains(&encoding_of(head, given).0) {
        head.chunks_exact(2).any(|unit| unit == [0, 0])
    } else {
        memchr::memchr(0, head).is_some()
    }
}

/// Whether a file that starts with `head` reads as text with no encoding given.
pub(super) fn is_decodable(head: &[u8]) -> bool {
    let is_malformed = str::from_utf8(head)
        .is_err_and(|error| error.error_len().is_some() || head.len() < SNIFF_BYTES);
    !is_binary(head, None) && (encoding_of(head, None).1 > 0 || !is_malformed)
}

pub(super) fn without_line_end(line: &[u8]) -> &[u8] {
    line.strip_suffix(b"\n").map_or(line, |line| line.strip_suffix(b"\r").unwrap_or(line))
}

/// Moves `at` back to the start of its UTF-8 character.
pub(super) fn char_start(bytes: &[u8], at: usize) -> usize {
    (at.saturating_sub(3)..=at)
        .rfind(|&at| bytes.get(at).is_none_or(|byte| byte & 0xC0 != 0x80))
        .unwrap_or(at)
}

/// Reads until `buffer` is full or the file ends.
pub(super) fn fill<'a>(file: &mut dyn Read, buffer: &'a mut [u8]) -> io::Result<&'a [u8]> {
    let mut filled = 0;
    while filled < buffer.len() {
        match file.read(&mut buffer[filled..]) {
            Ok(0) => break,
            Ok(count) => filled += count,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(&buffer[..filled])
}

/// A reader that fails once its call is cancelled or late.
pub(super) struct Checked<'a, R>(pub &'a Call, pub R);

impl<R: Read> Read for Checked<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.check().map_err(io::Error::other)?;
        self.1.read(buffer)
    }
}
