//! Assertions that end a case with a reason, where `assert!` would panic.

use std::{fmt::Debug, io};

use super::Fs;
use crate::{
    Error, ErrorKind, Operations, Result, VPath,
    ops::{Content, Excerpt},
};

/// The characters shown of a value.
const SHOWN_CHARS: usize = 400;

pub(super) type Checked<T = ()> = Result<T, Stop>;

pub(super) enum Stop {
    Fail(String),
    Skip(&'static str),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Fail(format!("a call that should work failed: {error}"))
    }
}

impl From<io::Error> for Stop {
    fn from(error: io::Error) -> Self {
        Error::from(error).into()
    }
}

fn differs<T>(what: &str, found: impl Debug, expected: impl Debug) -> Checked<T> {
    let [found, expected]: [String; 2] = [format!("{found:?}"), format!("{expected:?}")]
        .map(|text| text.chars().take(SHOWN_CHARS).collect());
    Err(Stop::Fail(format!("{what}: expected {expected}, found {found}")))
}

pub(super) fn same<T: PartialEq<U> + Debug, U: Debug>(
    what: &str,
    found: T,
    expected: U,
) -> Checked {
    if found == expected { Ok(()) } else { differs(what, found, expected) }
}

pub(super) fn paths(
    what: &str,
    found: impl IntoIterator<Item = VPath>,
    expected: &[&str],
) -> Checked {
    same(what, Vec::from_iter(found.into_iter().map(|path| path.as_str().to_owned())), expected)
}

pub(super) fn fails<T>(what: &str, result: Result<T>, kind: ErrorKind) -> Checked<Error> {
    match result {
        Err(error) if error.kind() == kind => Ok(error),
        Err(error) => differs(what, format_args!("{:?} ({error})", error.kind()), kind),
        Ok(_) => differs(what, format_args!("success"), kind),
    }
}

pub(super) fn says(what: &str, text: impl ToString, part: &str) -> Checked {
    match text.to_string() {
        text if text.contains(part) => Ok(()),
        text => differs(what, text, format_args!("a text with {part:?}")),
    }
}

pub(super) async fn holds(fs: &Fs, path: &str, expected: impl AsRef<[u8]>) -> Checked {
    let (found, expected) = (fs.read_bytes(path).await?, expected.as_ref());
    if found == expected {
        return Ok(());
    }
    let [found, expected] = [&found, expected].map(<[u8]>::escape_ascii);
    differs(path, format_args!("\"{found}\""), format_args!("\"{expected}\""))
}

pub(super) fn text(content: Content) -> Checked<Excerpt> {
    match content {
        Content::Text(excerpt) => Ok(excerpt),
        binary => differs("a read", binary, format_args!("text")),
    }
}
