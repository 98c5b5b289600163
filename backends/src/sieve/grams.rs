//! Summing a file up as the runs of four bytes that its lines hold.

use std::io::{self, Read};

use memchr::{memmem, memrchr};

use crate::ops::text;

const HASH_BITS: u32 = 20;
/// A large file is summed up in parts of about this size. One summary would hold almost any run.
const PART_BYTES: usize = 128 << 10;
/// A file with a longer line gets no summary.
const LINE_BYTES: usize = 8 << 20;
/// The two letters outside ASCII that a search in any case finds for a `k` or an `s`.
pub(super) const LOOK_ALIKES: [&str; 2] = ["\u{212a}", "\u{17f}"];

/// A hash of four bytes, the same for both cases of an ASCII letter.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Gram(pub u32);

impl Gram {
    pub const BYTES: usize = 4;

    pub fn of(bytes: [u8; Self::BYTES]) -> Self {
        Self(
            (u32::from_le_bytes(bytes) | 0x2020_2020).wrapping_mul(0x9e37_79b1) >> (32 - HASH_BITS),
        )
    }
}

/// The buffers for summing up one file after another.
pub(crate) struct Summarizer {
    text: Vec<u8>,
    seen: Box<[u64; 1 << (HASH_BITS - 6)]>,
    grams: Vec<Gram>,
}

impl Summarizer {
    pub fn new() -> Self {
        Self { text: Vec::new(), seen: Box::new([0; _]), grams: Vec::new() }
    }

    /// Gives `keep` the grams of each part of the file, which end where lines do. A file that grep
    /// passes over has no parts. `false` if `keep` says so, or grep could find what the bytes don't show.
    pub fn summarize(
        &mut self,
        mut file: impl Read,
        mut keep: impl FnMut(&[Gram]) -> bool,
    ) -> io::Result<bool> {
        self.text.clear();
        let mut read_on = |text: &mut Vec<u8>| {
            text.reserve(PART_BYTES);
            file.by_ref().take(PART_BYTES as u64).read_to_end(text).map(|count| count == PART_BYTES)
        };
        let mut has_more = read_on(&mut self.text)?;
        if text::is_binary(&self.text, None) {
            return Ok(true);
        }
        let has_bom = encoding_rs::Encoding::for_bom(&self.text).is_some();
        loop {
            let end = if has_more {
                memrchr(b'\n', &self.text).map_or(0, |lf| lf + 1)
            } else {
                self.text.len()
            };
            let part = &self.text[..end];
            let has_look_alike =
                || LOOK_ALIKES.iter().any(|it| memmem::find(part, it.as_bytes()).is_some());
            // After a BOM the text is decoded, which changes all but sound UTF-8.
            let misleads = !part.is_ascii()
                && (has_look_alike() || (has_bom && str::from_utf8(part).is_err()));
            if misleads || self.text.len() > LINE_BYTES || (end > 0 && !keep(self.distinct(end))) {
                return Ok(false);
            } else if !has_more {
                return Ok(true);
            }
            self.text.drain(..end);
            has_more = read_on(&mut self.text)?;
        }
    }

    fn distinct(&mut self, end: usize) -> &[Gram] {
        self.grams.resize(self.grams.len().max(end), Gram::default());
        let (mut count, seen, grams) = (0, &mut *self.seen, &mut self.grams[..]);
        for &bytes in self.text[..end].array_windows() {
            let gram = Gram::of(bytes);
            let (word, bit) = (&mut seen[gram.0 as usize / 64], 1 << (gram.0 % 64));
            // Written in any case and kept if new: a branch here would be a coin toss.
            grams[count] = gram;
            count += usize::from(*word & bit == 0);
            *word |= bit;
        }
        grams[..count].iter().for_each(|gram| seen[gram.0 as usize / 64] = 0);
        &self.grams[..count]
    }
}
