//! Seeing a change before it lands, to learn what it would do or to stop it.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use leashfs_backends::{
    Affected, Before, Bytes, Call, Change, Check, Command, Consent, Create, Error, ErrorKind,
    Event, Executed, File, Filesystem, Metadata, Moment, Mount, Put, Rename, Result, VPath,
    Version, Visitor, async_trait,
};
use leashfs_permissions::Guard;

use super::changes::{Arrival, Changes, Effect};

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
    /// See [`Arrival::version`].
    Arrival(Version),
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
        check.admit(entries)?;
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
        self.go_on(&mut seen, Effect::Remove { path: path.clone(), entries: entries.to_vec() })
    }

    fn arrive(&self, consent: &Consent, mut arrival: Arrival) -> Result<()> {
        let mut seen = self.seen();
        if let Some(own) = seen.changes.file(&arrival.path).filter(|_| self.is_rehearsal()) {
            arrival.occupant = own.map(|bytes| Metadata::file(bytes.len() as u64, None));
        }
        let entries = Vec::from_iter(arrival.entries.iter().map(|(entry, _)| entry.clone()));
        consent.admit(&entries, arrival.occupant)?;
        let holds = self.footing().is_none_or(|footing| {
            footing.path == arrival.path
                && matches!(&footing.found, Found::Arrival(shown) if *shown == arrival.version(&seen.changes))
        });
        if !holds {
            return Err(seen.lose_footing());
        }
        self.go_on(&mut seen, Effect::Arrive(arrival))
    }

    /// The change, with this stand-in in its condition.
    fn watch(&self, path: &VPath, change: Change) -> Change {
        let (this, path) = (self.clone(), path.clone());
        match change {
            Change::Put(put) => {
                let is_shown = |footing: &Footing| matches!(footing.found, Found::File(_));
                let reads = put.reads() || self.footing().is_some_and(is_shown);
                Change::Put(Put::new(reads, move |before| this.put(&path, &put, before)))
            }
            Change::Remove(check) => {
                let reads = check.reads();
                Change::Remove(Check::new(move |it| this.remove(&path, &check, it)).reading(reads))
            }
            Change::Create(create) => Change::Create(Create {
                entries: create.entries.clone(),
                consent: Consent::new(move |_, occupant| {
                    let (path, entries) = (path.clone(), create.entries.to_vec());
                    this.arrive(&create.consent, Arrival { path, source: None, entries, occupant })
                }),
            }),
            Change::Rename(Rename { to, call, consent }) => Change::Rename(Rename {
                to: to.clone(),
                call,
                consent: Consent::new(move |entries, occupant| {
                    let entries = entries.iter().map(|it| (it.clone(), Bytes::new())).collect();
                    let source = Some(path.clone());
                    this.arrive(&consent, Arrival { path: to.clone(), source, entries, occupant })
                }),
            }),
        }
    }

    /// In a rehearsal, what the batch would have made at a path where nothing is yet.
    async fn only_made(&self, call: &Call, path: &VPath) -> Option<Vec<Affected>> {
        let made = self.seen().changes.entries_within(path);
        (self.is_rehearsal() && !made.is_empty()).then_some(())?;
        let found = self.0.guard.stat(call, path).await;
        found.is_err_and(|error| error.kind() == ErrorKind::NotFound).then_some(made)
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
        match self.only_made(call, path).await {
            Some(made) => Ok(made[0].metadata),
            None => self.0.guard.stat(call, path).await,
        }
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
        let applied = match (self.watch(path, change), self.only_made(call, path).await) {
            (Change::Remove(check), Some(made)) => {
                // The rules may refuse it whatever is there.
                match self.0.guard.apply(call, path, Change::Remove(check.clone())).await {
                    Err(error) if error.kind() == ErrorKind::NotFound => check.admit(&made),
                    other => other,
                }
            }
            (Change::Rename(rename), Some(made)) => {
                let occupant = self.0.guard.stat(&rename.call, &rename.to).await.ok();
                rename.consent.admit(&made, occupant)
            }
            (watched, _) => self.0.guard.apply(call, path, watched).await,
        };
        let mut seen = self.seen();
        if let Some(effect) = seen.effect.take_if(|_| applied.is_ok()) {
            seen.changes.record(effect);
        }
        applied
    }

    async fn execute(&self, call: &Call, command: Command) -> Result<Executed> {
        let line = if self.is_rehearsal() { String::new() } else { command.line };
        self.0.guard.execute(call, Command { line, ..command }).await
    }

    async fn notify(&self, event: &Event, moment: Moment<'_>) -> Result<()> {
        if self.is_rehearsal() { Ok(()) } else { self.0.guard.notify(event, moment).await }
    }

    fn mounts(&self) -> Vec<Mount> {
        self.0.guard.mounts()
    }
}
