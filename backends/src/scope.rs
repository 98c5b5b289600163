use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize, de::IntoDeserializer};

use crate::{Error, ErrorKind, Result, with_nearest_word};

/// A kind of effect that a call has, by the names of the Deep Code assistant's settings.
///
/// `cwd` is the project with its added working directories, `tmp` the system's temporary folder,
/// and `out-cwd` all else.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[allow(missing_docs, reason = "the names say it")]
pub enum Scope {
    ReadInCwd,
    ReadInTmp,
    ReadOutCwd,
    WriteInCwd,
    WriteInTmp,
    WriteOutCwd,
    DeleteInCwd,
    /// Also a delete in tmp.
    DeleteOutCwd,
    QueryGitLog,
    MutateGitLog,
    Network,
    Mcp,
    /// Nobody has said what the call does.
    Unknown,
}

impl Scope {
    /// All thirteen.
    pub const ALL: [Self; 13] = {
        use Scope::*;
        [
            ReadInCwd,
            ReadInTmp,
            ReadOutCwd,
            WriteInCwd,
            WriteInTmp,
            WriteOutCwd,
            DeleteInCwd,
            DeleteOutCwd,
            QueryGitLog,
            MutateGitLog,
            Network,
            Mcp,
            Unknown,
        ]
    };
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl FromStr for Scope {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Self::deserialize(name.into_deserializer()).map_err(|error: serde::de::value::Error| {
            Error::new(ErrorKind::InvalidArgument, with_nearest_word(&error.to_string()))
        })
    }
}
