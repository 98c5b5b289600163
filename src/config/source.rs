//! The text of a configuration, and errors that point into it.

use std::{fmt::Display, fs, ops::Range, path::Path};

use super::draw;
use crate::{Error, ErrorKind, Result};

const MOST_BYTES: u64 = 16 << 20;

#[derive(Debug, Clone)]
pub(super) struct Source {
    pub name: String,
    pub text: String,
    /// The text with its passwords starred out, byte for byte.
    pub shown: String,
    newlines: Vec<usize>,
}

impl Source {
    pub fn new(name: String, text: String) -> Self {
        let newlines = text.match_indices('\n').map(|(at, _)| at).collect();
        Self { name, newlines, shown: without_passwords(&text), text }
    }

    pub fn has_password(&self) -> bool {
        self.shown != self.text
    }

    pub fn read(file: &Path) -> Result<Self> {
        let name = file.display().to_string();
        let unreadable = |cause: &dyn Display| {
            Error::new(ErrorKind::InvalidConfig, format!("can't read {name}: {cause}"))
        };
        let metadata = fs::metadata(file).map_err(|error| unreadable(&error))?;
        if !metadata.is_file() || metadata.len() > MOST_BYTES {
            return Err(unreadable(&format!(
                "it must be a regular file of at most {} MiB",
                MOST_BYTES >> 20
            )));
        }
        let bytes = fs::read(file).map_err(|error| unreadable(&error))?;
        let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
        let source = Self::new(name, text.into_owned());
        match source.text.find('\u{fffd}').filter(|_| malformed) {
            Some(at) => Err(source.error(at..at, "this line is not UTF-8; save the file as UTF-8")),
            None => Ok(source),
        }
    }

    pub fn line(&self, span: &Range<usize>) -> usize {
        self.newlines.partition_point(|&newline| newline < span.start) + 1
    }

    /// The bytes of the whole lines that `span` touches.
    pub fn lines_of(&self, span: &Range<usize>) -> Range<usize> {
        let before = self.line(span).checked_sub(2).map(|line| self.newlines[line]);
        let after = self.newlines.get(self.line(&(span.end..span.end)) - 1);
        before.map_or(0, |newline| newline + 1)..after.copied().unwrap_or(self.text.len())
    }

    pub fn error(&self, span: Range<usize>, cause: impl Display) -> Error {
        let cause = without_passwords(&cause.to_string());
        let mut reason = format!("{}, line {}: {cause}", self.name, self.line(&span));
        if !span.is_empty() {
            reason = format!("{reason}\n{}", draw::underlined(self, &span));
        }
        Error::new(ErrorKind::InvalidConfig, reason)
    }
}

/// It goes by lines and not by keys, because the line of a URL may not even parse.
fn without_passwords(text: &str) -> String {
    let hide = |line: &str| {
        let secrets = [password_in_url(line), password_after_key(line)].into_iter().flatten();
        let mut line = line.to_string();
        for secret in secrets.filter(|it| !it.is_empty()) {
            line.replace_range(secret.clone(), &"*".repeat(secret.len()));
        }
        line
    };
    text.split_inclusive('\n').map(hide).collect()
}

fn password_in_url(line: &str) -> Option<Range<usize>> {
    let lacks_its_scheme = line.trim_start().starts_with("url") && !line.contains("sqlite:");
    let user = line.find("://").map(|at| at + "://".len()).or(lacks_its_scheme.then_some(0))?;
    let secret = user + line[user..].find(':')? + 1..line.rfind('@')?;
    // Messages show the form of a URL with this word.
    (line.get(secret.clone()) != Some("PASSWORD")).then_some(secret)
}

/// A URL's option, or a key that someone took for one of ours.
fn password_after_key(line: &str) -> Option<Range<usize>> {
    let start = line.to_ascii_lowercase().match_indices("password").find_map(|(at, key)| {
        let value = line[at + key.len()..].trim_start().strip_prefix('=')?;
        Some(line.len() - value.len())
    })?;
    Some(start..line.trim_end().len())
}
