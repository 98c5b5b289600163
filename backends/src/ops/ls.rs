use std::sync::Arc;

use serde::Serialize;

use super::results::{Gatherer, Item, Results};
use crate::{Call, Error, Event, Filesystem, Found, Kind, Metadata, Result, VPath, Visitor, Want};

/// Lists a directory, with dot names and ignored entries.
#[derive(Debug, Clone)]
pub struct Ls {
    /// The directory.
    pub path: VPath,
    /// The most entries to return. By default, all.
    pub max_count: usize,
}

/// An entry of a directory.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Entry {
    /// Its whole path.
    pub path: VPath,
    /// What it is.
    #[serde(flatten)]
    pub metadata: Metadata,
}

impl Ls {
    /// Lists all of `path`.
    pub fn new(path: VPath) -> Self {
        Self { path, max_count: usize::MAX }
    }

    /// The operation as hooks see it.
    pub fn event(&self) -> Event {
        Event::new("ls", &self.path)
    }

    /// Runs the operation.
    pub async fn run(&self, fs: &dyn Filesystem, call: &Call) -> Result<Results<Entry>> {
        self.event().around(fs, self.perform(fs, call)).await
    }

    async fn perform(&self, fs: &dyn Filesystem, call: &Call) -> Result<Results<Entry>> {
        let entries = Arc::new(Gatherer::new(self.max_count));
        let visitor: Arc<dyn Visitor> =
            Arc::new(Lister { dir: self.path.clone(), entries: entries.clone() });
        entries.finish(super::walk(fs, call, &self.path, &visitor).await)
    }
}

impl Item for Entry {
    fn path(&self) -> &VPath {
        &self.path
    }
}

struct Lister {
    dir: VPath,
    entries: Arc<Gatherer<Entry>>,
}

impl Visitor for Lister {
    fn want(&self, _: &str, kind: Kind) -> Want {
        if kind == Kind::File { Want::Details } else { Want::Name }
    }

    fn take(&self, name: &str, found: Found<'_>) {
        if let Found::Entry(metadata) = found {
            self.entries.add(Entry { path: self.dir.child(name), metadata });
        }
    }

    fn miss(&self, name: &str, error: Error) {
        self.entries.add_gap(self.dir.child(name), &error);
    }
}
