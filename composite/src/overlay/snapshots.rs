//! Snapshots and branches. Each is a list of changes, and shares the contents with the others.

use std::collections::{BTreeMap, BTreeSet};

use leashfs_backends::{Call, Error, ErrorKind, Result, Tag, VPath};
use serde::{Deserialize, Serialize};

use super::{
    Overlay,
    layer::{Entry, Layer},
    ledger::{Ledger, Turn, encode, parse, place},
};

#[derive(Serialize, Deserialize)]
struct Snapshot {
    serial: u64,
    entries: BTreeMap<VPath, Entry>,
}

impl Overlay {
    /// Remembers the changes as they are now, under a new name that all branches know.
    pub async fn snapshot(&self, name: &str) -> Result<()> {
        let name = Tag::parse(name)?;
        let mut turn = self.turn(&Call::new()).await?;
        if self.ledger.read(&place_of(&name)).await?.is_some() {
            return Err(name.taken("snapshot"));
        }
        turn.head.pinned = turn.next_serial();
        let entries = turn.layer.0.clone().into_iter().collect();
        turn.write(place_of(&name), encode(&Snapshot { serial: turn.head.pinned, entries })?);
        turn.save(&Call::new()).await
    }

    /// Replaces this branch's changes with those of a snapshot, which stays. It can't undo a
    /// commit, so it refuses a snapshot from before this branch's last.
    pub async fn rewind(&self, snapshot: &str) -> Result<()> {
        let name = Tag::parse(snapshot)?;
        let mut turn = self.turn(&Call::new()).await?;
        let snapshot = self.ledger.snapshot(&name).await?;
        if snapshot.serial < turn.branch().committed {
            let reason =
                format!("the snapshot `{name}` is from before a commit, which a rewind can't undo");
            return Err(Error::new(ErrorKind::Changed, reason));
        }
        turn.layer = Layer(snapshot.entries.into());
        turn.save(&Call::new()).await
    }

    /// A new, independent overlay on the same filesystem, which starts with a snapshot's changes.
    pub async fn branch(&self, snapshot: &str, name: &str) -> Result<Self> {
        let (snapshot, branch) = (Tag::parse(snapshot)?, self.on_branch(name)?);
        let mut turn = self.turn(&Call::new()).await?;
        let snapshot = self.ledger.snapshot(&snapshot).await?;
        turn.start_branch(branch.ledger.clone())?;
        turn.layer = Layer(snapshot.entries.into());
        turn.save(&Call::new()).await.map(|()| branch)
    }

    /// The overlay of a branch that exists. The first one is `main`.
    pub fn on_branch(&self, name: &str) -> Result<Self> {
        Ok(Self { below: self.below.clone(), ledger: self.ledger.on(Tag::parse(name)?) })
    }

    /// The names of the snapshots, in order.
    pub async fn snapshots(&self) -> Result<Vec<Tag>> {
        self.ledger.snapshots().await
    }

    /// The names of the branches, in order.
    pub async fn branches(&self) -> Result<Vec<Tag>> {
        Ok(self.ledger.head().await?.0.branches.into_keys().collect())
    }

    /// Forgets a snapshot, and frees what it alone held.
    pub async fn delete_snapshot(&self, name: &str) -> Result<()> {
        let name = Tag::parse(name)?;
        let mut turn = self.turn(&Call::new()).await?;
        self.ledger.snapshot(&name).await?;
        turn.remove(place_of(&name));
        turn.save(&Call::new()).await?;
        turn.sweep().await;
        Ok(())
    }

    /// Forgets another branch than this one and `main`, with all its changes.
    pub async fn delete_branch(&self, name: &str) -> Result<()> {
        let name = Tag::parse(name)?;
        if name == self.ledger.branch || name == Tag::main() {
            let reason = format!(
                "the branch `{name}` is the first or the present one, and has to stay; discard its changes"
            );
            return Err(Error::new(ErrorKind::InvalidArgument, reason));
        }
        let mut turn = self.turn(&Call::new()).await?;
        let known = &mut turn.head.branches;
        known.remove(&name).ok_or_else(|| name.unknown("branch", known.keys()))?;
        let folder = place("branches", name.as_str());
        if !self.ledger.files(&folder, false).await?.is_empty() {
            turn.remove(folder);
        }
        turn.save(&Call::new()).await?;
        turn.sweep().await;
        Ok(())
    }
}

fn place_of(snapshot: &Tag) -> VPath {
    place("snapshots", snapshot.as_str())
}

impl Ledger {
    async fn snapshots(&self) -> Result<Vec<Tag>> {
        let files = self.files(&VPath::root().child("snapshots"), false).await?;
        files.iter().map(|(name, _)| Tag::parse(name)).collect()
    }

    async fn snapshot(&self, name: &Tag) -> Result<Snapshot> {
        match self.read(&place_of(name)).await? {
            Some(bytes) => parse(&bytes),
            None => Err(name.unknown("snapshot", &self.snapshots().await?)),
        }
    }
}

impl Turn {
    /// Frees the contents that were kept for a snapshot or a branch, and that none needs any more.
    /// A failure must not hide the success before it, and the next sweep makes up for it.
    pub async fn sweep(mut self) {
        _ = self.remove_idle_contents().await;
    }

    async fn remove_idle_contents(&mut self) -> Result<()> {
        let stored = self.ledger.files(&VPath::root().child("contents"), false).await?;
        let mut idle = BTreeSet::from_iter(stored.iter().filter_map(|(name, _)| name.parse().ok()));
        for name in self.head.branches.keys() {
            let layer = self.ledger.on(name.clone()).layer_at(&self.head).await?;
            layer.0.values().flat_map(Entry::stored).for_each(|it| _ = idle.remove(&it));
        }
        for name in self.ledger.snapshots().await? {
            let snapshot = self.ledger.snapshot(&name).await?;
            snapshot.entries.values().flat_map(Entry::stored).for_each(|it| _ = idle.remove(&it));
        }
        if idle.is_empty() {
            return Ok(());
        }
        idle.into_iter().for_each(|number| self.remove_content(number));
        self.save(&Call::new()).await
    }
}
