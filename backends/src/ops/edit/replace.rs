//! Finding and replacing text, whichever line ends the file has.
//!
//! A reader never sees the CR of a CRLF, so text is matched as if it were not there, and the new
//! text takes its line ends from the file.

use std::ops::Range;

use memchr::memmem;

use super::{EditFile, near_miss};
use crate::{Error, ErrorKind, Result};

pub(super) fn replace(file: &[u8], edit: &EditFile) -> Result<(Vec<u8>, usize)> {
    // Whoever spells a CR out, or only adds CRs, is editing the line ends themselves.
    let literal = edit.old.contains('\r') && memmem::find(file, edit.old.as_bytes()).is_some();
    let adds_crs = !literal && edit.new.replace("\r\n", "\n") == edit.old;
    let [text, old] = [file, edit.old.as_bytes()].map(|bytes| Seen::new(bytes, literal));
    let new = Seen::new(edit.new.as_bytes(), literal || adds_crs);
    let finder = memmem::Finder::new(&old.bytes);
    let first =
        finder.find(&text.bytes).ok_or_else(|| near_miss::explain(&text.bytes, &old.bytes))?;
    // Searching from the next byte also finds an occurrence that overlaps the first.
    if !edit.replace_all
        && let Some(second) = finder.find(&text.bytes[first + 1..])
    {
        let [first, second] =
            [first, first + 1 + second].map(|at| near_miss::line_number(&text.bytes, at));
        let count = finder.find_iter(&text.bytes).count().max(2);
        return Err(Error::new(
            ErrorKind::AmbiguousMatch,
            format!(
                "old_string occurs {count} times, first on lines {first} and {second}; add the text around it, or set replace_all"
            ),
        ));
    }

    // What the old and new text share at both ends is left as it is.
    let is_shared = |(a, b): &(&u8, &u8)| a == b && !adds_crs;
    let head = old.bytes.iter().zip(&new.bytes).take_while(is_shared).count();
    let tail = old.bytes[head..]
        .iter()
        .rev()
        .zip(new.bytes[head..].iter().rev())
        .take_while(is_shared)
        .count();
    let middle = &new.bytes[head..new.bytes.len() - tail];
    let (mut edited, mut copied, mut count) = (Vec::with_capacity(file.len() + middle.len()), 0, 0);
    let mut line_ends = LineEnds::new(file);
    for at in finder.find_iter(&text.bytes) {
        let replaced = text.in_file(at + head)..text.in_file(at + old.bytes.len() - tail);
        edited.extend_from_slice(&file[copied..replaced.start]);
        copied = replaced.end;
        if literal || adds_crs {
            edited.extend_from_slice(middle)
        } else {
            line_ends.write(middle, replaced, &mut edited)
        }
        Error::check_file_size(edited.len() as u64)?;
        count += 1;
    }
    edited.extend_from_slice(&file[copied..]);
    Ok((edited, count))
}

/// Text as a reader sees it.
struct Seen {
    bytes: Vec<u8>,
    /// Where in `bytes` an LF has lost its CR.
    dropped: Vec<usize>,
}

impl Seen {
    fn new(original: &[u8], literal: bool) -> Self {
        let (mut seen, mut copied) =
            (Self { bytes: Vec::with_capacity(original.len()), dropped: Vec::new() }, 0);
        for cr in memmem::find_iter(original, b"\r\n").take_while(|_| !literal) {
            seen.bytes.extend_from_slice(&original[copied..cr]);
            seen.dropped.push(seen.bytes.len());
            copied = cr + 1;
        }
        seen.bytes.extend_from_slice(&original[copied..]);
        seen
    }

    fn in_file(&self, at: usize) -> usize {
        at + self.dropped.partition_point(|&lf| lf < at)
    }
}

/// Hands out the file's line ends, moving only forwards.
struct LineEnds<'a> {
    file: &'a [u8],
    current: Option<usize>,
    later: memchr::Memchr<'a>,
}

impl<'a> LineEnds<'a> {
    fn new(file: &'a [u8]) -> Self {
        let mut later = memchr::memchr_iter(b'\n', file);
        Self { file, current: later.next(), later }
    }

    /// Writes `text` with the ends of the lines that it replaces, and then that of the line where it stops.
    fn write(&mut self, text: &[u8], replaced: Range<usize>, out: &mut Vec<u8>) {
        let mut from = replaced.start;
        for (index, line) in text.split(|&byte| byte == b'\n').enumerate() {
            if index > 0 {
                while self.current.is_some_and(|lf| lf < from)
                    && let Some(next) = self.later.next()
                {
                    self.current = Some(next);
                }
                let is_crlf = self.current.is_some_and(|lf| self.file[..lf].ends_with(b"\r"));
                out.extend_from_slice(if is_crlf { b"\r\n" } else { b"\n" });
                from = self.current.map_or(from, |lf| replaced.end.min(lf + 1));
            }
            out.extend_from_slice(line);
        }
    }
}
