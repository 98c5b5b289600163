use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use leashfs_backends::{Affected, Bytes, Error, Found, Kind, Result, VPath, Visitor, Want};

type Gathered = Result<(Affected, Bytes)>;

/// Keeps all that a walk shows.
pub(super) struct Gatherer {
    dir: VPath,
    /// Whether it takes the contents of the files, in place of their details.
    reads: bool,
    found: Arc<Mutex<Vec<Gathered>>>,
}

impl Gatherer {
    pub fn new(reads: bool) -> Arc<Self> {
        Arc::new(Self { dir: VPath::root(), reads, found: Arc::default() })
    }

    /// The entries in path order. A gap is an error.
    pub fn finish(&self) -> Result<Vec<(Affected, Bytes)>> {
        let mut found = self.found().drain(..).collect::<Result<Vec<_>>>()?;
        found.sort_unstable_by(|a, b| a.0.path.cmp(&b.0.path));
        Ok(found)
    }

    fn found(&self) -> MutexGuard<'_, Vec<Gathered>> {
        self.found.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Visitor for Gatherer {
    fn begin(&self) -> bool {
        if !self.dir.is_root() {
            let entry = Affected { path: self.dir.clone(), metadata: Kind::Directory.into() };
            self.found().push(Ok((entry, Bytes::new())));
        }
        true
    }

    fn want(&self, name: &str, kind: Kind) -> Want {
        match kind {
            Kind::Directory => {
                let (dir, found) = (self.dir.child(name), self.found.clone());
                Want::Enter(Arc::new(Self { dir, reads: self.reads, found }))
            }
            Kind::File if self.reads => Want::Bytes,
            Kind::File => Want::Details,
            _ => Want::Name,
        }
    }

    fn take(&self, name: &str, found: Found<'_>) {
        let mut bytes = Vec::new();
        let metadata = match found {
            Found::Entry(metadata) => Ok(metadata),
            Found::Bytes(source) => source.read_to_end(&mut bytes).map(|_| Kind::File.into()),
            Found::Mention => return,
        };
        let entry = metadata.map(|metadata| Affected { path: self.dir.child(name), metadata });
        self.found().push(entry.map(|entry| (entry, bytes.into())).map_err(Error::from));
    }

    /// It is not named, because no guard has said that it is in view.
    fn miss(&self, _: &str, error: Error) {
        self.found().push(Err(Error::new(error.kind(), error.reason())));
    }
}
