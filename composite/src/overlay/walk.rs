//! One walk of the filesystem below, with the changed names left out, and then those.

use std::{
    collections::{HashMap, HashSet},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use leashfs_backends::{
    Bytes, Call, Error, ErrorKind, Filesystem, Found, IGNORE_FILE, Kind, Result, Sifting, Summary,
    VPath, Visitor, Wait, Want, limits,
};

use super::{
    Overlay,
    layer::{Content, Layer, Node},
};

struct Walk {
    layer: Layer,
    /// The changed paths that a search can't rule out, and the way to them. `None` if it rules out nothing.
    promising: Option<HashSet<VPath>>,
    /// The changed directories that were entered, each with its visitor if that wants it.
    begun: Mutex<HashMap<VPath, Option<Arc<dyn Visitor>>>>,
}

impl Overlay {
    pub(super) async fn walk_in(
        &self,
        layer: &Layer,
        call: &Call,
        dir: &VPath,
        visitor: Arc<dyn Visitor>,
    ) -> Result<()> {
        match layer.find(dir) {
            Some(Node::Directory { .. }) => {}
            Some(Node::Absent) => return Err(Error::not_found(dir)),
            Some(_) => return Err(Error::not_a_directory(dir)),
            None if dir.is_root() && !layer.0.is_empty() => {}
            None => {
                return self
                    .below
                    .walk(call, dir, visitor)
                    .await
                    .map_err(|it| layer.screen(dir, it));
            }
        }
        let promising = visitor.sifting().filter(|it| it.skips).map(|it| promising(layer, dir, it));
        let walk = Arc::new(Walk { layer: layer.clone(), promising, begun: Mutex::default() });
        let ignore_file = match layer.find(&dir.child(IGNORE_FILE)) {
            Some(Node::File(it))
                if visitor.wants_ignore_file() && it.size <= limits::IGNORE_FILE_BYTES =>
            {
                self.fetch(call, &dir.child(IGNORE_FILE), it).await.ok().map(|(bytes, _)| bytes)
            }
            _ => None,
        };
        let top =
            Arc::new(Unchanged { walk: walk.clone(), dir: dir.clone(), visitor, ignore_file });
        let walked = self.below.walk(call, dir, top.clone()).await;
        let has_begun = walk.begun().contains_key(dir);
        match walked {
            Err(error) if has_begun || !has_no_directory(&error) => return Err(error),
            _ if has_begun => {}
            // The directory may be the overlay's alone.
            _ => _ = top.begin(),
        }
        self.show_changes(&walk, call, dir).await
    }

    /// Shows the changed names of a directory that was begun.
    async fn show_changes(&self, walk: &Walk, call: &Call, dir: &VPath) -> Result<()> {
        let Some(visitor) = walk.begun().get(dir).cloned().flatten() else { return Ok(()) };
        // Only once an index has skipped entries does a search look again for what it would have hinted at.
        let skips = visitor.sifting().is_some_and(|it| it.sieve.has_skipped());
        if skips && !walk.is_promising(dir) {
            return Ok(());
        }
        for (path, entry) in walk.layer.children(dir) {
            call.check()?;
            let (Some(name), Some(metadata)) = (path.name(), entry.now.metadata()) else {
                continue;
            };
            if skips && !walk.is_promising(path) {
                continue;
            }
            if walk.begun().contains_key(path) {
                Box::pin(self.show_changes(walk, call, path)).await?;
                continue;
            }
            let show = |found| {
                visitor.take(name, found);
                Ok(())
            };
            let shown = match (visitor.want(name, metadata.kind), &entry.now) {
                (Want::Mention, _) => show(Found::Mention),
                (Want::Name | Want::Details, _) => show(Found::Entry(metadata)),
                (Want::Bytes, Node::File(content)) if walk.is_promising(path) => {
                    self.show_file(call, path, content, visitor.clone()).await
                }
                (Want::Enter(child), _) => {
                    Box::pin(self.walk_in(&walk.layer, &call.entering(name), path, child)).await
                }
                _ => Ok(()),
            };
            match shown {
                Err(error) if error.kind() == ErrorKind::ApprovalRequired => return Err(error),
                Err(error) if error.kind() != ErrorKind::NotFound => {
                    call.check()?;
                    visitor.miss(name, error);
                }
                _ => {}
            }
        }
        Ok(())
    }

    async fn show_file(
        &self,
        call: &Call,
        path: &VPath,
        content: &Arc<Content>,
        visitor: Arc<dyn Visitor>,
    ) -> Result<()> {
        let (bytes, is_as_recorded) = self.fetch(call, path, content).await?;
        let (path, content, size) = (path.clone(), content.clone(), content.size);
        let sums_up = is_as_recorded && !call.is_last();
        let show = move || {
            visitor.take(path.name().unwrap_or_default(), Found::Bytes(&mut &bytes[..]));
            if sums_up {
                content.summary.get_or_init(|| Summary::of(&bytes));
            }
        };
        Wait::for_reading(size).unblock(show).await;
        Ok(())
    }

    /// The bytes of a changed file, and whether they are still `content`.
    async fn fetch(&self, call: &Call, path: &VPath, content: &Content) -> Result<(Bytes, bool)> {
        match self.ledger.open(content).await {
            Err(error) if error.kind() == ErrorKind::Changed => {
                Ok((self.open(call, path).await?.whole().await?, false))
            }
            opened => Ok((opened?.whole().await?, true)),
        }
    }
}

fn has_no_directory(error: &Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory | ErrorKind::Link)
}

fn promising(layer: &Layer, dir: &VPath, sifting: Sifting<'_>) -> HashSet<VPath> {
    let found = layer.within(dir).filter(|(path, entry)| match (path.name(), &entry.now) {
        // Its directory gets a walk of its own.
        (Some(IGNORE_FILE), _) => true,
        (Some(name), Node::File(it)) => !sifting.sieve.rules_out(name, it.summary.get()),
        _ => false,
    });
    found.flat_map(|(path, _)| path.ancestors()).collect()
}

impl Walk {
    fn is_promising(&self, path: &VPath) -> bool {
        self.promising.as_ref().is_none_or(|promising| promising.contains(path))
    }

    fn begun(&self) -> MutexGuard<'_, HashMap<VPath, Option<Arc<dyn Visitor>>>> {
        self.begun.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn has_own_ignore_file(&self, dir: &VPath) -> bool {
        self.layer.get(&dir.child(IGNORE_FILE)).is_some()
    }
}

/// Shows a changed directory as it is below, less the names that have changed.
struct Unchanged {
    walk: Arc<Walk>,
    dir: VPath,
    visitor: Arc<dyn Visitor>,
    ignore_file: Option<Bytes>,
}

#[deny(clippy::missing_trait_methods)]
impl Visitor for Unchanged {
    fn begin(&self) -> bool {
        let is_wanted = self.visitor.begin();
        if let Some(bytes) = self.ignore_file.as_ref().filter(|_| is_wanted) {
            self.visitor.take_ignore_file(bytes);
        }
        self.walk.begun().insert(self.dir.clone(), is_wanted.then(|| self.visitor.clone()));
        is_wanted
    }

    fn wants_ignore_file(&self) -> bool {
        self.visitor.wants_ignore_file() && !self.walk.has_own_ignore_file(&self.dir)
    }

    fn take_ignore_file(&self, bytes: &[u8]) {
        self.visitor.take_ignore_file(bytes);
    }

    fn sifting(&self) -> Option<Sifting<'_>> {
        // An index that finds nothing here would keep back the ignore file, which the changes need.
        let skips = !self.walk.is_promising(&self.dir);
        self.visitor.sifting().map(|it| Sifting { skips: it.skips && skips, ..it })
    }

    fn want(&self, name: &str, kind: Kind) -> Want {
        // The visitor goes first: its filters turn most entries down for less than a lookup costs.
        let want = self.visitor.want(name, kind);
        if matches!(want, Want::Nothing) {
            return want;
        }
        let (dir, walk) = (self.dir.child(name), &self.walk);
        match (walk.layer.get(&dir), want) {
            (None, want) => want,
            (Some(it), Want::Enter(visitor))
                if it.now.is_directory() && !walk.has_own_ignore_file(&dir) =>
            {
                Want::Enter(Arc::new(Self { walk: walk.clone(), dir, visitor, ignore_file: None }))
            }
            _ => Want::Nothing,
        }
    }

    fn take(&self, name: &str, found: Found<'_>) {
        self.visitor.take(name, found);
    }

    fn miss(&self, name: &str, error: Error) {
        self.visitor.miss(name, error);
    }
}
