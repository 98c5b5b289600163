//! What a commit has to do, from comparing the changes with what is below now.

use std::{collections::BTreeMap, sync::Arc};

use leashfs_backends::{Call, Error, ErrorKind, Metadata, Result, VPath};

use super::{
    Chosen, Overlay,
    layer::{Entry, Layer, Node},
};

/// Each list is in path order.
#[derive(Default)]
pub(super) struct Plan {
    /// The writes that can be undone.
    pub first: Vec<VPath>,
    /// The entries to remove, each with all that it holds.
    pub removals: Vec<VPath>,
    /// The removals, and the writes that need the room.
    pub last: Vec<VPath>,
    /// What was found below, where it is to be removed.
    pub doomed: Arc<BTreeMap<VPath, Metadata>>,
    /// What is below, and is neither a change's base nor its result.
    conflicts: BTreeMap<VPath, Conflict>,
}

#[derive(Clone, Copy)]
pub(super) enum Conflict {
    Changed,
    /// It is in a directory that is to be removed.
    New,
}

impl Chosen<'_> {
    /// The paths for which a [commit](Self::commit) would refuse now, in order.
    pub async fn conflicts(&self) -> Result<Vec<VPath>> {
        let entries = self.overlay.layer(&Call::new()).await?.to_commit(&self.paths)?;
        Ok(Plan::of(self.overlay, &entries, false).await?.conflicts.into_keys().collect())
    }
}

impl Layer {
    /// The entries at and below `paths`, and the directories that they need.
    pub(super) fn to_commit(&self, paths: &[VPath]) -> Result<Self> {
        let mut entries = self.chosen(paths)?;
        for parent in paths.iter().flat_map(VPath::parents) {
            if let Some(entry) = self.get(&parent).filter(|it| it.now.is_directory()) {
                entries.0.insert(parent, entry.clone());
            }
        }
        Ok(entries)
    }
}

impl Plan {
    /// It `is_decided` if a killed commit has begun the removals.
    pub async fn of(overlay: &Overlay, entries: &Layer, is_decided: bool) -> Result<Self> {
        let (mut plan, mut doomed, call) = (Self::default(), BTreeMap::new(), Call::new());
        for (path, entry) in &entries.0 {
            let found = overlay.look(&call, path).await?;
            let is_blocked = plan.removals.last().is_some_and(|top| path.starts_with(top));
            match found.metadata() {
                _ if found.is_like(&entry.now) => {}
                // A directory that has gone comes back only for what is new in it.
                None if entry.base.is_directory() && entry.now.is_directory() => {
                    let is_new = |it: &Entry| it.is_a_change() && it.now != Node::Absent;
                    let is_needed = entries.within(path).any(|(_, inside)| is_new(inside));
                    plan.first.extend(is_needed.then(|| path.clone()));
                }
                // Only a commit that was killed can have made room like this.
                None if is_decided && !can_replace(entry) => plan.last.push(path.clone()),
                _ if !found.is_like(&entry.base) => {
                    plan.conflicts.insert(path.clone(), Conflict::Changed);
                }
                None if is_blocked => plan.last.push(path.clone()),
                Some(metadata) if !can_replace(entry) => {
                    doomed.insert(path.clone(), metadata);
                    plan.removals.extend((!is_blocked).then(|| path.clone()));
                    plan.last.extend((!is_blocked).then(|| path.clone()));
                }
                _ => plan.first.push(path.clone()),
            }
        }
        for top in &plan.removals {
            let inside = overlay.subtree(&Layer::default(), &call, top).await?;
            let inside = inside.iter().map(|entry| top.join(&entry.path));
            let new = inside.filter(|path| entries.get(path).is_none());
            plan.conflicts.extend(new.map(|path| (path, Conflict::New)));
        }
        Ok(Self { doomed: doomed.into(), ..plan })
    }

    /// The error names one path, because a mount can put its prefix on only one.
    pub fn without_conflicts(self) -> Result<Self> {
        let Some((path, conflict)) = self.conflicts.first_key_value() else { return Ok(self) };
        let error = conflict.at(path);
        Err(match self.conflicts.len() {
            1 => error,
            all => error.clone().because(format!("{}. {all} paths conflict", error.reason())),
        })
    }
}

impl Conflict {
    pub fn at(self, path: &VPath) -> Error {
        let reason = match self {
            Self::Changed => {
                "has changed below since the overlay's change was based on it; discard that change, or commit other paths"
            }
            Self::New => {
                "is new below, in a directory that the overlay deletes; move it away, discard the directory's change, or commit other paths"
            }
        };
        Error::new(ErrorKind::Changed, reason).at(path)
    }
}

/// Whether the file below can be written over, and so keep its owner and mode, and be put back.
fn can_replace(entry: &Entry) -> bool {
    let (Node::File(base), Node::File(now)) = (&entry.base, &entry.now) else { return false };
    // A file that was written anew has no mode of its own, and any plain one will do.
    let is_plain = !base.is_executable() && !base.is_read_only();
    base.stored.is_some() && (base.mode == now.mode || (now.mode.is_none() && is_plain))
}
