use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

use serde::Serialize;

use crate::{Call, Change, Check, Event, Filesystem, Result, VPath};

/// Deletes a file, a link, or a directory with all that it holds. If one entry can't go, none does.
#[derive(Debug, Clone)]
pub struct Delete {
    /// The entry.
    pub path: VPath,
}

/// What a [`Delete`] did.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Deleted {
    /// The entry.
    pub path: VPath,
    /// How many entries went, itself included.
    pub entries: usize,
}

impl Delete {
    /// Deletes `path`.
    pub fn new(path: VPath) -> Self {
        Self { path }
    }

    /// The operation as hooks see it.
    pub fn event(&self) -> Event {
        Event::new("delete", &self.path)
    }

    /// Runs the operation.
    pub async fn run(&self, fs: &dyn Filesystem, call: &Call) -> Result<Deleted> {
        self.event().around(fs, self.perform(fs, call)).await
    }

    async fn perform(&self, fs: &dyn Filesystem, call: &Call) -> Result<Deleted> {
        let entries = Arc::new(AtomicUsize::new(0));
        let counted = entries.clone();
        let check = Check::new(move |affected| {
            counted.store(affected.len(), Relaxed);
            Ok(())
        });
        super::apply(fs, call, &self.path, &Change::Remove(check)).await?;
        Ok(Deleted { path: self.path.clone(), entries: entries.load(Relaxed) })
    }
}
