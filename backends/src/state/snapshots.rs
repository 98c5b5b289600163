//! Named moments of a [`State`]. Each shares with it all that has not changed since.

use std::{
    collections::{BTreeMap, btree_map::Entry},
    sync::{MutexGuard, PoisonError},
};

use super::{State, Tree};
use crate::{Result, Tag};

impl State {
    /// Remembers the files as they are now, under a new name.
    ///
    /// ```
    /// use leashfs_backends::{Operations, State};
    ///
    /// # futures_lite::future::block_on(async {
    /// let state = State::new();
    /// state.write("/plan.md", "first").await?;
    /// state.snapshot("start")?;
    /// state.write("/plan.md", "second").await?;
    /// state.rewind("start")?;
    /// assert_eq!(state.read_bytes("/plan.md").await?, b"first");
    /// # Ok::<(), leashfs_backends::Error>(()) }).unwrap();
    /// ```
    pub fn snapshot(&self, name: &str) -> Result<()> {
        let tree = self.tree().clone();
        match self.kept().entry(Tag::parse(name)?) {
            Entry::Vacant(free) => _ = free.insert(tree),
            Entry::Occupied(taken) => return Err(taken.key().taken("snapshot")),
        }
        Ok(())
    }

    /// Brings back the files of a snapshot, which stays.
    pub fn rewind(&self, snapshot: &str) -> Result<()> {
        let tree = self.tree_of(snapshot)?;
        *self.tree() = tree;
        Ok(())
    }

    /// An independent state that starts from a snapshot, and knows the same snapshots.
    pub fn branch(&self, snapshot: &str) -> Result<Self> {
        let tree = self.tree_of(snapshot)?;
        Ok(Self::of(tree, self.kept().clone()))
    }

    /// The names of the snapshots, in order.
    pub fn snapshots(&self) -> Vec<Tag> {
        self.kept().keys().cloned().collect()
    }

    /// Forgets a snapshot, and frees what it alone held.
    pub fn delete_snapshot(&self, name: &str) -> Result<()> {
        let (name, mut kept) = (Tag::parse(name)?, self.kept());
        kept.remove(&name).map(drop).ok_or_else(|| name.unknown("snapshot", kept.keys()))
    }

    fn tree_of(&self, snapshot: &str) -> Result<Tree> {
        let (name, kept) = (Tag::parse(snapshot)?, self.kept());
        kept.get(&name).cloned().ok_or_else(|| name.unknown("snapshot", kept.keys()))
    }

    pub(super) fn kept(&self) -> MutexGuard<'_, BTreeMap<Tag, Tree>> {
        self.snapshots.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
