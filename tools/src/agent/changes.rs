//! What the earlier calls of a batch did, or would do.

use std::collections::{BTreeMap, BTreeSet};

use leashfs_backends::{Affected, Bytes, Kind, Metadata, VPath, Version};
use serde_json::json;

/// One change, at its real path.
#[derive(Debug, Clone)]
pub(super) enum Effect {
    Put { path: VPath, content: Bytes },
    Remove { path: VPath, entries: Vec<Affected> },
    Arrive(Arrival),
}

/// A tree that is created at a path, or moved there.
#[derive(Debug, Clone)]
pub(super) struct Arrival {
    pub path: VPath,
    pub source: Option<VPath>,
    /// With their content, unless they are moved.
    pub entries: Vec<(Affected, Bytes)>,
    pub occupant: Option<Metadata>,
}

impl Arrival {
    /// Differs once anything but the batch's own `changes` has changed what would arrive, or be replaced.
    pub fn version(&self, changes: &Changes) -> Version {
        let is_foreign = |path: &VPath| !changes.has_made(path) && !changes.has_removed(path);
        let entries = self.entries.iter().filter_map(|(entry, content)| match &self.source {
            Some(source) => is_foreign(&source.join(&entry.path)).then(|| json!(entry)),
            None => Some(json!([entry.path, entry.metadata.kind, Version::of(content)])),
        });
        let occupant = self.occupant.filter(|_| !changes.has_made(&self.path));
        Version::of(json!([self.source, Vec::from_iter(entries), occupant]).to_string().as_bytes())
    }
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
            Effect::Put { path, content } => self.make(&path, Some(content)),
            Effect::Remove { path, .. } => self.remove(path),
            Effect::Arrive(Arrival { path, source: None, entries, .. }) => {
                for (entry, content) in entries {
                    let is_file = entry.metadata.kind == Kind::File;
                    self.make(&path.join(&entry.path), is_file.then_some(content));
                }
            }
            // Only the content that the batch itself wrote is known.
            Effect::Arrive(Arrival { path, source: Some(source), .. }) => {
                self.made.remove(&path);
                for (made, content) in self.made.clone() {
                    if let Some(inside) = made.strip_prefix(&source) {
                        self.make(&path.join(&inside), content);
                    }
                }
                self.remove(source);
            }
        }
    }

    fn make(&mut self, path: &VPath, content: Option<Bytes>) {
        self.made.extend(path.ancestors().skip(1).map(|directory| (directory, None)));
        self.made.insert(path.clone(), content);
    }

    fn remove(&mut self, path: VPath) {
        self.made.retain(|made, _| !made.starts_with(&path));
        self.removed.insert(path);
    }

    /// The entries made at or below `path`, as a change of that tree would find them.
    pub fn entries_within(&self, path: &VPath) -> Vec<Affected> {
        let within = self.made.range(path..).map_while(|(made, content)| {
            let size = content.as_ref().map(|bytes| bytes.len() as u64);
            let metadata = size.map_or(Kind::Directory.into(), |size| Metadata::file(size, None));
            Some(Affected { path: made.strip_prefix(path)?, metadata })
        });
        within.collect()
    }

    /// The whole path and the kind of each of the [`entries_within`](Self::entries_within).
    pub fn made_within(&self, path: &VPath) -> impl Iterator<Item = (VPath, Kind)> {
        self.entries_within(path).into_iter().map(|it| (path.join(&it.path), it.metadata.kind))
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
        path.ancestors().any(|above| self.removed.contains(&above))
    }
}
