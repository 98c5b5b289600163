//! The in-memory backend.

mod snapshots;
mod stored;

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use async_trait::async_trait;
use bytes::Bytes;
use imbl::OrdMap;
use jiff::Timestamp;

use crate::{
    Affected, Call, Change, Check, Create, Error, ErrorKind, File, Filesystem, Hold, Kind, List,
    Metadata, Put, Rename, Result, Tag, Transactional, VPath, Visitor, walk_by_listing,
};

/// What an entry costs against the quota besides its name and content, so that empty files count.
const ENTRY_COST: u64 = 64;

/// Files in memory.
///
/// A clone is independent, and its cost does not grow with the files. To share one state, put it in an
/// `Arc`. It serializes whole, in a versioned format.
///
/// ```
/// use leashfs_backends::{Operations, State};
///
/// # futures_lite::future::block_on(async {
/// let state = State::new();
/// state.write("/plan.md", "first").await?;
/// let checkpoint = state.clone();
/// state.write("/plan.md", "second").await?;
/// assert_eq!(checkpoint.read_bytes("/plan.md").await?, b"first");
/// # Ok::<(), leashfs_backends::Error>(()) }).unwrap();
/// ```
#[derive(Debug)]
pub struct State {
    tree: Mutex<Tree>,
    snapshots: Mutex<BTreeMap<Tag, Tree>>,
    hold: Arc<async_lock::Mutex<()>>,
}

#[derive(Debug, Clone)]
struct Tree {
    root: Node,
    used: u64,
    quota: u64,
}

#[derive(Debug, Clone)]
enum Node {
    File { bytes: Bytes, modified: Timestamp },
    Directory(Entries),
}

type Entries = OrdMap<Arc<str>, Node>;

impl State {
    /// The quota of [`State::new`]: 1 GiB.
    pub const DEFAULT_QUOTA: u64 = 1 << 30;

    /// An empty state with the default quota.
    pub fn new() -> Self {
        Self::with_quota(Self::DEFAULT_QUOTA)
    }

    /// An empty state that holds at most `quota` bytes. An entry costs its content, its name and 64 more.
    pub fn with_quota(quota: u64) -> Self {
        Self::of(Tree::new(quota), BTreeMap::new())
    }

    fn of(tree: Tree, snapshots: BTreeMap<Tag, Tree>) -> Self {
        Self { tree: tree.into(), snapshots: snapshots.into(), hold: Arc::default() }
    }

    fn tree(&self) -> MutexGuard<'_, Tree> {
        // Code from outside runs only before a change begins, so its panic leaves the tree whole.
        self.tree.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Default for State {
    fn default() -> Self {
        Self::new()
    }
}

impl Clone for State {
    fn clone(&self) -> Self {
        let tree = self.tree().clone();
        Self::of(tree, self.kept().clone())
    }
}

#[async_trait]
impl Filesystem for State {
    async fn stat(&self, _: &Call, path: &VPath) -> Result<Metadata> {
        self.tree().get(path).map(Node::metadata)
    }

    async fn open(&self, _: &Call, path: &VPath) -> Result<File> {
        self.tree().file(path).cloned().map(File::from)
    }

    async fn walk(&self, call: &Call, path: &VPath, visitor: Arc<dyn Visitor>) -> Result<()> {
        let snapshot = self.tree().clone();
        walk_by_listing(&snapshot, call, path, visitor).await
    }

    async fn apply(&self, _: &Call, path: &VPath, change: Change) -> Result<()> {
        self.tree().apply(path, &change)
    }
}

#[async_trait]
impl Transactional for State {
    async fn apply_all(&self, _: &Call, changes: Vec<(VPath, Change)>) -> Result<()> {
        self.tree().whole(|tree| changes.iter().try_for_each(|(path, it)| tree.apply(path, it)))
    }

    async fn hold(&self, _: &Call) -> Result<Hold> {
        Ok(Box::new(self.hold.lock_arc().await))
    }
}

#[async_trait]
impl List for Tree {
    async fn list(&self, dir: &VPath) -> Result<Vec<(String, Metadata)>> {
        // A long search must let the other tasks of its thread run.
        futures_lite::future::yield_now().await;
        let entries = self.get(dir)?.entries().ok_or_else(|| Error::not_a_directory(dir))?;
        Ok(entries.iter().map(|(name, node)| (name.to_string(), node.metadata())).collect())
    }

    async fn fetch(&self, file: &VPath) -> Result<Bytes> {
        self.file(file).cloned()
    }
}

impl Tree {
    fn new(quota: u64) -> Self {
        Self { root: Node::Directory(Entries::new()), used: 0, quota }
    }

    fn apply(&mut self, path: &VPath, change: &Change) -> Result<()> {
        match change {
            Change::Put(put) => self.put(path, put),
            Change::Remove(check) => self.remove(path, check).map(drop),
            Change::Create(create) => self.whole(|tree| tree.create(path, create)),
            Change::Rename(rename) => self.whole(|tree| tree.rename(path, rename)),
        }
    }

    fn get(&self, path: &VPath) -> Result<&Node> {
        path.names()
            .try_fold(&self.root, |node, name| node.entries()?.get(name))
            .ok_or_else(|| Error::not_found(path))
    }

    fn file(&self, path: &VPath) -> Result<&Bytes> {
        match self.get(path)? {
            Node::File { bytes, .. } => Ok(bytes),
            Node::Directory(_) => Err(Error::is_a_directory(path)),
        }
    }

    fn put(&mut self, path: &VPath, put: &Put) -> Result<()> {
        self.missing_names(path)?;
        let old = match self.file(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            old => Some(&old?[..]),
        };
        let bytes = put.content(old)?;
        self.insert(path, Node::File { bytes, modified: Timestamp::now() })
    }

    /// Takes several steps on a branch, and keeps it if all succeed.
    fn whole(&mut self, steps: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let mut branch = self.clone();
        steps(&mut branch).map(|()| *self = branch)
    }

    fn create(&mut self, path: &VPath, create: &Create) -> Result<()> {
        create.admit(self.occupant(path)?)?;
        let modified = Timestamp::now();
        create.entries.iter().try_for_each(|(entry, bytes)| {
            let node = match entry.metadata.kind {
                Kind::Directory => Node::Directory(Entries::new()),
                _ => Node::File { bytes: bytes.clone(), modified },
            };
            self.insert(&path.join(&entry.path), node)
        })
    }

    fn rename(&mut self, from: &VPath, rename: &Rename) -> Result<()> {
        rename.ensure_outside(from)?;
        let (consent, occupant) = (rename.consent.clone(), self.occupant(&rename.to)?);
        let node =
            self.remove(from, &Check::new(move |entries| consent.admit(entries, occupant)))?;
        self.insert(&rename.to, node)
    }

    fn occupant(&self, path: &VPath) -> Result<Option<Metadata>> {
        self.missing_names(path).map(|_| self.get(path).ok().map(Node::metadata))
    }

    /// The names at the end of `path` that don't exist yet.
    fn missing_names<'a>(&self, path: &'a VPath) -> Result<Vec<&'a str>> {
        let (mut node, mut names) = (&self.root, path.names());
        while let Some(name) = names.next() {
            match node.entries().ok_or_else(|| Error::parent_is_a_file(path))?.get(name) {
                Some(child) => node = child,
                None => return Ok([name].into_iter().chain(names).collect()),
            }
        }
        Ok(Vec::new())
    }

    /// Puts a node in place of another, or of nothing.
    fn insert(&mut self, path: &VPath, node: Node) -> Result<()> {
        let names: u64 = self.missing_names(path)?.into_iter().map(name_cost).sum();
        let used = self.used + names + node.cost() - self.get(path).map_or(0, Node::cost);
        if used > self.quota {
            let reason = format!(
                "there is no room for it in the quota of {} bytes; delete files first",
                self.quota
            );
            return Err(Error::new(ErrorKind::TooLarge, reason).at(path));
        }
        let (entries, name) = self.slot(path)?;
        entries.insert(name.into(), node);
        self.used = used;
        Ok(())
    }

    fn remove(&mut self, path: &VPath, check: &Check) -> Result<Node> {
        let name = path.name().ok_or_else(|| Error::holds_a_mount(path))?;
        let (node, mut affected) = (self.get(path)?.clone(), Vec::new());
        node.each(VPath::root(), &mut |path, node| {
            affected.push(Affected { path: path.clone(), metadata: node.metadata() });
        });
        check.admit(&affected)?;
        self.slot(path)?.0.remove(name);
        self.used -= name_cost(name) + node.cost();
        Ok(node)
    }

    /// The directory that holds `path`, created if need be, and the name in it.
    fn slot<'a>(&mut self, path: &'a VPath) -> Result<(&mut Entries, &'a str)> {
        let mut parents = path.names();
        let name = parents.next_back().ok_or_else(|| Error::is_a_directory(path))?;
        let entries = parents.fold(self.root.entries_mut(), |entries, parent| {
            entries?
                .entry(parent.into())
                .or_insert_with(|| Node::Directory(Entries::new()))
                .entries_mut()
        });
        Ok((entries.ok_or_else(|| Error::parent_is_a_file(path))?, name))
    }
}

fn name_cost(name: &str) -> u64 {
    ENTRY_COST + name.len() as u64
}

impl Node {
    fn entries(&self) -> Option<&Entries> {
        if let Self::Directory(entries) = self { Some(entries) } else { None }
    }

    fn entries_mut(&mut self) -> Option<&mut Entries> {
        if let Self::Directory(entries) = self { Some(entries) } else { None }
    }

    fn metadata(&self) -> Metadata {
        match self {
            Self::File { bytes, modified } => Metadata::file(bytes.len() as u64, Some(*modified)),
            Self::Directory(_) => Kind::Directory.into(),
        }
    }

    /// What its content, or all below it, counts against the quota.
    fn cost(&self) -> u64 {
        match self {
            Self::File { bytes, .. } => bytes.len() as u64,
            Self::Directory(entries) => {
                entries.iter().map(|(name, node)| name_cost(name) + node.cost()).sum()
            }
        }
    }

    /// Visits this node and all below it, in path order.
    fn each<'a>(&'a self, path: VPath, visit: &mut impl FnMut(&VPath, &'a Self)) {
        visit(&path, self);
        for (name, node) in self.entries().into_iter().flatten() {
            node.each(path.child(name), visit);
        }
    }
}
