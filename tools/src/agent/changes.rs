//! What the earlier calls of a batch did, or would do.

use std::collections::{BTreeMap, BTreeSet};

use leashfs_backends::{Affected, Bytes, Kind, VPath};

/// One change, at its real path.
#[derive(Debug, Clone)]
pub(super) enum Effect {
    Put { path: VPath, content: Bytes },
    Remove { path: VPath, entries: Vec<Affected> },
}

/// The batch's layer over the tree. What it has made lies on top of what it has removed.
#[derive(Debug, Clone, Default)]
pub(super) struct Changes {
    /// The content of each file written, and `None` for each directory on the way to one.
    made: BTreeMap<VPath, Option<Bytes>>,
    /// The top of each tree removed.
    removed: BTreeSet<VPath>,
}

impl Changes {
    pub fn record(&mut self, effect: Effect) {
        match effect {
            Effect::Put { path, content } => {
                self.made.extend(lineage(&path).skip(1).map(|directory| (directory, None)));
                self.made.insert(path, Some(content));
            }
            Effect::Remove { path, .. } => {
                self.made.retain(|made, _| !made.starts_with(&path));
                self.removed.insert(path);
            }
        }
    }

    /// The file that the batch has left at `path`, or that it has left none. `None` if it has had no say.
    pub fn file(&self, path: &VPath) -> Option<Option<&[u8]>> {
        let written = self.made.get(path).and_then(Option::as_deref);
        (written.is_some() || self.has_removed(path)).then_some(written)
    }

    pub fn has_made(&self, path: &VPath) -> bool {
        self.made.contains_key(path)
    }

    /// Whether what was at `path` before the batch is gone.
    pub fn has_removed(&self, path: &VPath) -> bool {
        lineage(path).any(|above| self.removed.contains(&above))
    }

    /// The entries made at or below `path`.
    pub fn made_within<'a>(&'a self, path: &'a VPath) -> impl Iterator<Item = (VPath, Kind)> {
        let within = self.made.range(path..).take_while(move |(made, _)| made.starts_with(path));
        within.map(|(made, content)| {
            (made.clone(), if content.is_some() { Kind::File } else { Kind::Directory })
        })
    }
}

/// `path`, and then each directory above it.
fn lineage(path: &VPath) -> impl Iterator<Item = VPath> {
    std::iter::successors(Some(path.clone()), VPath::parent)
}
