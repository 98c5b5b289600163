//! Recording a change, in place of making it.

use leashfs_backends::{
    Affected, Bytes, Call, Change, Create, Error, ErrorKind, Kind, Metadata, Put, Rename, Result,
    Timestamp, VPath, limits,
};

use super::{
    Overlay,
    gather::Gatherer,
    layer::{Content, Entry, Layer, Node},
    ledger::Turn,
};

/// One change under way.
struct Recorder<'a> {
    overlay: &'a Overlay,
    call: &'a Call,
    turn: Turn,
}

impl Overlay {
    pub(super) async fn record(&self, call: &Call, path: &VPath, change: Change) -> Result<()> {
        let mut recorder = Recorder { overlay: self, call, turn: self.turn(call).await? };
        let before = recorder.turn.layer.clone();
        match change {
            Change::Put(put) => recorder.put(path, &put).await?,
            Change::Create(create) => recorder.create(path, &create).await?,
            Change::Rename(rename) => recorder.rename(path, &rename).await?,
            Change::Remove(check) => {
                let entries = self.subtree(&recorder.turn.layer, call, path).await?;
                check.admit(&entries)?;
                recorder.remove(path, &entries).await?;
            }
        }
        recorder.rebase(&before).await?;
        recorder.turn.save(call).await
    }

    /// The entry at `top` and all below it, if they may leave.
    pub(super) async fn subtree(
        &self,
        layer: &Layer,
        call: &Call,
        top: &VPath,
    ) -> Result<Vec<Affected>> {
        if top.is_root() || self.below.mounts().iter().any(|mount| mount.path.starts_with(top)) {
            return Err(Error::holds_a_mount(top));
        }
        let metadata = self.stat_in(layer, call, top).await?;
        let mut entries = vec![Affected { path: VPath::root(), metadata }];
        if metadata.kind == Kind::Directory {
            let gatherer = Gatherer::new(false);
            self.walk_in(layer, call, top, gatherer.clone()).await?;
            entries.extend(gatherer.finish()?.into_iter().map(|(entry, _)| entry));
        }
        Ok(entries)
    }
}

impl Recorder<'_> {
    async fn put(&mut self, path: &VPath, put: &Put) -> Result<()> {
        let (mut base, mut old) = (Node::Absent, None);
        let occupant = self.make_way(self.call, path).await?;
        if let Some(found) = occupant {
            let file = self.overlay.open_in(&self.turn.layer, self.call, path).await?;
            let is_first = self.turn.layer.get(path).is_none();
            // The base is kept, so that a diff can be shown and a commit undone, whatever happens below.
            let keeps = is_first && file.size <= limits::FILE_BYTES;
            let bytes = if keeps || put.reads() { file.whole().await? } else { Bytes::new() };
            if keeps {
                base = Node::File(self.turn.keep(bytes.clone(), found.modified, found.mode));
            } else if is_first {
                base = self.overlay.describe(self.call, path, found).await?;
            }
            old = Some(bytes);
        }
        let bytes = put.content(old.as_deref())?;
        let now = self.file(bytes, occupant.and_then(|found| found.mode));
        self.turn.layer.set(path, base, now);
        Ok(())
    }

    async fn create(&mut self, path: &VPath, create: &Create) -> Result<()> {
        let occupant = self.make_way(self.call, path).await?;
        create.admit(occupant)?;
        for (Affected { path: inner, metadata }, bytes) in create.entries.iter().cloned() {
            let now = match metadata.kind {
                Kind::Directory => Node::Directory { mode: metadata.mode },
                _ if occupant.is_some() => {
                    return self.put(path, &Put::new(false, move |_| Ok(bytes.clone()))).await;
                }
                _ => self.file(bytes, metadata.mode),
            };
            self.turn.layer.set(&path.join(&inner), Node::Absent, now);
        }
        Ok(())
    }

    async fn remove(&mut self, top: &VPath, entries: &[Affected]) -> Result<()> {
        for entry in entries {
            let path = top.join(&entry.path);
            let base = self.base(&path, Some(entry.metadata)).await?;
            self.turn.layer.set(&path, base, Node::Absent);
        }
        Ok(())
    }

    async fn rename(&mut self, from: &VPath, rename: &Rename) -> Result<()> {
        rename.ensure_outside(from)?;
        let Rename { to, call: there, consent } = rename;
        let occupant = self.make_way(there, to).await?;
        let entries = self.overlay.subtree(&self.turn.layer, self.call, from).await?;
        consent.admit(&entries, occupant)?;
        if entries.iter().any(|entry| matches!(entry.metadata.kind, Kind::Link | Kind::Special)) {
            let reason = "is or holds a link, pipe, socket or device, which an overlay can't move; move the files one by one";
            return Err(Error::new(ErrorKind::SpecialFile, reason));
        }
        Affected::ensure_small(&entries)?;
        let mut replaced = Some(self.base(to, occupant).await?);
        for entry in &entries {
            let now = self.take(&from.join(&entry.path), entry.metadata).await?;
            self.turn.layer.set(
                &to.join(&entry.path),
                replaced.take().unwrap_or(Node::Absent),
                now,
            );
        }
        Ok(())
    }

    /// Compares the entries that have just changed with what is below now.
    async fn rebase(&mut self, before: &Layer) -> Result<()> {
        let (overlay, call) = (self.overlay, self.call);
        for path in self.turn.layer.changed_since(before) {
            let Some(Entry { mut base, now }) = self.turn.layer.get(&path).cloned() else {
                continue;
            };
            // The last change may have arrived by another way: as a patch, or from another branch.
            if let Some(last) = before.get(&path).filter(|last| last.is_a_change())
                && overlay.has_below(call, &path, &last.now).await?
            {
                base = last.now.unstored();
            }
            if let (Node::File(old), Node::File(new)) = (&base, &now)
                && (old.version == new.version || old.stored.is_none())
                && overlay.has_below(call, &path, &base).await?
            {
                // A file that is again what it was must not hide later changes below.
                if old.version == new.version {
                    self.turn.layer.0.remove(&path);
                    continue;
                }
                base = self.keep_base(&path, old).await?.unwrap_or(base);
            }
            self.turn.layer.0.insert(path, Entry { base, now });
        }
        Ok(())
    }

    /// Stores the file below, if a commit could write over it.
    async fn keep_base(&mut self, path: &VPath, base: &Content) -> Result<Option<Node>> {
        if base.size > limits::FILE_BYTES || base.is_read_only() {
            return Ok(None);
        }
        let bytes = self.overlay.below.open(self.call, path).await?.whole().await?;
        let kept = self.turn.keep(bytes, base.modified, base.mode);
        Ok((kept.version == base.version).then_some(Node::File(kept)))
    }

    /// Removes one file or directory, and gives what its new place is to hold.
    async fn take(&mut self, path: &VPath, found: Metadata) -> Result<Node> {
        let below = &self.overlay.below;
        let (base, moved) = match self.turn.layer.get(path).map(|entry| &entry.now) {
            Some(now) if *now != Node::DIRECTORY => (Node::Absent, now.clone()),
            _ if found.kind == Kind::Directory => {
                let mode = below.stat(self.call, path).await.ok().and_then(|it| it.mode);
                (self.base(path, Some(found)).await?, Node::Directory { mode })
            }
            _ => {
                let file = below.open(self.call, path).await.map_err(|it| it.of_listed(path))?;
                let moved =
                    Node::File(self.turn.keep(file.whole().await?, found.modified, found.mode));
                (moved.unstored(), moved)
            }
        };
        self.turn.layer.set(path, base, Node::Absent);
        Ok(moved)
    }

    /// What is at `path`. If nothing is, it makes the parents that are missing.
    async fn make_way(&mut self, call: &Call, path: &VPath) -> Result<Option<Metadata>> {
        let occupant = self.find(call, path).await?;
        let mut missing = Vec::new();
        for dir in path.parents().take_while(|_| occupant.is_none()) {
            match self.find(call, &dir).await?.map(|found| found.kind) {
                Some(Kind::Directory) => break,
                Some(_) => return Err(Error::parent_is_a_file(path)),
                None => missing.push(dir),
            }
        }
        for dir in missing.iter().rev() {
            self.turn.layer.set(dir, Node::Absent, Node::DIRECTORY);
        }
        Ok(occupant)
    }

    async fn find(&self, call: &Call, path: &VPath) -> Result<Option<Metadata>> {
        match self.overlay.stat_in(&self.turn.layer, call, path).await {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            found => found.map(Some),
        }
    }

    /// The base for a first change of `path`. A later one needs none.
    async fn base(&self, path: &VPath, found: Option<Metadata>) -> Result<Node> {
        let Some(found) = found.filter(|_| self.turn.layer.get(path).is_none()) else {
            return Ok(Node::Absent);
        };
        let described = async {
            // A commit must find it by this name, and only a file is opened to be described.
            if found.kind != Kind::File {
                self.overlay.below.stat(self.call, path).await?;
            }
            self.overlay.describe(self.call, path, found).await
        };
        described.await.map_err(|error| error.of_listed(path))
    }

    fn file(&mut self, bytes: Bytes, mode: Option<u32>) -> Node {
        Node::File(self.turn.keep(bytes, Some(Timestamp::now()), mode))
    }
}
