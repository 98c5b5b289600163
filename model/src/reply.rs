//! The answers that the model and the product are compared by.

use leashfs::{
    ErrorKind, VPath,
    ops::{Content, Copied, Deleted, Edited, Entry, FileMatches, Made, Moved, Results, Written},
};

/// What an operation returns, without clock values.
#[derive(Debug, Clone, PartialEq, Eq)]
#[allow(missing_docs, reason = "each variant is the result of the operation that it names")]
pub enum Reply {
    Ls(Results<Entry>),
    Read(Content),
    Glob(Results<VPath>),
    Grep(Results<FileMatches>),
    Write(Written),
    Edit(Edited),
    Delete(Deleted),
    Mkdir(Made),
    Copy(Copied),
    Move(Moved),
}

impl Reply {
    /// Without what the model does not know: times, and the text of a diff.
    #[must_use]
    pub fn comparable(mut self) -> Self {
        match &mut self {
            Self::Ls(listed) => listed.items.iter_mut().for_each(|it| it.metadata.modified = None),
            Self::Edit(edited) => edited.diff.iter_mut().for_each(String::clear),
            _ => {}
        }
        self
    }
}

/// Why the model does not run an operation.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Refusal {
    /// It fails. Where several reasons apply at once, the product may give any of them.
    Fails(Vec<ErrorKind>),
    /// It waits for the approval of exactly these paths.
    Pauses(Vec<VPath>),
}

impl From<ErrorKind> for Refusal {
    fn from(kind: ErrorKind) -> Self {
        Self::Fails(vec![kind])
    }
}
