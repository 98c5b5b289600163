//! Seeing a change before it lands, to learn what it would do or to stop it.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use leashfs_backends::{
    Affected, Before, Bytes, Call, Change, Check, Error, ErrorKind, Event, File, Filesystem,
    Metadata, Moment, Mount, Put, Result, VPath, Version, Visitor, async_trait,
};
use leashfs_permissions::Guard;

use super::changes::{Changes, Effect};

/// What a change found, and so what an approved one must find again.
#[derive(Debug, Clone)]
pub(super) struct Footing {
    pub path: VPath,
    pub found: Found,
}

#[derive(Debug, Clone)]
pub(super) enum Found {
    /// As the earlier calls of the batch would leave it, which is what the diff starts from.
    File(Option<Version>),
    /// The rules let nobody read it, so nothing of it was shown.
    Unreadable,
    /// As they are before any of the batch has run.
    Entries(Vec<Affected>),
}

pub(super) enum Role {
    /// Nothing lands and no hook runs. The earlier changes of the batch are taken as made.
    Rehearse,
    /// Any change lands that the rules allow.
    Free,
    /// Only the change that was shown lands, on its footing. If none was shown, none does.
    Approved(Option<Footing>),
}

/// Stands in for the guard during one tool call.
#[derive(Clone)]
pub(super) struct StandIn(Arc<Shared>);

struct Shared {
    guard: Guard,
    role: Role,
    seen: Mutex<Seen>,
}

#[derive(Default)]
pub(super) struct Seen {
    /// With the call's own changes, once they have landed.
    pub changes: Changes,
    /// The change that was last about to land.
    pub effect: Option<Effect>,
    pub lost_footing: bool,
}

impl StandIn {
    pub fn new(guard: &Guard, role: Role, changes: Changes) -> Self {
        Self(Arc::new(Shared {
            guard: guard.clone(),
            role,
            seen: Mutex::new(Seen { changes, ..Seen::default() }),
        }))
    }

    pub fn seen(&self) -> MutexGuard<'_, Seen> {
        self.0.seen.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn footing(&self) -> Option<&Footing> {
        if let Role::Approved(footing) = &self.0.role { footing.as_ref() } else { None }
    }

    fn is_rehearsal(&self) -> bool {
        matches!(self.0.role, Role::Rehearse)
    }

    fn put(&self, path: &VPath, put: &Put, before: Before<'_>) -> Result<Bytes> {
        let mut seen = self.seen();
        let holds = self.footing().is_none_or(|footing| match &footing.found {
            _ if footing.path != *path => false,
            Found::File(version) => *version == before.file.map(Version::of),
            found => matches!(found, Found::Unreadable),
        });
        if !holds {
            return Err(seen.lose_footing());
        }
        let own = seen.changes.file(path).filter(|_| self.is_rehearsal());
        let content = put.content(Before { file: own.unwrap_or(before.file), ..before })?;
        self.go_on(&mut seen, Effect::Put { path: path.clone(), content: content.clone() })?;
        Ok(content)
    }

    fn remove(&self, path: &VPath, check: &Check, entries: &[Affected]) -> Result<()> {
        let mut seen = self.seen();
        let is_foreign = |entry: &&Affected| !seen.changes.has_made(&path.join(&entry.path));
        let is_left = |entry: &&Affected| !seen.changes.has_removed(&path.join(&entry.path));
        let holds = self.footing().is_none_or(|footing| match &footing.found {
            Found::Entries(shown) if footing.path == *path => {
                let expected = shown.iter().filter(is_left).filter(is_foreign);
                expected.eq(entries.iter().filter(is_foreign))
            }
            _ => false,
        });
        if !holds {
            return Err(seen.lose_footing());
        }
        check.admit(entries)?;
        self.go_on(&mut seen, Effect::Remove { path: path.clone(), entries: entries.to_vec() })
    }

    /// Notes a change that is about to land, and stops it unless the role lets it.
    fn go_on(&self, seen: &mut Seen, effect: Effect) -> Result<()> {
        seen.effect = Some(effect);
        match self.0.role {
            // It asks for an approval of nothing. Each guard on the way adds what it awaits.
            Role::Rehearse => Err(Error::new(ErrorKind::ApprovalRequired, "only rehearsed")),
            Role::Approved(None) => Err(seen.lose_footing()),
            Role::Approved(Some(_)) | Role::Free => Ok(()),
        }
    }
}

impl Seen {
    fn lose_footing(&mut self) -> Error {
        self.lost_footing = true;
        Error::new(
            ErrorKind::Changed,
            "keeps changing, so no approval of it holds; nothing was changed",
        )
    }
}

#[async_trait]
#[deny(clippy::missing_trait_methods)]
impl Filesystem for StandIn {
    async fn stat(&self, call: &Call, path: &VPath) -> Result<Metadata> {
        self.0.guard.stat(call, path).await
    }

    async fn open(&self, call: &Call, path: &VPath) -> Result<File> {
        let opened = self.0.guard.open(call, path).await;
        let is_permitted =
            opened.as_ref().err().is_none_or(|error| error.kind() == ErrorKind::NotFound);
        match self.seen().changes.file(path).filter(|_| is_permitted && self.is_rehearsal()) {
            Some(Some(own)) => Ok(Bytes::copy_from_slice(own).into()),
            _ => opened,
        }
    }

    async fn walk(&self, call: &Call, path: &VPath, visitor: Arc<dyn Visitor>) -> Result<()> {
        self.0.guard.walk(call, path, visitor).await
    }

    async fn apply(&self, call: &Call, path: &VPath, change: Change) -> Result<()> {
        let (this, at) = (self.clone(), path.clone());
        let removes = matches!(change, Change::Remove(_));
        let watched = match change {
            Change::Put(put) => {
                let reads = put.reads()
                    || self
                        .footing()
                        .is_some_and(|footing| matches!(footing.found, Found::File(_)));
                Change::Put(Put::new(reads, move |before| this.put(&at, &put, before)))
            }
            Change::Remove(check) => {
                Change::Remove(Check::new(move |entries| this.remove(&at, &check, entries)))
            }
        };
        let applied = self.0.guard.apply(call, path, watched).await;
        let mut seen = self.seen();
        match &applied {
            Ok(()) => seen.effect.take().into_iter().for_each(|effect| seen.changes.record(effect)),
            // What an earlier call of the batch would create can't be found yet.
            Err(error)
                if error.kind() == ErrorKind::NotFound
                    && self.is_rehearsal()
                    && removes
                    && seen.changes.has_made(path) =>
            {
                let effect = Effect::Remove { path: path.clone(), entries: Vec::new() };
                return self.go_on(&mut seen, effect);
            }
            Err(_) => {}
        }
        applied
    }

    async fn notify(&self, event: &Event, moment: Moment<'_>) -> Result<()> {
        if self.is_rehearsal() { Ok(()) } else { self.0.guard.notify(event, moment).await }
    }

    fn mounts(&self) -> Vec<Mount> {
        self.0.guard.mounts()
    }
}
