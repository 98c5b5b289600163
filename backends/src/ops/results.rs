//! Gathering what a parallel walk finds into the first N in path order.

use std::sync::{
    Mutex, MutexGuard, PoisonError,
    atomic::{AtomicBool, Ordering::Relaxed},
};

use rayon::slice::ParallelSliceMut;
use serde::Serialize;

use crate::{Error, ErrorKind, Result, VPath, pool::pool};

/// From this many results on, sorting them is worth more than one thread.
const MANY: usize = 10_000;

/// What ls, glob or grep found, and every way in which that falls short of all.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Results<T> {
    /// What was found, in path order.
    pub items: Vec<T>,
    /// There is more after the cap.
    pub truncated: bool,
    /// The deadline passed, so any part may be missing.
    pub timed_out: bool,
    /// Nothing was found, but a `.gitignore` kept entries from being searched.
    pub skipped_ignored: bool,
    /// The places that could not be read, in path order.
    pub gaps: Vec<Gap>,
}

/// A place that a listing or search could not read.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Gap {
    /// The file, directory or mount.
    pub path: VPath,
    /// Why not.
    pub reason: String,
}

impl<T> Results<T> {
    /// Whether `items` is all that the call asked for.
    pub fn is_complete(&self) -> bool {
        !self.truncated && !self.timed_out && self.gaps.is_empty()
    }
}

/// One of the things gathered.
pub(super) trait Item: Send {
    fn path(&self) -> &VPath;

    /// How much it counts against the cap.
    fn weight(&self) -> usize {
        1
    }

    /// Cuts it down to `weight`, which is more than none and less than it has.
    fn shorten(&mut self, _weight: usize) {}
}

pub(super) struct Gatherer<T> {
    cap: usize,
    has_cutoff: AtomicBool,
    pub skipped_ignored: AtomicBool,
    pile: Mutex<Pile<T>>,
}

struct Pile<T> {
    items: Vec<T>,
    weight: usize,
    /// The first path that does not fit. Nothing after it matters.
    cutoff: Option<VPath>,
    gaps: Vec<Gap>,
}

impl<T: Item> Gatherer<T> {
    pub fn new(cap: usize) -> Self {
        Self {
            cap,
            has_cutoff: false.into(),
            skipped_ignored: false.into(),
            pile: Mutex::default(),
        }
    }

    fn pile(&self) -> MutexGuard<'_, Pile<T>> {
        self.pile.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether a path, and so all below it, lies past the cap.
    pub fn is_past(&self, path: impl FnOnce() -> VPath) -> bool {
        self.has_cutoff.load(Relaxed) && Some(path()) > self.pile().cutoff
    }

    pub fn is_empty(&self) -> bool {
        let pile = self.pile();
        pile.items.is_empty() && pile.cutoff.is_none()
    }

    pub fn add(&self, item: T) {
        let mut pile = self.pile();
        pile.weight += item.weight();
        pile.items.push(item);
        // Slack keeps the sorting to a constant share of the work.
        let slack = if pile.cutoff.is_some() { self.cap / 4 } else { 0 };
        if pile.weight > self.cap.saturating_add(slack) {
            pile.sort();
            pile.cut(self.cap);
            self.has_cutoff.store(true, Relaxed);
        }
    }

    pub fn add_gap(&self, path: VPath, error: &Error) {
        self.pile().gaps.push(Gap { path, reason: error.reason().into() });
    }

    /// The results of a walk that ended with `walked`.
    pub fn finish(&self, walked: Result<()>) -> Result<Results<T>> {
        let timed_out = match walked {
            Err(error) if error.kind() != ErrorKind::TimedOut => return Err(error),
            walked => walked.is_err(),
        };
        let mut pile = std::mem::take(&mut *self.pile());
        if pile.items.len() >= MANY {
            pool()?.install(|| pile.items.par_sort_by(|a, b| a.path().cmp(b.path())));
        } else {
            pile.sort();
        }
        pile.cut(self.cap);
        let Pile { items, cutoff, mut gaps, .. } = pile;
        gaps.retain(|gap| cutoff.as_ref().is_none_or(|cutoff| gap.path <= *cutoff));
        gaps.sort_by(|a, b| a.path.cmp(&b.path));
        let truncated = cutoff.is_some();
        let skipped_ignored = items.is_empty() && !truncated && self.skipped_ignored.load(Relaxed);
        Ok(Results { items, truncated, timed_out, skipped_ignored, gaps })
    }
}

impl<T> Default for Pile<T> {
    fn default() -> Self {
        Self { items: Vec::new(), weight: 0, cutoff: None, gaps: Vec::new() }
    }
}

impl<T: Item> Pile<T> {
    fn sort(&mut self) {
        self.items.sort_by(|a, b| a.path().cmp(b.path()));
    }

    /// Cuts the sorted items down to `cap`.
    fn cut(&mut self, cap: usize) {
        let mut room = cap;
        for (index, item) in self.items.iter_mut().enumerate() {
            if item.weight() > room {
                if self.cutoff.as_ref().is_none_or(|cutoff| item.path() < cutoff) {
                    self.cutoff = Some(item.path().clone());
                }
                if room > 0 {
                    item.shorten(room);
                }
                self.items.truncate(index + usize::from(room > 0));
                self.weight = cap;
                return;
            }
            room -= item.weight();
        }
    }
}
