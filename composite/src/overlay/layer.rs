//! The changes of one branch, as a value that is cheap to copy.

use std::sync::{Arc, OnceLock};

use imbl::{OrdMap, ordmap::DiffItem};
use leashfs_backends::{Error, Kind, Metadata, Summary, Timestamp, VPath, Version};
use serde::{Deserialize, Serialize};

/// Each changed path, and each directory on the way to one. All that was in a removed directory is there too.
#[derive(Clone, Default)]
pub(super) struct Layer(pub OrdMap<VPath, Entry>);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Entry {
    /// What was below when the change was made.
    pub base: Node,
    pub now: Node,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Node {
    Absent,
    Directory {
        mode: Option<u32>,
    },
    File(Arc<Content>),
    /// Only ever a base: an overlay can't make one.
    Link {
        target: String,
    },
    Special,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Content {
    pub version: Version,
    pub size: u64,
    pub modified: Option<Timestamp>,
    pub mode: Option<u32>,
    /// Its number in the ledger. A base has one only if it was written over.
    pub stored: Option<u64>,
    #[serde(skip)]
    pub summary: OnceLock<Summary>,
}

impl Content {
    pub fn is_executable(&self) -> bool {
        self.mode.is_some_and(|mode| mode & 0o100 != 0)
    }

    pub fn is_read_only(&self) -> bool {
        self.mode.is_some_and(|mode| mode & 0o200 == 0)
    }
}

impl PartialEq for Content {
    fn eq(&self, other: &Self) -> bool {
        self.stored == other.stored && self.version == other.version && self.mode == other.mode
    }
}

impl Node {
    pub const DIRECTORY: Self = Self::Directory { mode: None };

    pub fn metadata(&self) -> Option<Metadata> {
        Some(match self {
            Self::Absent => return None,
            Self::Directory { mode } => Metadata { mode: *mode, ..Kind::Directory.into() },
            Self::File(it) => Metadata { mode: it.mode, ..Metadata::file(it.size, it.modified) },
            Self::Link { .. } => Kind::Link.into(),
            Self::Special => Kind::Special.into(),
        })
    }

    pub fn kind(&self) -> Option<Kind> {
        self.metadata().map(|metadata| metadata.kind)
    }

    pub fn is_directory(&self) -> bool {
        matches!(self, Self::Directory { .. })
    }

    /// Its description alone.
    pub fn unstored(&self) -> Self {
        let Self::File(it) = self else { return self.clone() };
        let (version, summary) = (it.version.clone(), OnceLock::new());
        Self::File(Content { version, stored: None, summary, ..**it }.into())
    }

    /// Whether the two hold the same, whatever their times and modes.
    pub fn is_like(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::File(ours), Self::File(theirs)) => ours.version == theirs.version,
            _ => self == other || (self.is_directory() && other.is_directory()),
        }
    }
}

impl Entry {
    /// A directory that is there only because something in it has changed.
    pub const ON_THE_WAY: Self = Self { base: Node::DIRECTORY, now: Node::DIRECTORY };

    /// A file that is like its base is one too: it is kept only to hide a later version below.
    pub fn is_a_change(&self) -> bool {
        !self.base.is_like(&self.now) || matches!(self.now, Node::File(_))
    }

    /// The numbers of the contents that it needs.
    pub fn stored(&self) -> impl Iterator<Item = u64> {
        [&self.base, &self.now].into_iter().filter_map(|node| match node {
            Node::File(content) => content.stored,
            _ => None,
        })
    }
}

impl Layer {
    pub fn get(&self, path: &VPath) -> Option<&Entry> {
        self.0.get(path)
    }

    /// What is at `path`, unless that is for the filesystem below to say.
    pub fn find(&self, path: &VPath) -> Option<&Node> {
        if let Some(entry) = self.get(path) {
            return Some(&entry.now);
        }
        let nearest = path.parents().find_map(|parent| self.get(&parent))?;
        (!nearest.now.is_directory()).then_some(&Node::Absent)
    }

    /// A link below leads nowhere once a directory has taken its place.
    pub fn screen(&self, path: &VPath, error: Error) -> Error {
        match error.link().and_then(|link| self.get(&link.at)) {
            Some(_) => Error::not_found(path),
            None => error,
        }
    }

    /// The entry at `top` and all below it, in path order.
    pub fn within(&self, top: &VPath) -> impl Iterator<Item = (&VPath, &Entry)> {
        self.0.range(top.clone()..).take_while(move |(path, _)| path.starts_with(top))
    }

    /// The entries right in `dir`.
    pub fn children(&self, dir: &VPath) -> impl Iterator<Item = (&VPath, &Entry)> {
        // No name has a NUL, so this is the first path past `name` and all that it holds.
        let after = |name: &str| {
            let next = self.0.range(dir.child(&format!("{name}\u{1}"))..).next();
            next.filter(|(path, _)| path.starts_with(dir))
        };
        std::iter::successors(after(""), move |(path, _)| after(path.name()?))
    }

    /// Records what is at `path` now, and its base if this is its first change.
    pub fn set(&mut self, path: &VPath, base: Node, now: Node) {
        for parent in path.parents().filter(|parent| !parent.is_root()) {
            self.0.entry(parent).or_insert(Entry::ON_THE_WAY);
        }
        self.0.entry(path.clone()).or_insert(Entry { base, now: Node::Absent }).now = now;
    }

    /// The paths whose entries differ from those of `old`, in path order.
    pub fn changed_since(&self, old: &Self) -> Vec<VPath> {
        let paths = old.0.diff(&self.0).map(|item| match item {
            DiffItem::Add(path, _) | DiffItem::Remove(path, _) => path.clone(),
            DiffItem::Update { new: (path, _), .. } => path.clone(),
        });
        paths.collect()
    }

    /// Drops the entries that say nothing, among those changed since `old` and their parents.
    pub fn prune(&mut self, old: &Self) {
        for changed in self.changed_since(old).into_iter().rev() {
            for path in changed.ancestors() {
                match self.get(&path) {
                    Some(entry) if entry.is_a_change() || self.within(&path).nth(1).is_some() => {
                        break;
                    }
                    _ => self.0.remove(&path),
                };
            }
        }
    }
}
