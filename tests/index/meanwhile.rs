//! A change in the middle of a search.

use std::sync::{Arc, Mutex};

use leashfs::{
    Call, Change, Disk, Error, File, Filesystem, Found, Kind, Metadata, Mount, Result, Sifting,
    VPath, Visitor, Want, async_trait,
};

type Work = Arc<Mutex<Option<Box<dyn FnOnce() + Send>>>>;

/// A disk on which some work is done once a walk has listed its first directory.
pub struct Meanwhile(Disk, Work);

impl Meanwhile {
    pub fn new(disk: &Disk, work: impl FnOnce() + Send + 'static) -> Self {
        Self(disk.clone(), Arc::new(Mutex::new(Some(Box::new(work)))))
    }
}

#[async_trait]
impl Filesystem for Meanwhile {
    async fn stat(&self, call: &Call, path: &VPath) -> Result<Metadata> {
        self.0.stat(call, path).await
    }

    async fn open(&self, call: &Call, path: &VPath) -> Result<File> {
        self.0.open(call, path).await
    }

    async fn walk(&self, call: &Call, path: &VPath, visitor: Arc<dyn Visitor>) -> Result<()> {
        self.0.walk(call, path, Arc::new(Interrupted(visitor, self.1.clone()))).await
    }

    async fn apply(&self, call: &Call, path: &VPath, change: Change) -> Result<()> {
        self.0.apply(call, path, change).await
    }

    fn mounts(&self) -> Vec<Mount> {
        self.0.mounts()
    }
}

struct Interrupted(Arc<dyn Visitor>, Work);

impl Visitor for Interrupted {
    fn sifting(&self) -> Option<Sifting<'_>> {
        self.0.sifting()
    }

    fn want(&self, name: &str, kind: Kind) -> Want {
        self.1.lock().unwrap().take().into_iter().for_each(|work| work());
        self.0.want(name, kind)
    }

    fn take(&self, name: &str, found: Found<'_>) {
        self.0.take(name, found);
    }

    fn miss(&self, name: &str, error: Error) {
        self.0.miss(name, error);
    }
}
