//! One remembered directory.

use std::{
    ffi::OsStr,
    path::PathBuf,
    sync::{Arc, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard},
};

use super::{
    filters::Summary,
    stamp::{Identity, Medium, Stamp, Stamped},
    watch::Era,
};
use crate::{
    Call, Kind, Result,
    disk::{folder::Folder, walk},
    limits,
};

pub(super) struct Node {
    pub identity: Identity,
    pub medium: Medium,
    pub memory: RwLock<Memory>,
}

#[derive(Default)]
pub(super) struct Memory {
    /// By name.
    pub entries: Vec<Entry>,
    /// Where a walk last found it, from the root.
    pub path: PathBuf,
    /// The directory's own, from before it was listed.
    stamp: Option<Stamp>,
    pub is_watched: bool,
    /// It was found too large to remember, and has no entries here.
    pub is_crowded: bool,
    /// The searches that last found the listing, and the files' summaries, to be true. Zero for none.
    pub listed_by: u64,
    pub checked_by: u64,
    /// Counts changes. What was learnt outside the lock is kept only if there was none meanwhile.
    pub changes: u64,
}

pub(super) struct Entry {
    pub name: Arc<OsStr>,
    pub kind: Kind,
    pub known: Known,
}

#[derive(Default)]
pub(super) enum Known {
    #[default]
    Nothing,
    /// A permitted search has read the file, so it may be summed up.
    Wanted,
    /// The file was tried, and must be read by every search.
    Unfit,
    File(Summary),
    /// Unless it `is_sure`, another directory may have taken the name.
    Directory {
        node: Arc<Node>,
        is_sure: bool,
    },
}

impl Node {
    pub fn new(identity: Identity, medium: Medium) -> Self {
        Self { identity, medium, memory: RwLock::default() }
    }

    pub fn read(&self) -> RwLockReadGuard<'_, Memory> {
        self.memory.read().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn write(&self) -> RwLockWriteGuard<'_, Memory> {
        self.memory.write().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Memory {
    /// Whether events alone vouch for the listing, and for the summaries if `content` matters.
    pub fn is_settled(&self, era: Era, content: bool) -> bool {
        self.is_watched
            && self.listed_by >= era.listings
            && (!content || self.checked_by >= era.files)
    }

    pub fn entry(&mut self, name: &OsStr) -> Option<&mut Entry> {
        let at = self.entries.binary_search_by(|entry| (*entry.name).cmp(name)).ok()?;
        self.entries.get_mut(at)
    }

    /// Something happened to the entry `name`, or with no name to the directory itself.
    pub fn note_change(&mut self, name: Option<&OsStr>, changes_the_listing: bool) {
        self.changes += 1;
        if changes_the_listing || name.is_none() {
            (self.stamp, self.listed_by) = (None, 0);
        }
        match name.map(|name| self.entry(name)) {
            Some(entry) => entry.into_iter().for_each(|entry| entry.known.doubt()),
            // Its files may no longer be readable.
            None => self.checked_by = 0,
        }
    }

    /// Lists the directory again, unless its stamp shows that to be needless. A watch must be in place first.
    pub fn check_listing(
        &mut self,
        call: &Call,
        folder: &Folder,
        medium: Medium,
        era: Era,
    ) -> Result<()> {
        if !self.stamp.is_some_and(|stamp| stamp.holds(folder, "".as_ref())) {
            let stamp = match Stamp::take(folder, medium) {
                // Where an object store is mounted, a directory's times don't follow its entries.
                Stamped::As(stamp) if medium == Medium::Local => Some(stamp),
                _ => None,
            };
            let listing = walk::list(call, folder)?;
            if listing.iter().count() > limits::INDEX_ENTRIES {
                *self = Self { is_crowded: true, ..Self::default() };
                return Ok(());
            }
            let mut entries = Vec::from_iter(listing.iter().map(|(name, kind)| {
                let old = self.entry(name).filter(|old| old.kind == kind);
                let mut known = old.map(|old| std::mem::take(&mut old.known)).unwrap_or_default();
                if kind == Kind::Directory {
                    known.doubt();
                }
                Entry { name: name.into(), kind, known }
            }));
            entries.sort_unstable_by(|a, b| a.name.cmp(&b.name));
            (self.entries, self.stamp) = (entries, stamp);
            self.changes += 1;
        }
        self.listed_by = era.now;
        Ok(())
    }

    /// Drops the summary of each file whose stamp has changed.
    pub fn check_files(&mut self, folder: &Folder, era: Era) {
        for entry in &mut self.entries {
            if matches!(&entry.known, Known::File(summary) if !summary.stamp.holds(folder, &entry.name))
            {
                entry.known.doubt();
            }
        }
        self.checked_by = era.now;
    }
}

impl Known {
    fn doubt(&mut self) {
        match self {
            Self::Directory { is_sure, .. } => *is_sure = false,
            other => *other = Self::Nothing,
        }
    }
}
