//! Applying the changes below.
//!
//! First come the steps that can be undone: new entries, and files whose base was kept. Then the
//! commit is decided, and the removals follow, with what they make room for. A journal says how
//! far it is, so that whoever finds a killed commit can end it.

use std::{collections::BTreeMap, os::unix::fs::MetadataExt, sync::Arc};

use leashfs_backends::{
    Affected, Call, Change, Check, Consent, Create, Error, ErrorKind, Kind, Metadata, Put, Result,
    Tag, Timestamp, VPath, Version,
};
use serde::{Deserialize, Serialize};

use super::{
    Changed, Chosen, Overlay,
    layer::{Entry, Layer, Node},
    ledger::Turn,
    plan::{Conflict, Plan},
};

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Journal {
    pub branch: Tag,
    /// Tells the host folders below from any others.
    folders: Version,
    chosen: Vec<VPath>,
    /// The paths to put back if the commit fails. `None` once it is decided.
    undo: Option<Vec<VPath>>,
}

impl Chosen<'_> {
    /// Applies the changes below, and says which they were. It refuses, and changes nothing, if
    /// something there is no longer what a change was based on.
    pub async fn commit(&self) -> Result<Vec<Changed>> {
        let mut turn = self.overlay.turn(&Call::new()).await?;
        let mut commit = Commit::new(self.overlay, &mut turn, &self.paths)?;
        let (plan, listed) = (commit.plan().await?, commit.entries.listed());
        if !listed.is_empty() {
            let journal = Journal {
                branch: commit.turn.ledger.branch.clone(),
                folders: self.overlay.folders(),
                chosen: self.paths.clone(),
                undo: Some(plan.first.clone()),
            };
            commit.note(Some(journal.clone())).await?;
            commit.land(Ok(plan), journal).await.map_err(|error| {
                let reason =
                    format!("{}. The next call finishes the commit, or undoes it", error.reason());
                error.because(reason)
            })??;
        }
        turn.sweep().await;
        Ok(listed)
    }
}

impl Overlay {
    /// Finishes a commit that was killed, or undoes it if it can't be finished.
    pub(super) async fn resume(&self, turn: &mut Turn, journal: Journal) -> Result<()> {
        // The records may come from another machine, or with a download.
        if journal.folders != self.folders() {
            turn.head.commit = None;
            turn.save(&Call::new()).await?;
            let reason = "a commit into another folder was cut short; its changes are still in the overlay, so commit there again. This call did nothing, and can be repeated";
            return Err(Error::new(ErrorKind::Io, reason));
        }
        let mut commit = Commit::new(self, turn, &journal.chosen)?;
        let plan = commit.plan().await;
        // This may be an agent's call, which must learn no path from it.
        commit.land(plan, journal).await.map(drop).map_err(|error| {
            let reason =
                format!("a commit was cut short, and can't be undone yet: {}", error.reason());
            Error::new(ErrorKind::Io, reason)
        })
    }

    fn folders(&self) -> Version {
        let folders = self.below.mounts().into_iter().filter_map(|it| it.host?.metadata().ok());
        let marks = folders.map(|folder| {
            let born = folder.created().ok().and_then(|time| Timestamp::try_from(time).ok());
            format!("{} {}\n", folder.ino(), born.unwrap_or_default())
        });
        Version::of(marks.collect::<String>().as_bytes())
    }
}

struct Commit<'a> {
    overlay: &'a Overlay,
    turn: &'a mut Turn,
    call: Call,
    entries: Layer,
}

impl<'a> Commit<'a> {
    fn new(overlay: &'a Overlay, turn: &'a mut Turn, chosen: &[VPath]) -> Result<Self> {
        let entries = turn.layer.to_commit(chosen)?;
        Ok(Self { overlay, turn, call: Call::new(), entries })
    }

    async fn plan(&self) -> Result<Plan> {
        let is_decided = self.turn.head.commit.as_ref().is_some_and(|it| it.undo.is_none());
        Plan::of(self.overlay, &self.entries, is_decided).await?.without_conflicts()
    }

    /// The inner error is why the commit was given up. After the outer one, it is still on record.
    async fn land(&mut self, plan: Result<Plan>, journal: Journal) -> Result<Result<()>> {
        let begun = async { self.begin(plan?).await }.await;
        match (&begun, &journal.undo) {
            (Err(error), Some(undo)) if self.undo(undo).await? => {
                return self.note(None).await.map(|()| Err(error.clone()));
            }
            (Ok(plan), Some(_)) if !plan.removals.is_empty() => {
                self.note(Some(Journal { undo: None, ..journal })).await?
            }
            _ => {}
        }
        let finished = async { self.finish(&begun?).await }.await;
        self.settle(finished.is_ok()).await?;
        Ok(finished.map_err(|error| {
            let reason = format!(
                "{}. The commit stopped there; what it did not apply is still in the overlay",
                error.reason()
            );
            error.because(reason)
        }))
    }

    async fn begin(&self, plan: Plan) -> Result<Plan> {
        for (path, Entry { base, now }) in self.each(&plan.first) {
            self.write(path, base, now).await?;
        }
        // Each removal is asked for and then withdrawn, to learn now if it would be refused.
        for top in &plan.removals {
            match self.remove(top, &plan.doomed, Err(Error::only_asked())).await {
                Err(error) if error.was_only_asked() => {}
                refused => refused?,
            }
        }
        Ok(plan)
    }

    /// What takes an entry's place follows its removal at once, so that a failure leaves one gap at most.
    async fn finish(&self, plan: &Plan) -> Result<()> {
        for (path, Entry { now, .. }) in self.each(&plan.last) {
            if plan.doomed.contains_key(path) {
                self.remove(path, &plan.doomed, Ok(())).await?;
            }
            if *now != Node::Absent {
                self.write(path, &Node::Absent, now).await?;
            }
        }
        Ok(())
    }

    /// Leaves alone what someone has changed since. `false` if rules below keep something from
    /// being undone: a later try would fare no better.
    async fn undo(&self, paths: &[VPath]) -> Result<bool> {
        let mut is_whole = true;
        for (path, Entry { base, now }) in self.each(paths).rev() {
            let found = self.overlay.look(&self.call, path).await?;
            let undone = match (found.metadata().filter(|_| found.is_like(now)), base) {
                (None, _) => Ok(()),
                (_, Node::File(_)) => self.write(path, now, base).await,
                (Some(metadata), _) => {
                    self.remove(path, &Arc::new([(path.clone(), metadata)].into()), Ok(())).await
                }
            };
            match undone.as_ref().map_err(Error::kind) {
                Err(ErrorKind::Changed) => {}
                Err(ErrorKind::Denied | ErrorKind::ApprovalRequired) => is_whole = false,
                _ => undone?,
            }
        }
        Ok(is_whole)
    }

    /// Drops the changes that have landed, and ends the commit.
    async fn settle(&mut self, is_whole: bool) -> Result<()> {
        for (path, Entry { now, .. }) in &self.entries.0 {
            let found =
                if is_whole { now.clone() } else { self.overlay.look(&self.call, path).await? };
            let layer = &mut self.turn.layer.0;
            match found.kind() {
                Some(Kind::Directory) if now.is_directory() => {
                    layer.insert(path.clone(), Entry::ON_THE_WAY)
                }
                _ if found.is_like(now) => layer.remove(path),
                None => layer.insert(path.clone(), Entry { base: found, now: now.clone() }),
                Some(_) => None,
            };
        }
        self.turn.branch().committed = self.turn.next_serial();
        self.note(None).await
    }

    async fn note(&mut self, journal: Option<Journal>) -> Result<()> {
        self.turn.head.commit = journal;
        self.turn.save(&self.call).await
    }

    fn each<'b>(
        &'b self,
        paths: &'b [VPath],
    ) -> impl DoubleEndedIterator<Item = (&'b VPath, &'b Entry)> {
        paths.iter().filter_map(|path| Some((path, self.entries.get(path)?)))
    }

    /// Puts `new` in the place of `old`, which is a file or nothing.
    async fn write(&self, path: &VPath, old: &Node, new: &Node) -> Result<()> {
        let bytes = match new {
            Node::File(content) => self.turn.ledger.open(content).await?.whole().await?,
            _ => Default::default(),
        };
        let changed = Conflict::Changed.at(path);
        let change = if let Node::File(old) = old {
            let version = Some(old.version.clone());
            Change::Put(Put::new(true, move |before| {
                match before.file.map(Version::of) == version {
                    true => Ok(bytes.clone()),
                    false => Err(changed.clone()),
                }
            }))
        } else {
            let entry =
                new.metadata().map(|metadata| (Affected { path: VPath::root(), metadata }, bytes));
            let consent =
                Consent::new(move |_, occupant| occupant.map_or(Ok(()), |_| Err(changed.clone())));
            Change::Create(Create { entries: entry.into_iter().collect(), consent })
        };
        self.overlay.below.apply(&self.call, path, change).await
    }

    /// Gives `verdict` if all at `top` is still as it was found.
    async fn remove(
        &self,
        top: &VPath,
        found: &Arc<BTreeMap<VPath, Metadata>>,
        verdict: Result<()>,
    ) -> Result<()> {
        let (found, at) = (found.clone(), top.clone());
        let stamp = |it: &Metadata| (it.kind, it.size, it.modified);
        let check = Check::new(move |entries| {
            for entry in entries {
                let path = at.join(&entry.path);
                match found.get(&path).map(stamp) {
                    Some(then) if then == stamp(&entry.metadata) => {}
                    Some(_) => return Err(Conflict::Changed.at(&path)),
                    None => return Err(Conflict::New.at(&path)),
                }
            }
            verdict.clone()
        });
        self.overlay.below.apply(&self.call, top, Change::Remove(check)).await
    }
}
