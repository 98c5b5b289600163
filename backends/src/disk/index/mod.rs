//! A cache inside the walk: the listings of directories, and a filter of the grams in each file.
//!
//! It only rules out. A search first catches up with the kernel's events, then passes over what
//! can't match, and reads the rest as it would with no index. What it had to read without a filter,
//! a thread of the index reads again afterwards.

mod fill;
mod filters;
mod node;
mod stamp;
mod visit;
mod watch;

use std::{
    collections::HashMap,
    fmt,
    sync::{
        Arc, Mutex, MutexGuard, OnceLock, PoisonError, RwLock, Weak,
        atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
        mpsc,
    },
};

use self::{
    filters::Filters,
    node::{Known, Node},
    stamp::{Identity, Medium},
    watch::{Era, Watcher},
};
use super::{IndexStatus, Indexing, Root, folder::Folder, walk};
use crate::{Call, Result, VPath, Visitor, limits};

/// How many of the directories where searches began are kept, with all below them.
const STARTS: usize = 64;

pub(super) struct Index {
    root: Arc<Root>,
    /// A forked process shares the events, and must not take them.
    process: u32,
    watcher: Mutex<Watcher>,
    nodes: Mutex<HashMap<Identity, Weak<Node>>>,
    starts: Mutex<Vec<Arc<Node>>>,
    entries: AtomicUsize,
    filters: RwLock<Filters>,
    filler: OnceLock<mpsc::SyncSender<()>>,
    has_wanted: AtomicBool,
    /// Nothing has checked sizes and times for long, so the next search must.
    is_dozing: AtomicBool,
}

impl Index {
    pub fn new(root: Arc<Root>, indexing: Indexing) -> Option<Arc<Self>> {
        (indexing != Indexing::Off).then(|| {
            Arc::new(Self {
                root,
                process: std::process::id(),
                watcher: Mutex::new(Watcher::new(indexing == Indexing::Events)),
                nodes: Mutex::default(),
                starts: Mutex::default(),
                entries: AtomicUsize::new(0),
                filters: RwLock::default(),
                filler: OnceLock::new(),
                has_wanted: AtomicBool::new(false),
                is_dozing: AtomicBool::new(false),
            })
        })
    }

    pub fn status(&self) -> IndexStatus {
        let mut status = IndexStatus::default();
        for node in self.all_nodes() {
            for entry in &node.read().entries {
                status.files += usize::from(matches!(entry.known, Known::File(_)));
                status.waiting += usize::from(matches!(entry.known, Known::Wanted));
            }
        }
        status
    }

    /// Walks a directory whose visitor has begun.
    pub fn walk(
        self: &Arc<Self>,
        call: &Call,
        path: &VPath,
        folder: Folder,
        visitor: &dyn Visitor,
    ) -> Result<()> {
        let Some(sifting) = visitor.sifting().filter(|_| self.process == std::process::id()) else {
            return walk::walk(call, &folder, visitor);
        };
        let era = self.catch_up();
        let Some(node) = self.node_of(&folder)? else { return walk::walk(call, &folder, visitor) };
        let mut starts = locked(&self.starts);
        starts.retain(|start| !Arc::ptr_eq(start, &node));
        starts.insert(0, node.clone());
        starts.truncate(STARTS);
        drop(starts);
        let walked =
            visit::Search::new(self, era, sifting.sieve).start(call, path, folder, &node, visitor);
        _ = self.filler.get_or_init(|| fill::start(Arc::downgrade(self))).try_send(());
        walked
    }

    fn catch_up(&self) -> Era {
        locked(&self.watcher).catch_up(self.is_dozing.swap(false, Relaxed))
    }

    /// `None` if the directory is not to be remembered.
    fn node_of(&self, folder: &Folder) -> std::io::Result<Option<Arc<Node>>> {
        let identity = Identity::of(folder)?;
        if let Some(node) = locked(&self.nodes).get(&identity).and_then(Weak::upgrade) {
            return Ok(Some(node));
        }
        let has_room = self.entries.load(Relaxed) < limits::INDEX_ENTRIES;
        let Some(medium) = stamp::medium_of(folder)?.filter(|_| has_room) else { return Ok(None) };
        let mut nodes = locked(&self.nodes);
        let known = nodes.entry(identity).or_default();
        let node = known.upgrade().unwrap_or_else(|| Arc::new(Node::new(identity, medium)));
        *known = Arc::downgrade(&node);
        Ok(Some(node))
    }

    fn all_nodes(&self) -> Vec<Arc<Node>> {
        let mut nodes = locked(&self.nodes);
        nodes.retain(|_, node| node.strong_count() > 0);
        nodes.values().filter_map(Weak::upgrade).collect()
    }
}

/// Whether the folder is known to be on a filesystem of this kernel's own.
pub(super) fn is_local(folder: &Folder) -> bool {
    matches!(stamp::medium_of(folder), Ok(Some(Medium::Local)))
}

/// No code from outside runs under the index's locks.
fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl fmt::Debug for Index {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Index").finish_non_exhaustive()
    }
}
