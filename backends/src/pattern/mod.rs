//! Path patterns: one parsed form for globs, verdicts, pruning and analysis.
//!
//! Patterns match characters, not bytes, and wildcards match dot names.

mod braces;
mod parse;
mod set;

use std::fmt;

use regex_syntax::hir::{ClassUnicode, ClassUnicodeRange};
pub use set::{Cursor, Mark, PatternSet};

use crate::{Error, ErrorKind, Result, VPath, fold, limits, printable};

/// A parsed pattern, with its braces expanded.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Pattern {
    text: String,
    alternatives: Vec<Vec<Segment>>,
    /// How many of them the text spells.
    written: usize,
}

/// What stands between two slashes.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Segment {
    /// `**`: any number of names. At the end of a pattern, no name at all matches only a directory.
    Deep,
    /// One name.
    Name(Vec<Token>),
}

/// A part of a name.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Token {
    /// This character.
    Char(char),
    /// `*`: any characters, or none.
    Star,
    /// `[..]` or `?`.
    Class(Class),
}

/// One character out of a set.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Class {
    /// Whether the set is all but `ranges`.
    pub negated: bool,
    /// Inclusive ranges.
    pub ranges: Vec<(char, char)>,
    /// Whole strings that match too, such as the brackets themselves.
    pub spellings: Vec<String>,
}

impl Pattern {
    /// A pattern that matches just what it says.
    pub fn exact(text: &str) -> Result<Self> {
        Self::parse(text, false, absolute)
    }

    /// A pattern that errs on the wide side. It also matches all below what it matches, unless its
    /// last segment is a bare `*`, and its brackets also match themselves.
    pub fn covering(text: &str) -> Result<Self> {
        let mut pattern = Self::parse(text, true, absolute)?;
        let open_ended = |last: &Segment| *last == Segment::Deep || last.is_any_name();
        let below: Vec<_> = (pattern.alternatives.iter())
            .filter(|segments| !segments.last().is_some_and(open_ended))
            .map(|segments| [segments.as_slice(), &[Segment::Deep]].concat())
            .collect();
        pattern.alternatives.extend(below);
        Ok(pattern)
    }

    /// A search pattern. Without a `/` it matches the name at any depth. Its brackets also match themselves.
    pub fn glob(text: &str) -> Result<Self> {
        Self::parse(text, true, |alternative| {
            if alternative.starts_with('!') {
                Err(
                    "starts with `!`, but a glob can't exclude; write `\\!` for a name that starts so",
                )
            } else if alternative.ends_with('/') {
                Err("ends in `/`, but a glob matches files; add `**` for all the files below")
            } else if alternative.contains('/') {
                Ok(alternative)
            } else {
                Ok(format!("**/{alternative}"))
            }
        })
    }

    /// The pattern text that matches `path` alone.
    pub fn escape(path: &VPath) -> String {
        path.as_str()
            .chars()
            .flat_map(|c| parse::is_special(c).then_some('\\').into_iter().chain([c]))
            .collect()
    }

    fn parse(
        text: &str,
        literal_brackets: bool,
        anchor: fn(String) -> Result<String, &'static str>,
    ) -> Result<Self> {
        let invalid = |reason| Error::new(ErrorKind::InvalidPattern, reason);
        if text.is_empty() || text.len() > limits::PATH_BYTES {
            return Err(invalid(format!(
                "a pattern must have from 1 to {} bytes",
                limits::PATH_BYTES
            )));
        }
        let alternatives: Vec<_> = braces::expand(text)
            .and_then(|texts| {
                texts
                    .into_iter()
                    .map(|text| parse::segments(&anchor(text)?, literal_brackets))
                    .collect()
            })
            .map_err(|cause| invalid(format!("the pattern `{}` {cause}", printable(text))))?;
        Ok(Self { text: text.into(), written: alternatives.len(), alternatives })
    }

    /// `/**`.
    pub fn everything() -> Self {
        Self { text: "/**".into(), alternatives: vec![vec![Segment::Deep]], written: 1 }
    }

    /// The pattern as it was written.
    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// The pattern matches a path if one of these does.
    pub fn alternatives(&self) -> &[Vec<Segment>] {
        &self.alternatives
    }

    /// The first alternatives, which the text spells. A [covering](Self::covering) pattern has
    /// more, for what lies below these.
    pub fn written(&self) -> &[Vec<Segment>] {
        &self.alternatives[..self.written]
    }

    /// For each alternative, the path that its leading plain names spell. All its matches lie there or below.
    pub fn bases(&self) -> impl Iterator<Item = VPath> {
        self.alternatives.iter().map(|segments| {
            segments
                .iter()
                .map_while(Segment::literal)
                .fold(VPath::root(), |path, name| path.child(&name))
        })
    }

    /// The pattern for paths that went through [`fold`].
    #[must_use]
    pub fn folded(&self) -> Self {
        let alternatives =
            self.alternatives.iter().map(|segments| segments.iter().map(Segment::folded).collect());
        Self { text: self.text.clone(), alternatives: alternatives.collect(), ..*self }
    }

    /// Whether the pattern matches `path`. To match many paths or patterns, build a [`PatternSet`].
    pub fn matches(&self, path: &VPath, is_directory: bool) -> bool {
        let set = PatternSet::from_iter([(self, true)]);
        set.matched(
            &path.names().fold(set.root(), |cursor, name| set.step(&cursor, name)),
            is_directory,
        )
    }
}

fn absolute(alternative: String) -> Result<String, &'static str> {
    if !alternative.starts_with('/') {
        Err("must start with `/`, the root of the agent's tree; /**/NAME matches at any depth")
    } else if alternative.starts_with("/~/") {
        Err("starts with `~`, but there is no home directory in the agent's tree")
    } else {
        Ok(alternative)
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&printable(&self.text))
    }
}

impl Segment {
    fn is_any_name(&self) -> bool {
        matches!(self, Self::Name(tokens) if tokens == &[Token::Star])
    }

    /// The one name that this segment matches, if it has no wildcard.
    pub fn literal(&self) -> Option<String> {
        match self {
            Self::Deep => None,
            Self::Name(tokens) => tokens.iter().map(Token::char).collect(),
        }
    }

    fn folded(&self) -> Self {
        let Self::Name(tokens) = self else { return Self::Deep };
        let mut folded = Vec::with_capacity(tokens.len());
        // Characters fold in runs, because an accent joins the letter before it.
        for run in tokens.chunk_by(|a, b| a.char().and(b.char()).is_some()) {
            match run {
                [Token::Star] => folded.push(Token::Star),
                [Token::Class(class)] => folded.push(Token::Class(class.folded())),
                _ => folded.extend(
                    fold(&run.iter().filter_map(Token::char).collect::<String>())
                        .chars()
                        .map(Token::Char),
                ),
            }
        }
        Self::Name(folded)
    }
}

impl Token {
    fn char(&self) -> Option<char> {
        if let Self::Char(c) = self { Some(*c) } else { None }
    }
}

impl Class {
    /// Whether the one character `c` matches.
    pub fn contains(&self, c: char) -> bool {
        self.negated != self.ranges.iter().any(|&(first, last)| (first..=last).contains(&c))
    }

    fn folded(&self) -> Self {
        let mut cases = ClassUnicode::new(
            self.ranges.iter().map(|&(first, last)| ClassUnicodeRange::new(first, last)),
        );
        cases.case_fold_simple();
        // A member such as `ß` folds to several characters.
        let members =
            self.ranges.iter().filter(|_| !self.negated).flat_map(|&(first, last)| [first, last]);
        let spellings = members
            .filter(|c| !c.is_ascii())
            .map(String::from)
            .chain(self.spellings.iter().cloned());
        Self {
            negated: self.negated,
            ranges: cases.iter().map(|range| (range.start(), range.end())).collect(),
            spellings: spellings.map(|spelling| fold(&spelling).into_owned()).collect(),
        }
    }
}

#[cfg(test)]
mod tests;
