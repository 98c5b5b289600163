//! Walking remembered directories. One is opened only if something in it must be read or checked.

use std::{
    ffi::OsStr,
    io,
    path::PathBuf,
    sync::{Arc, OnceLock, PoisonError, atomic::Ordering::Relaxed},
};

use rustix::io::Errno;

use super::{
    Index,
    filters::Sifted,
    locked,
    node::{Entry, Known, Node},
    stamp::{Identity, Medium},
    watch::Era,
};
use crate::{
    Call, IGNORE_FILE, Kind, Result, Sieve, VPath, Visitor,
    disk::{
        folder::Folder,
        walk::{self, Directory},
    },
    limits,
};

pub(super) struct Search<'a> {
    index: &'a Index,
    era: Era,
    sieve: &'a Sieve,
    /// `None` if no file is read.
    sifted: Option<Sifted>,
}

/// The way to a directory, and its handle once that is needed.
struct Way<'a> {
    parent: Option<&'a Way<'a>>,
    name: &'a OsStr,
    folder: OnceLock<Result<Folder, Errno>>,
    /// Whether the handle is on the remembered directory. Another may take its name during a search.
    is_true: OnceLock<bool>,
}

struct Visit<'a> {
    search: &'a Search<'a>,
    way: &'a Way<'a>,
    node: &'a Node,
    /// The node's count of changes when the entries were taken from it.
    changes: u64,
    has_ignore_file: bool,
    entries: Vec<(Arc<OsStr>, Kind, Clue)>,
}

#[derive(Clone)]
enum Clue {
    Unknown,
    /// A file that the index already has, or can't have.
    Seen,
    RuledOut,
    Directory(Arc<Node>),
}

impl<'a> Search<'a> {
    pub fn new(index: &'a Index, era: Era, sieve: &'a Sieve) -> Self {
        let filters = || index.filters.read().unwrap_or_else(PoisonError::into_inner);
        sieve.note_skipping();
        Self {
            index,
            era,
            sieve,
            sifted: sieve.content.as_ref().map(|query| filters().sift(query)),
        }
    }

    pub fn start(
        &self,
        call: &Call,
        path: &VPath,
        folder: Folder,
        node: &Arc<Node>,
        visitor: &dyn Visitor,
    ) -> Result<()> {
        let way = Way::opened(None, path.as_str()[1..].as_ref(), folder);
        self.refresh(call, &way, node)?;
        self.walk(call, &way, node, visitor)
    }

    /// Walks a directory that this search has found settled, or has refreshed.
    fn walk(&self, call: &Call, way: &Way<'_>, node: &Node, visitor: &dyn Visitor) -> Result<()> {
        call.check()?;
        let (skips, memory) = (visitor.sifting().is_some_and(|it| it.skips), node.read());
        if memory.is_crowded {
            drop(memory);
            return walk::walk(call, &way.folder()?.reopen()?, visitor);
        }
        let needed = memory.entries.iter().filter(|entry| !skips || !self.is_barren(entry, 0));
        let entries =
            Vec::from_iter(needed.map(|entry| (entry.name.clone(), entry.kind, self.clue(entry))));
        let ignore_file =
            memory.entries.binary_search_by(|entry| (*entry.name).cmp(IGNORE_FILE.as_ref()));
        // Where the walk starts, the file also speaks for the other mounts in that directory.
        let has_ignore_file = (!entries.is_empty() || way.parent.is_none())
            && ignore_file.is_ok_and(|at| memory.entries[at].kind == Kind::File);
        let visit =
            Visit { search: self, way, node, changes: memory.changes, has_ignore_file, entries };
        drop(memory);
        walk::visit(call, &visit, visitor)
    }

    fn is_settled(&self, node: &Node) -> bool {
        node.read().is_settled(self.era, self.sifted.is_some())
    }

    /// The way must be one that was [opened](Way::opened).
    fn refresh(&self, call: &Call, way: &Way<'_>, node: &Arc<Node>) -> Result<()> {
        if self.is_settled(node) || node.read().is_crowded {
            return Ok(());
        }
        let folder = way.folder()?;
        // After a loss of events, even the end of a watch may have been missed.
        let needs_a_watch =
            node.medium == Medium::Local && !node.read().is_settled(self.era, false);
        let watched = needs_a_watch.then(|| locked(&self.index.watcher).watch(folder, node));
        let mut memory = node.write();
        if !memory.is_watched {
            (memory.listed_by, memory.checked_by) = (0, 0);
        }
        (memory.path, memory.is_watched) = (way.path(), watched.unwrap_or(memory.is_watched));
        if !memory.is_settled(self.era, false) {
            let before = memory.entries.len();
            memory.check_listing(call, folder, node.medium, self.era)?;
            self.index.entries.fetch_add(memory.entries.len().saturating_sub(before), Relaxed);
        }
        if self.sifted.is_some() && !memory.is_settled(self.era, true) {
            memory.check_files(folder, self.era);
        }
        Ok(())
    }

    /// Whether nothing at or below the entry can be found.
    fn is_barren(&self, entry: &Entry, depth: usize) -> bool {
        match &entry.known {
            // A node that is being changed is not waited for, because that could be for this very lock.
            Known::Directory { node, is_sure: true } if depth < limits::PATH_DEPTH => {
                node.memory.try_read().is_ok_and(|memory| {
                    memory.is_settled(self.era, self.sifted.is_some())
                        && memory.entries.iter().all(|entry| self.is_barren(entry, depth + 1))
                })
            }
            _ => {
                self.rules_out(entry)
                    || (entry.kind == Kind::File && !self.sieve.passes_name(&entry.name))
            }
        }
    }

    fn rules_out(&self, entry: &Entry) -> bool {
        matches!((&entry.known, &self.sifted), (Known::File(summary), Some(it)) if it.rules_out(summary))
    }

    fn clue(&self, entry: &Entry) -> Clue {
        match &entry.known {
            Known::Directory { node, is_sure: true } => Clue::Directory(node.clone()),
            Known::Directory { .. } | Known::Nothing => Clue::Unknown,
            _ if self.rules_out(entry) => Clue::RuledOut,
            Known::File(_) | Known::Wanted | Known::Unfit => Clue::Seen,
        }
    }
}

impl<'a> Way<'a> {
    /// With the handle by which the directory's node was found.
    fn opened(parent: Option<&'a Self>, name: &'a OsStr, folder: Folder) -> Self {
        Self { parent, name, folder: Ok(folder).into(), is_true: true.into() }
    }

    fn leads_to(&self, node: &Node) -> bool {
        let check = || self.folder().and_then(Identity::of).is_ok_and(|it| it == node.identity);
        *self.is_true.get_or_init(check)
    }

    fn folder(&self) -> io::Result<&Folder> {
        let open = || self.parent.ok_or(Errno::NOENT)?.folder()?.child(self.name);
        let opened = self
            .folder
            .get_or_init(|| open().map_err(|it| Errno::from_io_error(&it).unwrap_or(Errno::IO)));
        opened.as_ref().map_err(|&errno| errno.into())
    }

    fn path(&self) -> PathBuf {
        self.parent.map(Way::path).unwrap_or_default().join(self.name)
    }
}

impl Visit<'_> {
    fn learn(&self, name: &OsStr, known: Known) {
        let mut memory = self.node.write();
        if memory.changes == self.changes
            && let Some(entry) = memory.entry(name)
        {
            entry.known = known;
        }
    }
}

impl Directory for Visit<'_> {
    type Clue = Clue;

    fn folder(&self) -> io::Result<&Folder> {
        self.way.folder()
    }

    fn has_ignore_file(&self) -> bool {
        self.has_ignore_file
    }

    fn entries(&self) -> impl Iterator<Item = (&OsStr, Kind, Clue)> {
        self.entries.iter().map(|(name, kind, clue)| (&**name, *kind, clue.clone()))
    }

    fn must_read(&self, name: &OsStr, clue: &Clue) -> bool {
        if matches!(clue, Clue::Unknown) {
            self.learn(name, Known::Wanted);
            self.search.index.has_wanted.store(true, Relaxed);
        }
        !matches!(clue, Clue::RuledOut)
    }

    fn enter(
        &self,
        call: &Call,
        name: &OsStr,
        clue: &Clue,
        visitor: &dyn Visitor,
    ) -> io::Result<Result<()>> {
        let (search, parent) = (self.search, Some(self.way));
        if let Clue::Directory(node) = clue
            && search.is_settled(node)
        {
            let way = Way { parent, name, folder: OnceLock::new(), is_true: OnceLock::new() };
            return Ok(search.walk(call, &way, node, visitor));
        }
        let folder = self.way.folder()?.child(name)?;
        let Some(node) = search.index.node_of(&folder)? else {
            return Ok(walk::walk(call, &folder, visitor));
        };
        if self.way.leads_to(self.node) {
            let is_sure = !node.identity.is_mounted;
            self.learn(name, Known::Directory { node: node.clone(), is_sure });
        }
        let way = Way::opened(parent, name, folder);
        Ok(search.refresh(call, &way, &node).and_then(|()| search.walk(call, &way, &node, visitor)))
    }
}
