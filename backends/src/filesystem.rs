use std::{
    io::{Cursor, Read, Seek},
    path::PathBuf,
    sync::Arc,
};

use async_trait::async_trait;
use bytes::Bytes;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{Call, Change, Command, Error, Event, Executed, Moment, Result, VPath, Visitor, Wait};

/// The primitives that backends, composites and guards share, so that they nest.
/// [`Operations`](crate::Operations) builds ls, read, grep, edit, move and the rest on them.
///
/// Every implementation guarantees:
///
/// - **No link is followed.** A primitive that meets one opens nothing and fails with
///   [`Error::met_link`]. Only `stat` and the changes other than a put take a link in the last name as an entry.
/// - **A path through a file is not found**, except that a change that would create it is [`Error::parent_is_a_file`].
/// - **The root is a directory**, and can't be removed.
/// - **A change lands whole or not at all**, and changes of one path take turns.
/// - **A walk stops when its call does**: it asks [`Call::check`] as it goes.
///
/// [`conformance`](crate::conformance) checks an implementation.
#[async_trait]
pub trait Filesystem: Send + Sync {
    /// Describes the entry at `path`.
    async fn stat(&self, call: &Call, path: &VPath) -> Result<Metadata>;

    /// Opens one version of a regular file. Later changes through leashfs don't show in it.
    async fn open(&self, call: &Call, path: &VPath) -> Result<File>;

    /// Shows the directory at `path` to `visitor`. A backend that can only list calls
    /// [`walk_by_listing`](crate::walk_by_listing).
    async fn walk(&self, call: &Call, path: &VPath, visitor: Arc<dyn Visitor>) -> Result<()>;

    /// Makes one change at `path`.
    async fn apply(&self, call: &Call, path: &VPath, change: Change) -> Result<()>;

    /// Runs a command in the default mount, if that [`executes`](Mount::executes).
    async fn execute(&self, _call: &Call, _command: Command) -> Result<Executed> {
        Err(Error::cannot_execute())
    }

    /// Hears of an operation before and after it runs, and may refuse it. A backend need not
    /// listen. A wrapper passes it on, so that the hooks of the guards below run.
    async fn notify(&self, _event: &Event, _moment: Moment<'_>) -> Result<()> {
        Ok(())
    }

    /// Where things are. A backend is one mount, at `/`.
    fn mounts(&self) -> Vec<Mount> {
        vec![Mount::default()]
    }
}

#[async_trait]
#[deny(clippy::missing_trait_methods)]
impl<T: Filesystem + ?Sized> Filesystem for Arc<T> {
    async fn stat(&self, call: &Call, path: &VPath) -> Result<Metadata> {
        (**self).stat(call, path).await
    }

    async fn open(&self, call: &Call, path: &VPath) -> Result<File> {
        (**self).open(call, path).await
    }

    async fn walk(&self, call: &Call, path: &VPath, visitor: Arc<dyn Visitor>) -> Result<()> {
        (**self).walk(call, path, visitor).await
    }

    async fn apply(&self, call: &Call, path: &VPath, change: Change) -> Result<()> {
        (**self).apply(call, path, change).await
    }

    async fn execute(&self, call: &Call, command: Command) -> Result<Executed> {
        (**self).execute(call, command).await
    }

    async fn notify(&self, event: &Event, moment: Moment<'_>) -> Result<()> {
        (**self).notify(event, moment).await
    }

    fn mounts(&self) -> Vec<Mount> {
        (**self).mounts()
    }
}

/// One backend's place in a tree.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Mount {
    /// Where its root appears.
    pub path: VPath,
    /// The canonical host folder behind it, if it has one.
    pub host: Option<PathBuf>,
    /// The host files of the database that it keeps data in. A guard conceals them.
    pub database: Vec<PathBuf>,
    /// Whether it can execute commands, which no path rule can fence.
    pub executes: bool,
    /// Whether a guard above it has rules that can ask for an approval.
    pub pauses: bool,
    /// Whether a guard above it has path rules.
    pub fenced: bool,
}

impl Mount {
    /// Whether commands run here: it is the default mount, and it executes.
    pub fn is_shell(&self) -> bool {
        self.path.is_root() && self.executes
    }
}

/// What an entry is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// A regular file.
    File,
    /// A directory.
    Directory,
    /// A symbolic link.
    Link,
    /// A pipe, socket or device.
    Special,
}

/// What is known of an entry. Only a file has a size and a time: those of a directory would tell
/// of hidden entries, and the size of a link of its target.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct Metadata {
    /// What the entry is.
    pub kind: Kind,
    /// A file's size in bytes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub size: Option<u64>,
    /// When a file was last changed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub modified: Option<Timestamp>,
    /// Its permission bits on a host, for a copy to keep. No reply shows them.
    #[serde(skip)]
    pub mode: Option<u32>,
}

impl Metadata {
    /// A file, with its size and, if the backend keeps one, its time.
    pub fn file(size: u64, modified: Option<Timestamp>) -> Self {
        Self { kind: Kind::File, size: Some(size), modified, mode: None }
    }
}

impl From<Kind> for Metadata {
    fn from(kind: Kind) -> Self {
        Self { kind, size: None, modified: None, mode: None }
    }
}

/// Bytes that can be read in ranges. Reading may block: leashfs does it off the async threads.
pub trait Source: Read + Seek + Send {}

impl<T: Read + Seek + Send> Source for T {}

/// An open file.
pub struct File {
    /// Its size in bytes.
    pub size: u64,
    /// Its content, positioned at the start.
    pub source: Box<dyn Source>,
}

impl File {
    /// [`into_bytes`](Self::into_bytes), on a thread where it may block.
    pub async fn whole(self) -> Result<Bytes> {
        Wait::for_reading(self.size).unblock(|| self.into_bytes()).await.map(Bytes::from)
    }

    /// Reads the whole file, blocking. Refuses one over [`FILE_BYTES`](crate::limits::FILE_BYTES).
    pub fn into_bytes(self) -> Result<Vec<u8>> {
        Error::check_file_size(self.size)?;
        let mut bytes = Vec::with_capacity(self.size as usize);
        self.source.take(crate::limits::FILE_BYTES + 1).read_to_end(&mut bytes)?;
        Error::check_file_size(bytes.len() as u64)?;
        Ok(bytes)
    }
}

impl From<Bytes> for File {
    fn from(bytes: Bytes) -> Self {
        Self { size: bytes.len() as u64, source: Box::new(Cursor::new(bytes)) }
    }
}
