//! Changes carry their own conditions. A backend asks for them while it holds its lock, so
//! whatever was checked is still true when the change lands.

use std::sync::Arc;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use crate::{Create, File, Metadata, Rename, Result, VPath};

/// One change, for [`Filesystem::apply`](crate::Filesystem::apply).
#[derive(Clone)]
pub enum Change {
    /// Creates or replaces a file, and creates the parents that it lacks.
    Put(Put),
    /// Removes a file, a link, or a directory with all that it holds.
    Remove(Check),
    /// Makes a file or a directory with all that it holds, and the parents that it lacks.
    Create(Create),
    /// Gives an entry another path, and creates the parents that it lacks there.
    Rename(Rename),
}

/// The new content of a file, as a function of what is there now.
#[derive(Clone)]
pub struct Put {
    reads: bool,
    content: Arc<dyn Fn(Before<'_>) -> Result<Bytes> + Send + Sync>,
}

/// What a [`Put`] finds at its path.
#[derive(Debug, Clone, Copy)]
pub struct Before<'a> {
    /// The file's bytes, or `None` if there is no file. May be empty unless the put [`reads`](Put::reads).
    pub file: Option<&'a [u8]>,
    /// Whether the rules hide the file, so that the reply must tell nothing of it.
    pub hidden: bool,
}

impl Put {
    /// A put that needs the old bytes if `reads`, and otherwise only whether there is a file.
    pub fn new(
        reads: bool,
        content: impl Fn(Before<'_>) -> Result<Bytes> + Send + Sync + 'static,
    ) -> Self {
        Self { reads, content: Arc::new(content) }
    }

    /// Whether the backend must fetch the old bytes.
    pub fn reads(&self) -> bool {
        self.reads
    }

    /// What to store. A backend calls this before it changes anything, and gives up on an error.
    /// One that can't lock calls it again if the file changed meanwhile.
    pub fn content<'a>(&self, before: impl Into<Before<'a>>) -> Result<Bytes> {
        (self.content)(before.into())
    }
}

impl<'a> From<Option<&'a [u8]>> for Before<'a> {
    fn from(file: Option<&'a [u8]>) -> Self {
        Self { file, hidden: false }
    }
}

/// One entry of the tree that a change affects.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Affected {
    /// Its path, with the path of the change as the root.
    pub path: VPath,
    /// What it is. A file's size and time let an approval notice that it has changed.
    pub metadata: Metadata,
}

type CheckFn = dyn Fn(&[Affected]) -> Result<()> + Send + Sync;

/// A say over a whole tree before it is changed.
#[derive(Clone)]
pub struct Check {
    reads: bool,
    admit: Arc<CheckFn>,
}

impl Check {
    /// A check that lets the change go on when `admit` succeeds.
    pub fn new(admit: impl Fn(&[Affected]) -> Result<()> + Send + Sync + 'static) -> Self {
        Self { reads: false, admit: Arc::new(admit) }
    }

    /// Says whether the entries live on elsewhere, so that the rules judge reading them too.
    #[must_use]
    pub fn reading(self, reads: bool) -> Self {
        Self { reads, ..self }
    }

    /// What [`reading`](Self::reading) said. A backend need not ask.
    pub fn reads(&self) -> bool {
        self.reads
    }

    /// A backend calls this with every entry that is really there, in path order and so the top
    /// one first. On an error it changes nothing. It may call it more than once.
    pub fn admit(&self, entries: &[Affected]) -> Result<()> {
        (self.admit)(entries)
    }
}

/// A hash of a file's content.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Version(String);

impl Version {
    /// The version of a file that holds `bytes`.
    pub fn of(bytes: &[u8]) -> Self {
        Self(blake3::hash(bytes).to_string())
    }

    /// The version of an open file of any size. It blocks.
    pub fn of_file(file: File) -> Result<Self> {
        Ok(Self(blake3::Hasher::new().update_reader(file.source)?.finalize().to_string()))
    }
}

impl std::fmt::Display for Version {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}
