//! The index's own thread. It sums up the files that searches have read, and now and then checks
//! all sizes and times, for the writes that the kernel does not report.

use std::{
    ffi::OsStr,
    sync::{
        Arc, PoisonError, RwLockWriteGuard, Weak,
        atomic::Ordering::Relaxed,
        mpsc::{self, Receiver, RecvTimeoutError, SyncSender},
    },
    thread,
    time::{Duration, Instant},
};

use super::{
    Index,
    filters::{Filters, Summary},
    locked,
    node::{Known, Node},
    stamp::{Identity, Stamp, Stamped},
};
use crate::{disk::folder::Folder, sieve::Summarizer};

/// The least time between two sweeps, and how many times longer than a sweep it is otherwise.
const REST: Duration = Duration::from_secs(2);
const REST_PER_SWEEP: u32 = 100;
/// After this long with no search, sweeping stops.
const PATIENCE: Duration = Duration::from_secs(600);

/// Each search sends a word. The thread ends with the index.
pub(super) fn start(index: Weak<Index>) -> SyncSender<()> {
    let (sender, searches) = mpsc::sync_channel(1);
    // Without the thread, nothing is summed up and every file is read.
    _ = thread::Builder::new().name("leashfs-index".into()).spawn(move || work(&index, &searches));
    sender
}

fn work(index: &Weak<Index>, searches: &Receiver<()>) -> Option<()> {
    let (mut searched, mut due) = (Instant::now(), Instant::now() + REST);
    loop {
        match searches.recv_timeout(due.saturating_duration_since(Instant::now())) {
            Ok(()) => searched = Instant::now(),
            Err(RecvTimeoutError::Timeout) if searched.elapsed() > PATIENCE => {
                index.upgrade()?.is_dozing.store(true, Relaxed);
                searched = searches.recv().ok().map(|()| Instant::now())?;
            }
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return None,
        }
        if index.upgrade()?.has_wanted.swap(false, Relaxed) {
            let (mut summarizer, nodes) = (Summarizer::new(), index.upgrade()?.all_nodes());
            for node in nodes {
                index.upgrade()?.fill(&node, &mut summarizer);
            }
        }
        let began = Instant::now();
        if began >= due {
            index.upgrade()?.sweep();
            due = Instant::now() + REST.max(began.elapsed() * REST_PER_SWEEP);
        }
    }
}

impl Index {
    fn fill(&self, node: &Node, summarizer: &mut Summarizer) {
        let memory = node.read();
        let wanted = memory.entries.iter().filter(|entry| matches!(entry.known, Known::Wanted));
        let wanted = Vec::from_iter(wanted.map(|entry| entry.name.clone()));
        drop(memory);
        if wanted.is_empty() {
            return;
        }
        let folder = self.reach(node);
        for name in wanted {
            let known = folder.as_ref().and_then(|it| self.summarize(it, node, &name, summarizer));
            // An event of a change since then is yet to come, or has made the entry unwanted.
            // If a search has wanted it again, only the stamp can tell.
            let mut memory = node.write();
            let is_true = |known: &Known| match (known, &folder) {
                (Known::File(summary), Some(folder)) => summary.stamp.holds(folder, &name),
                _ => true,
            };
            if let Some(entry) = memory.entry(&name).filter(|it| matches!(it.known, Known::Wanted))
            {
                entry.known = known.filter(is_true).unwrap_or_default();
            }
        }
    }

    /// `None` if a later search should ask for it again.
    fn summarize(
        &self,
        folder: &Folder,
        node: &Node,
        name: &OsStr,
        summarizer: &mut Summarizer,
    ) -> Option<Known> {
        let file = folder.file(name).ok()?;
        let stamp = match Stamp::take(&file, node.medium) {
            Stamped::As(stamp) => stamp,
            Stamped::TooFresh => return None,
            Stamped::Never => return Some(Known::Unfit),
        };
        let mut slots = smallvec::SmallVec::new();
        let is_whole = summarizer
            .summarize(&file, |grams| self.filters().add(grams).map(|it| slots.push(it)).is_some());
        let serial = self.filters().serial;
        Some(if is_whole.ok()? {
            Known::File(Summary { stamp, slots, serial })
        } else {
            Known::Unfit
        })
    }

    /// Opens a directory where a permitted walk found it. If it is no longer there, the next walk must find it anew.
    fn reach(&self, node: &Node) -> Option<Folder> {
        let (path, root) = (node.read().path.clone(), self.root.folder.reopen().ok()?);
        let found = path.iter().try_fold(root, |folder, name| folder.child(name)).ok();
        let found = found.filter(|folder| Identity::of(folder).is_ok_and(|it| it == node.identity));
        if found.is_none() {
            node.write().note_change(None, true);
        }
        found
    }

    /// Also frees what nothing refers to any more.
    fn sweep(self: Arc<Self>) {
        let (era, mut slots, mut entries) = (self.catch_up(), Vec::new(), 0);
        for node in self.all_nodes() {
            let is_watched = node.read().is_watched;
            if let Some(folder) = is_watched.then(|| self.reach(&node)).flatten() {
                node.write().check_files(&folder, era);
            }
            let memory = node.read();
            entries += memory.entries.len();
            for entry in &memory.entries {
                if let Known::File(summary) = &entry.known {
                    slots.extend_from_slice(&summary.slots);
                }
            }
        }
        self.entries.store(entries, Relaxed);
        self.filters().retain(&slots);
        locked(&self.watcher).tidy();
    }

    fn filters(&self) -> RwLockWriteGuard<'_, Filters> {
        self.filters.write().unwrap_or_else(PoisonError::into_inner)
    }
}
