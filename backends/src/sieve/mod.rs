//! What a search can tell an index: what every file that it could find must have.

mod grams;
mod query;
mod summary;

use std::{
    ffi::OsStr,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
};

pub(crate) use grams::{Gram, Summarizer};
pub(crate) use query::Query;
pub use summary::Summary;

use crate::pattern::{Pattern, Segment, Token};

/// Rules files out for a glob or a grep. It never rules one in.
#[derive(Debug)]
pub struct Sieve {
    /// A name must have one of these.
    names: Vec<Part>,
    /// `None` if the search reads no file.
    pub(crate) content: Option<Query>,
    has_skipped: AtomicBool,
}

/// A visitor's [`Sieve`], and how far a backend may go by it.
#[derive(Debug, Clone, Copy)]
pub struct Sifting<'a> {
    /// A file whose content this rules out need not be read.
    pub sieve: &'a Sieve,
    /// The visitor need not even be asked about what it rules out, here or below.
    pub skips: bool,
}

#[derive(Debug)]
enum Part {
    End(String),
    Anywhere(String),
}

impl Sieve {
    pub(crate) fn new(glob: &Pattern, content: Option<Query>) -> Self {
        let names = glob.alternatives().iter().map(|segments| Part::of(segments.last())).collect();
        Self { names, content, has_skipped: false.into() }
    }

    /// Whether the search can't find a file with this name and, if that is known, this content.
    pub fn rules_out(&self, name: &str, content: Option<&Summary>) -> bool {
        !self.passes_name(name.as_ref())
            || self.content.as_ref().zip(content).is_some_and(|(query, it)| !it.passes(query))
    }

    pub(crate) fn passes_name(&self, name: &OsStr) -> bool {
        let name = name.as_encoded_bytes();
        self.names.iter().any(|part| match part {
            Part::End(text) => text.bytes().rev().eq(name.iter().rev().take(text.len()).copied()),
            Part::Anywhere(text) => {
                name.windows(text.len()).any(|it| it.iter().copied().eq(text.bytes()))
            }
        })
    }

    /// A backend says that it leaves entries unasked.
    pub(crate) fn note_skipping(&self) {
        self.has_skipped.store(true, Relaxed);
    }

    /// Whether a backend has left entries unasked.
    pub fn has_skipped(&self) -> bool {
        self.has_skipped.load(Relaxed)
    }
}

impl Part {
    /// The longest plain text in the last segment of a glob.
    fn of(segment: Option<&Segment>) -> Self {
        let Some(Segment::Name(tokens)) = segment else { return Self::End(String::new()) };
        // That one also stands for the bytes of a name that are not UTF-8.
        let plain = |token: &Token| match token {
            Token::Char(c) if *c != char::REPLACEMENT_CHARACTER => Some(*c),
            _ => None,
        };
        let mut runs = tokens
            .split(|it| plain(it).is_none())
            .map(|run| String::from_iter(run.iter().filter_map(plain)));
        let end = runs.next_back().unwrap_or_default();
        let longer = runs.max_by_key(String::len).filter(|run| run.len() > end.len());
        longer.map_or(Self::End(end), Self::Anywhere)
    }
}
