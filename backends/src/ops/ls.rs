use std::sync::{Arc, OnceLock};

use serde::Serialize;

use super::{
    ignore::Ignores,
    results::{Gatherer, Item, Results},
};
use crate::{
    Call, Error, ErrorKind, Event, Filesystem, Found, Kind, Metadata, Result, VPath, Visitor, Want,
    limits,
};

/// Lists a directory, with dot names and ignored entries.
#[derive(Debug, Clone)]
pub struct Ls {
    /// The directory.
    pub path: VPath,
    /// How many levels to list: 1 by default. Links, `.git` and ignored directories are not entered.
    pub depth: usize,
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
    /// It lies within the depth, and was not entered because it is `.git` or ignored.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub skipped: bool,
}

impl Ls {
    /// Lists all of `path`.
    pub fn new(path: VPath) -> Self {
        Self { path, depth: 1, max_count: usize::MAX }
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
        if !(1..=limits::PATH_DEPTH).contains(&self.depth) {
            let reason = format!("depth must be from 1 to {}", limits::PATH_DEPTH);
            return Err(Error::new(ErrorKind::InvalidArgument, reason));
        }
        let (call, inherited) = match self.depth {
            1 => (call.clone(), Ignores::default()),
            _ => (
                call.clone().within(limits::SEARCH_TIME),
                Ignores::above(fs, call, &self.path).await,
            ),
        };
        let (call, entries) = (&call, Arc::new(Gatherer::new(self.max_count)));
        let visitor: Arc<dyn Visitor> = Arc::new(Lister {
            dir: self.path.clone(),
            is_top: true,
            depth: self.depth,
            inherited,
            own: OnceLock::new(),
            entries: entries.clone(),
        });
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
    is_top: bool,
    depth: usize,
    inherited: Ignores,
    own: OnceLock<Ignores>,
    entries: Arc<Gatherer<Entry>>,
}

impl Lister {
    fn add(&self, path: VPath, metadata: Metadata, skipped: bool) {
        self.entries.add(Entry { path, metadata: Metadata { mode: None, ..metadata }, skipped });
    }
}

impl Visitor for Lister {
    fn begin(&self) -> bool {
        if !self.is_top {
            self.add(self.dir.clone(), Kind::Directory.into(), false);
        }
        !self.entries.is_past(|| self.dir.clone())
    }

    fn wants_ignore_file(&self) -> bool {
        self.depth > 1
    }

    fn take_ignore_file(&self, bytes: &[u8]) {
        self.own.get_or_init(|| self.inherited.with(&self.dir, bytes));
    }

    fn want(&self, name: &str, kind: Kind) -> Want {
        if kind != Kind::Directory || self.depth == 1 {
            return if kind == Kind::File { Want::Details } else { Want::Name };
        }
        let (dir, ignores) = (self.dir.child(name), self.own.get().unwrap_or(&self.inherited));
        if name == ".git" || ignores.covers(&dir, true) {
            return Want::Mention;
        }
        Want::Enter(Arc::new(Self {
            dir,
            is_top: false,
            depth: self.depth - 1,
            inherited: ignores.clone(),
            own: OnceLock::new(),
            entries: self.entries.clone(),
        }))
    }

    fn take(&self, name: &str, found: Found<'_>) {
        match found {
            Found::Entry(metadata) => self.add(self.dir.child(name), metadata, false),
            _ => self.add(self.dir.child(name), Kind::Directory.into(), true),
        }
    }

    fn miss(&self, name: &str, error: Error) {
        self.entries.add_gap(self.dir.child(name), &error);
    }
}
