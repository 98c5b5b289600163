//! What the earlier calls of a batch did, or would do.

use std::collections::BTreeMap;

use leashfs_backends::{Affected, Bytes, VPath};

/// One change, at its real path.
#[derive(Debug, Clone)]
pub(super) enum Effect {
    Put { path: VPath, content: Bytes },
    Remove { path: VPath, entries: Vec<Affected> },
}

/// The content of each file written, and `None` for each tree removed.
#[derive(Debug, Clone, Default)]
pub(super) struct Changes(BTreeMap<VPath, Option<Bytes>>);

impl Changes {
    pub fn record(&mut self, effect: Effect) {
        match effect {
            Effect::Put { path, content } => self.0.insert(path, Some(content)),
            Effect::Remove { path, .. } => {
                self.0.retain(|changed, _| !changed.starts_with(&path));
                self.0.insert(path, None)
            }
        };
    }

    /// What the batch has left at `path`. `None` if it has not changed it.
    pub fn file(&self, path: &VPath) -> Option<Option<&[u8]>> {
        let is_removed = || {
            std::iter::successors(path.parent(), VPath::parent)
                .any(|above| matches!(self.0.get(&above), Some(None)))
        };
        self.0.get(path).map(Option::as_deref).or_else(|| is_removed().then_some(None))
    }

    /// The files written at or below `path`.
    pub fn written_within<'a>(&'a self, path: &'a VPath) -> impl Iterator<Item = &'a VPath> {
        let within = self.0.range(path..).take_while(move |(changed, _)| changed.starts_with(path));
        within.filter_map(|(changed, content)| content.as_ref().and(Some(changed)))
    }

    /// Whether the entry at `path` may differ, or exist at all, because of the batch.
    pub fn explains(&self, path: &VPath) -> bool {
        self.file(path).is_some() || self.written_within(path).next().is_some()
    }

    /// The files written, and the directories that hold them.
    pub fn created(&self) -> Vec<VPath> {
        self.written_within(&VPath::root())
            .flat_map(|file| std::iter::successors(Some(file.clone()), VPath::parent))
            .collect()
    }
}
