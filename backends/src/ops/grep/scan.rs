//! Searching one file, with ripgrep's searcher.

use std::{
    io::{self, Read},
    sync::{Mutex, PoisonError},
};

use grep_matcher::{LineTerminator, Matcher};
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{Searcher, SearcherBuilder, Sink, SinkContext, SinkMatch};

use super::{FileMatches, Grep, GrepMode, Line};
use crate::{
    Call, Error, ErrorKind, Found, Result, VPath, Want, limits,
    ops::{
        search::Examine,
        text::{self, Checked},
    },
    sieve::Query,
};

/// A file up to this size is searched in one piece.
const BUFFER_BYTES: usize = 128 << 10;
/// The bytes shown of a long line, and how many of them come before the match.
const CLIP_BYTES: usize = 400;
const CLIP_LEAD: usize = 120;

pub(super) struct Scanner {
    call: Call,
    mode: GrepMode,
    max_count: usize,
    matcher: RegexMatcher,
    query: Query,
    searcher: SearcherBuilder,
    /// One for each thread at work.
    idle: Mutex<Vec<Tools>>,
}

struct Tools {
    matcher: RegexMatcher,
    searcher: Searcher,
    buffer: Vec<u8>,
}

impl Scanner {
    pub fn new(grep: &Grep, call: &Call) -> Result<Self> {
        if grep.context > limits::CONTEXT_LINES {
            return Err(Error::new(
                ErrorKind::InvalidArgument,
                format!("context is at most {} lines", limits::CONTEXT_LINES),
            ));
        }
        let context = if grep.mode == GrepMode::Content { grep.context } else { 0 };
        let mut searcher = SearcherBuilder::new();
        // A line still ends at every LF. This only keeps the CR before one out of the match.
        searcher.line_terminator(LineTerminator::crlf()).heap_limit(Some(limits::LINE_BYTES));
        searcher
            .line_number(grep.mode == GrepMode::Content)
            .before_context(context)
            .after_context(context);
        let (mode, max_count, matcher) = (grep.mode, grep.max_count, matcher(grep)?);
        let query = Query::of(&grep.pattern, grep.regex, grep.ignore_case);
        Ok(Self {
            call: call.clone(),
            mode,
            max_count,
            matcher,
            query,
            searcher,
            idle: Mutex::default(),
        })
    }

    pub fn scan(
        &self,
        path: impl FnOnce() -> VPath,
        file: &mut dyn Read,
        is_named: bool,
    ) -> Result<Option<FileMatches>> {
        let idle = || self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        let spare = idle().pop();
        let mut tools = spare.unwrap_or_else(|| Tools {
            matcher: self.matcher.clone(),
            searcher: self.searcher.build(),
            buffer: vec![0; BUFFER_BYTES],
        });
        let Tools { matcher, searcher, buffer } = &mut tools;
        let mut sink = Lines { scanner: self, matcher, count: 0, lines: Vec::new() };
        let mut is_foreign = false;
        let searched = text::fill(file, buffer).and_then(|head| {
            is_foreign = is_named && !text::is_decodable(head);
            if !is_named && text::is_binary(head, None) {
                Ok(())
            } else if head.len() < BUFFER_BYTES {
                searcher.search_slice(&*matcher, head, &mut sink)
            } else {
                searcher.search_reader(&*matcher, head.chain(Checked(&self.call, file)), &mut sink)
            }
        });
        let Lines { count, lines, .. } = sink;
        idle().push(tools);
        searched?;
        if is_foreign && count == 0 {
            let reason = "nothing matches its bytes, but it is not UTF-8 text; if it is text, read it with its `encoding`";
            return Err(Error::new(ErrorKind::Encoding, reason));
        }
        Ok((count > 0).then(|| FileMatches {
            path: path(),
            count: (self.mode == GrepMode::Count).then_some(count),
            lines,
        }))
    }
}

impl Examine for Scanner {
    type Item = FileMatches;
    const WANT: Want = Want::Bytes;

    fn query(&self) -> Option<Query> {
        Some(self.query.clone())
    }

    fn examine(
        &self,
        path: impl FnOnce() -> VPath,
        found: Found<'_>,
    ) -> Result<Option<FileMatches>> {
        if let Found::Bytes(file) = found { self.scan(path, file, false) } else { Ok(None) }
    }
}

fn matcher(grep: &Grep) -> Result<RegexMatcher> {
    let invalid = |reason: String| Error::new(ErrorKind::InvalidPattern, reason);
    if grep.pattern.is_empty() || grep.pattern.len() > limits::GREP_PATTERN_BYTES {
        return Err(invalid(format!(
            "the text to search for must have from 1 to {} bytes",
            limits::GREP_PATTERN_BYTES
        )));
    }
    if grep.pattern.contains(['\n', '\r']) {
        return Err(invalid(
            "a search goes line by line, so its pattern can't hold a line end; search for one line"
                .into(),
        ));
    }
    let unusable = |error: &dyn std::fmt::Display| {
        invalid(format!(
            "the regular expression can't be used; mend it, or search for literal text: {error}"
        ))
    };
    if grep.regex {
        // The matcher wraps the pattern in a group, which would let `a)(b` pass.
        regex_syntax::ast::parse::Parser::new()
            .parse(&grep.pattern)
            .map_err(|error| unusable(&error))?;
    }
    let mut builder = RegexMatcherBuilder::new();
    builder
        .fixed_strings(!grep.regex)
        .case_insensitive(grep.ignore_case)
        .multi_line(true)
        .crlf(true);
    builder.size_limit(limits::REGEX_BYTES).build(&grep.pattern).map_err(|error| unusable(&error))
}

struct Lines<'a> {
    scanner: &'a Scanner,
    matcher: &'a RegexMatcher,
    count: u64,
    lines: Vec<Line>,
}

impl Lines<'_> {
    fn push(&mut self, number: Option<u64>, line: &[u8], is_match: bool) {
        let line = text::without_line_end(line);
        let text = if line.len() <= CLIP_BYTES {
            String::from_utf8_lossy(line).into_owned()
        } else {
            let found = self.matcher.find(line).ok().flatten().map_or(0, |found| found.start());
            let start = text::char_start(
                line,
                found.saturating_sub(CLIP_LEAD).min(line.len() - CLIP_BYTES),
            );
            let end = text::char_start(line, start + CLIP_BYTES);
            let cut = |is_cut| if is_cut { "…" } else { "" };
            format!(
                "{}{}{}",
                cut(start > 0),
                String::from_utf8_lossy(&line[start..end]),
                cut(end < line.len())
            )
        };
        self.lines.push(Line { number: number.unwrap_or_default(), text, is_match });
    }
}

impl Sink for Lines<'_> {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, found: &SinkMatch<'_>) -> io::Result<bool> {
        self.count += 1;
        Ok(match self.scanner.mode {
            GrepMode::FilesWithMatches => false,
            GrepMode::Count => true,
            GrepMode::Content => {
                self.push(found.line_number(), found.bytes(), true);
                // One more than the cap shows that there are more.
                self.count <= self.scanner.max_count as u64
            }
        })
    }

    fn context(&mut self, _: &Searcher, context: &SinkContext<'_>) -> io::Result<bool> {
        self.push(context.line_number(), context.bytes(), false);
        Ok(true)
    }
}
