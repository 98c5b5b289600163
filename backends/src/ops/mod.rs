//! The operations, written once for every [`Filesystem`].
//!
//! [`Operations`] has each with its defaults. For options, cancellation or an approval, fill in
//! the operation's struct and run it with a [`Call`]:
//!
//! ```
//! use leashfs_backends::{Call, Operations, State, VPath, ops::Grep};
//!
//! # futures_lite::future::block_on(async {
//! let fs = State::new();
//! fs.write("/main.rs", "fn main() {}\n").await?;
//! let grep = Grep { regex: true, ..Grep::new(r"fn \w+", VPath::root()) };
//! assert_eq!(grep.run(&fs, &Call::new()).await?.items[0].path.as_str(), "/main.rs");
//! # Ok::<(), leashfs_backends::Error>(()) }).unwrap();
//! ```

mod arrive;
mod copy;
mod delete;
mod edit;
mod execute;
mod glob;
mod grep;
mod ignore;
mod lines;
mod look_alike;
mod ls;
mod mkdir;
mod read;
mod rename;
mod results;
mod search;
pub(crate) mod text;
mod write;

use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
pub use copy::{Copied, Copy};
pub use delete::{Delete, Deleted};
pub use edit::{EditFile, Edited, MultiEdit, Replacement};
pub use execute::Execute;
pub use glob::Glob;
pub use grep::{FileMatches, Grep, GrepMode, Line};
pub use lines::Lines;
pub use ls::{Entry, Ls};
pub use mkdir::{Made, MakeDirectory};
pub use read::{Content, Excerpt, Position, ReadBytes, ReadFile};
pub use rename::{Move, Moved};
pub use results::{Gap, Results};
pub use text::Encoding;
pub use write::{Expect, WriteFile, Written};

use crate::{Call, Change, File, Filesystem, Result, VPath, Visitor};

/// The operations with their default options. Every [`Filesystem`] has them.
#[async_trait]
pub trait Operations: Filesystem + Sized {
    /// Lists a directory.
    async fn ls(&self, path: &str) -> Result<Results<Entry>> {
        Ls::new(path.parse()?).run(self, &Call::new()).await
    }

    /// Reads the first lines of a file as text.
    async fn read(&self, path: &str) -> Result<Content> {
        ReadFile::new(path.parse()?).run(self, &Call::new()).await
    }

    /// Reads a whole file as bytes.
    async fn read_bytes(&self, path: &str) -> Result<Vec<u8>> {
        ReadBytes::new(path.parse()?).run(self, &Call::new()).await
    }

    /// Finds the files below `path` that match a glob.
    async fn glob(&self, pattern: &str, path: &str) -> Result<Results<VPath>> {
        Glob::new(pattern, path.parse()?).run(self, &Call::new()).await
    }

    /// Finds the files at or below `path` that hold a literal text.
    async fn grep(&self, text: &str, path: &str) -> Result<Results<FileMatches>> {
        Grep::new(text, path.parse()?).run(self, &Call::new()).await
    }

    /// Creates or replaces a file, with the parents that it lacks.
    async fn write(&self, path: &str, content: impl AsRef<[u8]> + Send) -> Result<Written> {
        WriteFile::new(path.parse()?, Bytes::copy_from_slice(content.as_ref()))
            .run(self, &Call::new())
            .await
    }

    /// Replaces the one occurrence of `old` in a file.
    async fn edit(&self, path: &str, old: &str, new: &str) -> Result<Edited> {
        EditFile::new(path.parse()?, old, new).run(self, &Call::new()).await
    }

    /// Deletes a file, a link, or a directory with all that it holds.
    async fn delete(&self, path: &str) -> Result<Deleted> {
        Delete::new(path.parse()?).run(self, &Call::new()).await
    }

    /// Creates a directory, with the parents that it lacks.
    async fn mkdir(&self, path: &str) -> Result<Made> {
        MakeDirectory::new(path.parse()?).run(self, &Call::new()).await
    }

    /// Copies a file or a directory to a path where nothing is.
    async fn copy(&self, source: &str, destination: &str) -> Result<Copied> {
        Copy::new(source.parse()?, destination.parse()?).run(self, &Call::new()).await
    }

    /// Moves a file, a link or a directory to a path where nothing is.
    async fn rename(&self, source: &str, destination: &str) -> Result<Moved> {
        Move::new(source.parse()?, destination.parse()?).run(self, &Call::new()).await
    }
}

impl<T: Filesystem> Operations for T {}

async fn open(fs: &dyn Filesystem, call: &Call, path: &VPath) -> Result<File> {
    let opened = call.follow(path, |call, path| async move { fs.open(&call, &path).await }).await;
    look_alike::explain(fs, call, path, opened).await
}

async fn walk(
    fs: &dyn Filesystem,
    call: &Call,
    path: &VPath,
    visitor: &Arc<dyn Visitor>,
) -> Result<()> {
    let walked = call
        .follow(path, |call, path| async move { fs.walk(&call, &path, visitor.clone()).await })
        .await;
    look_alike::explain(fs, call, path, walked).await
}

async fn apply(fs: &dyn Filesystem, call: &Call, path: &VPath, change: &Change) -> Result<()> {
    let applied = call
        .follow(path, |call, path| async move { fs.apply(&call, &path, change.clone()).await })
        .await;
    look_alike::explain(fs, call, path, applied).await
}
