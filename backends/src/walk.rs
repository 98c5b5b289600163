//! The one traversal: a backend shows each directory to a visitor, which says what it wants.

use std::{io::Read, sync::Arc};

use async_trait::async_trait;
use bytes::Bytes;

use crate::{Call, Error, ErrorKind, Kind, Metadata, Result, Sifting, VPath, limits};

/// The file that a walk offers to [`Visitor::take_ignore_file`].
pub const IGNORE_FILE: &str = ".gitignore";

pub(crate) const BATCH_FILES: usize = 64;
const BATCH_BYTES: u64 = 4 << 20;

/// Receives one directory of a walk.
///
/// A backend calls [`begin`](Self::begin), offers the ignore file if there is one, and then asks
/// [`want`](Self::want) of each entry, in any order and from any thread. Guards and mounts wrap
/// the visitor, so what they rule out is never opened.
pub trait Visitor: Send + Sync {
    /// The directory exists and is about to be read. `false` lets the walk skip it.
    fn begin(&self) -> bool {
        true
    }

    /// Whether to read this directory's [`IGNORE_FILE`], if it is a regular file.
    fn wants_ignore_file(&self) -> bool {
        false
    }

    /// Receives the ignore file, before any entry.
    fn take_ignore_file(&self, _bytes: &[u8]) {}

    /// What lets a backend with an index pass over files. Other backends need not ask.
    fn sifting(&self) -> Option<Sifting<'_>> {
        None
    }

    /// Says what it wants of an entry. This is only a question, and must leave no trace: a guard
    /// may ask it first and then hide the entry.
    fn want(&self, name: &str, kind: Kind) -> Want;

    /// Receives what it wanted.
    fn take(&self, name: &str, found: Found<'_>);

    /// An entry that it wanted could not be read. One that has vanished is not reported.
    fn miss(&self, name: &str, error: Error);
}

/// What a [`Visitor`] wants of an entry.
pub enum Want {
    /// Nothing.
    Nothing,
    /// Its name, although the call does not select it. This never asks for an approval.
    Mention,
    /// Its name and kind.
    Name,
    /// For a file, its size and time too.
    Details,
    /// For a file, its content.
    Bytes,
    /// For a directory, its entries, shown to this visitor.
    Enter(Arc<dyn Visitor>),
}

/// What a [`Visitor`] gets of an entry.
pub enum Found<'a> {
    /// The answer to [`Want::Mention`].
    Mention,
    /// The answer to [`Want::Name`] and [`Want::Details`].
    Entry(Metadata),
    /// The answer to [`Want::Bytes`].
    Bytes(&'a mut dyn Read),
}

/// A tree that can be listed one directory at a time.
#[async_trait]
pub trait List: Send + Sync {
    /// The entries of a directory. Fails as [`Filesystem::walk`](crate::Filesystem::walk) does.
    async fn list(&self, dir: &VPath) -> Result<Vec<(String, Metadata)>>;

    /// The content of a file.
    async fn fetch(&self, file: &VPath) -> Result<Bytes>;

    /// Hands over the contents of some files of a directory: at most 64, and only the last one
    /// takes them past 4 MiB. A tree that can fetch them in one request does so here.
    async fn fetch_each(&self, dir: &VPath, files: &[(String, Metadata)], take: &Take<'_>) {
        for (name, _) in files {
            match self.fetch(&dir.child(name)).await {
                Ok(bytes) => take(name, Ok(&mut &bytes[..])),
                Err(error) => take(name, Err(error)),
            }
        }
    }
}

/// Receives the name and the content of a file.
pub type Take<'a> = dyn Fn(&str, Result<&mut dyn Read>) + Sync + 'a;

/// [`Filesystem::walk`](crate::Filesystem::walk) for a backend that can only list.
pub async fn walk_by_listing(
    tree: &dyn List,
    call: &Call,
    dir: &VPath,
    visitor: Arc<dyn Visitor>,
) -> Result<()> {
    let entries = tree.list(dir).await?;
    if visitor.begin() { visit(tree, call, dir, entries, &*visitor).await } else { Ok(()) }
}

async fn visit(
    tree: &dyn List,
    call: &Call,
    dir: &VPath,
    entries: Vec<(String, Metadata)>,
    visitor: &dyn Visitor,
) -> Result<()> {
    let is_ignore_file = |(name, metadata): &(String, Metadata)| {
        name == IGNORE_FILE
            && metadata.kind == Kind::File
            && metadata.size <= Some(limits::IGNORE_FILE_BYTES)
    };
    if visitor.wants_ignore_file()
        && entries.iter().any(is_ignore_file)
        && let Ok(bytes) = tree.fetch(&dir.child(IGNORE_FILE)).await
    {
        visitor.take_ignore_file(&bytes);
    }
    let missed = |name: &str, error: Error| {
        if error.kind() != ErrorKind::NotFound {
            visitor.miss(name, error);
        }
    };
    let take = |name: &str, content: Result<&mut dyn Read>| match content {
        Ok(content) => visitor.take(name, Found::Bytes(content)),
        Err(error) => missed(name, error),
    };
    let (mut batch, mut bytes) = (Vec::new(), 0);
    for (name, metadata) in entries {
        call.check()?;
        // In path order, a capped search soon knows what it can skip.
        if batch.len() == BATCH_FILES || bytes > BATCH_BYTES || metadata.kind == Kind::Directory {
            tree.fetch_each(dir, &std::mem::take(&mut batch), &take).await;
            bytes = 0;
        }
        match visitor.want(&name, metadata.kind) {
            Want::Nothing => {}
            Want::Mention => visitor.take(&name, Found::Mention),
            Want::Name | Want::Details => visitor.take(&name, Found::Entry(metadata)),
            Want::Bytes => {
                bytes += metadata.size.unwrap_or_default();
                batch.push((name, metadata));
            }
            Want::Enter(child) if child.begin() => {
                let path = dir.child(&name);
                match tree.list(&path).await {
                    Ok(entries) => Box::pin(visit(tree, call, &path, entries, &*child)).await?,
                    Err(error) => missed(&name, error),
                }
            }
            Want::Enter(_) => {}
        }
    }
    tree.fetch_each(dir, &batch, &take).await;
    Ok(())
}
