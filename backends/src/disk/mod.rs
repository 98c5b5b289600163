//! The backend for a folder on the host.

mod create;
mod folder;
#[cfg_attr(not(target_os = "linux"), path = "index/none.rs")]
mod index;
mod locate;
mod lock;
mod put;
mod remove;
mod rename;
mod tree;
mod walk;

use std::{
    fs, io,
    os::unix::fs::{DirBuilderExt, PermissionsExt},
    path::{Path, PathBuf},
    sync::Arc,
};

use async_trait::async_trait;
use cap_std::{ambient_authority, fs::Dir};
use serde::Deserialize;

use self::{folder::Folder, index::Index};
use crate::{
    Call, Change, Error, ErrorKind, File, Filesystem, Kind, Metadata, Mount, Result, VPath,
    Visitor, Wait, rename_by_copying,
};

/// A folder on the host, shown as `/`. Nothing outside it can be reached, and replies never show
/// where it is. Writes are atomic and synced. On Linux, searches fill an index in memory that makes
/// later ones faster. Clones share the folder and the index.
#[derive(Debug, Clone)]
pub struct Disk {
    root: Arc<Root>,
    /// Changes from this process queue here, without a thread each, before they take the folder's lock.
    turn: Arc<async_lock::Mutex<()>>,
    index: Option<Arc<Index>>,
}

/// How a [`Disk`] keeps its search index true. Replies are the same with each.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Indexing {
    /// By the kernel's change events, and by sizes and times where those are missing or can't be trusted.
    #[default]
    Events,
    /// By sizes and times alone, which each search checks.
    Times,
    /// It has no index.
    Off,
}

/// How far a [`Disk`]'s search index is.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct IndexStatus {
    /// The files that it can rule out.
    pub files: usize,
    /// The files that a search has read, and that it has yet to take in.
    pub waiting: usize,
}

#[derive(Debug)]
struct Root {
    folder: Folder,
    canonical: PathBuf,
    /// The absolute path as the user spelled it, which links may use too.
    spelled: PathBuf,
    /// The permission bits that new entries may have.
    mode_mask: u32,
}

impl Disk {
    /// Opens an existing folder.
    pub fn new(folder: impl AsRef<Path>) -> Result<Self> {
        Self::open_root(folder.as_ref(), false, 0o777)
            .map(|disk| disk.indexing(Indexing::default()))
    }

    /// Like [`new`](Self::new), without the fast paths that only Linux has. Replies are the same.
    pub fn portable(folder: impl AsRef<Path>) -> Result<Self> {
        Self::open_root(folder.as_ref(), true, 0o777)
    }

    /// Creates the folder if need be. It, and all that is written into it, is for this user alone.
    pub fn private(folder: impl AsRef<Path>) -> Result<Self> {
        let folder = folder.as_ref();
        let created = fs::DirBuilder::new().recursive(true).mode(0o700).create(folder);
        created
            .and_then(|()| fs::set_permissions(folder, fs::Permissions::from_mode(0o700)))
            .map_err(|error| unmountable(folder, &error))?;
        Self::open_root(folder, false, 0o700)
    }

    fn open_root(folder: &Path, portable: bool, mode_mask: u32) -> Result<Self> {
        let open = || -> io::Result<Root> {
            let canonical = folder.canonicalize()?;
            let dir = Dir::open_ambient_dir(&canonical, ambient_authority())?;
            Ok(Root {
                folder: Folder::new(dir, portable),
                canonical,
                spelled: std::path::absolute(folder)?,
                mode_mask,
            })
        };
        let root = open().map_err(|error| unmountable(folder, &error))?;
        Ok(Self { root: Arc::new(root), turn: Arc::default(), index: None })
    }

    /// The same folder with a new, empty index, or with none.
    #[must_use]
    pub fn indexing(self, indexing: Indexing) -> Self {
        Self { index: Index::new(self.root.clone(), indexing), ..self }
    }

    /// How far its index is.
    pub fn index_status(&self) -> IndexStatus {
        self.index.as_ref().map(|index| index.status()).unwrap_or_default()
    }

    /// The folder, with links resolved.
    pub(crate) fn host(&self) -> &Path {
        &self.root.canonical
    }

    /// Does `work` off the async threads.
    async fn run<T: Send + 'static>(
        &self,
        wait: Wait,
        call: &Call,
        path: &VPath,
        work: impl FnOnce(&Root, &Call, &VPath) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (root, call, at) = (self.root.clone(), call.clone(), path.clone());
        let done = wait.unblock(move || work(&root, &call, &at)).await;
        done.map_err(|error| error.or_at(path))
    }
}

fn unmountable(folder: &Path, error: &io::Error) -> Error {
    Error::new(
        ErrorKind::InvalidConfig,
        format!("can't mount the folder {}: {error}", folder.display()),
    )
}

#[async_trait]
impl Filesystem for Disk {
    async fn stat(&self, call: &Call, path: &VPath) -> Result<Metadata> {
        self.run(Wait::Brief, call, path, |root, call, path| {
            Ok(root.locate(call, path)?.entry()?.1)
        })
        .await
    }

    async fn open(&self, call: &Call, path: &VPath) -> Result<File> {
        self.run(Wait::Brief, call, path, |root, call, path| {
            let (file, metadata) = root.locate(call, path)?.open_file()?;
            Ok(File { size: metadata.len(), source: Box::new(file) })
        })
        .await
    }

    async fn walk(&self, call: &Call, path: &VPath, visitor: Arc<dyn Visitor>) -> Result<()> {
        // Every search has a deadline.
        let wait = if call.has_deadline() { Wait::Long } else { Wait::Brief };
        let index = self.index.clone().filter(|_| !call.is_last());
        self.run(wait, call, path, move |root, call, path| {
            let folder = root.locate(call, path)?.open(Kind::Directory, Folder::child)?;
            match index {
                _ if !visitor.begin() => Ok(()),
                Some(index) => index.walk(call, path, folder, &*visitor),
                None => walk::walk(call, &folder, &*visitor),
            }
        })
        .await
    }

    async fn apply(&self, call: &Call, path: &VPath, change: Change) -> Result<()> {
        let turn = self.turn.lock_arc().await;
        let unfinished = self.run(Wait::Long, call, path, move |root, call, path| {
            let _turn = turn;
            let (place, _locks) = root.locate_locked(call, path)?;
            match change {
                Change::Put(put) => put::put(&place, &put, root.mode_mask)?,
                Change::Remove(check) => remove::remove(call, &place, &check)?,
                Change::Create(create) => create::create(call, &place, &create, root.mode_mask)?,
                Change::Rename(rename) => {
                    return Ok((!rename::rename(root, call, &place, &rename)?).then_some(rename));
                }
            }
            Ok(None)
        });
        match unfinished.await? {
            Some(rename) => rename_by_copying(self, call, path, self, rename).await,
            None => Ok(()),
        }
    }

    fn mounts(&self) -> Vec<Mount> {
        vec![Mount { host: Some(self.root.canonical.clone()), ..Mount::default() }]
    }
}
