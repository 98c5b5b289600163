use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Error, ErrorKind, Result, VPath, printable};

/// The name of a snapshot or of a branch: any text that could name a file.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Tag(String);

impl Tag {
    /// `main`, the branch that an overlay starts on.
    pub fn main() -> Self {
        Self("main".into())
    }

    /// Checks a name.
    pub fn parse(text: &str) -> Result<Self> {
        if VPath::parse(&format!("/{text}")).is_ok_and(|path| path.name() == Some(text)) {
            return Ok(Self(text.into()));
        }
        let reason = format!(
            "`{}` can't name a snapshot or a branch; give what could name a file, such as before-fix",
            printable(text)
        );
        Err(Error::new(ErrorKind::InvalidArgument, reason))
    }

    /// The name as text.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The error for a `thing`, such as a snapshot, that has this name already.
    pub fn taken(&self, thing: &str) -> Error {
        let reason =
            format!("there is a {thing} `{self}` already; choose another name, or delete that one");
        Error::new(ErrorKind::AlreadyExists, reason)
    }

    /// The error for a `thing` by this name that is not among the `known` ones.
    pub fn unknown<'a>(&self, thing: &str, known: impl IntoIterator<Item = &'a Self>) -> Error {
        let known = Vec::from_iter(known.into_iter().map(|it| format!("`{it}`")));
        let known = if known.is_empty() { "none".into() } else { known.join(", ") };
        Error::new(ErrorKind::NotFound, format!("there is no {thing} `{self}`; there are: {known}"))
    }
}

impl TryFrom<String> for Tag {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        Self::parse(&text)
    }
}

impl fmt::Display for Tag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&printable(&self.0))
    }
}
