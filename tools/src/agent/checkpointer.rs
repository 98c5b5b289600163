//! Where paused batches wait: one small file for each thread.

use std::{path::Path, sync::Arc};

use leashfs_backends::{
    Call, Disk, Error, ErrorKind, Filesystem, Operations, Result, State, Store, Timestamp, VPath,
    Version,
    ops::{Expect, WriteFile},
    printable,
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Plan;

/// Keeps paused batches until they are resumed. Clones share them.
#[derive(Clone)]
pub struct Checkpointer {
    pub(super) fs: Arc<dyn Filesystem>,
}

/// The last batch that paused on a thread.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Checkpoint {
    /// The batch.
    pub plan: Plan,
    /// The thread's id.
    pub thread: String,
    /// How far it is.
    pub status: Status,
    /// When it got there.
    pub since: Timestamp,
}

/// How far a stored batch is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// It waits for a person.
    Pending,
    /// A resume is running it, or was killed. [`Plan::outcomes`] says what is known.
    Resuming,
    /// It has run. Only [`Plan::outcomes`] is kept.
    Finished,
}

/// The right to write a thread's checkpoint. It lapses as soon as anyone else writes it.
pub(super) struct Claim<'a> {
    checkpointer: &'a Checkpointer,
    thread: &'a str,
    expect: Expect,
}

impl Checkpointer {
    /// Keeps them as long as the process lives.
    pub fn in_memory() -> Self {
        Self::on(State::new())
    }

    /// Keeps them in a host folder, which it creates, where only this user can read them.
    pub fn in_folder(folder: impl AsRef<Path>) -> Result<Self> {
        Disk::private(folder).map(Self::on)
    }

    /// Keeps them in a store's namespace, apart from its files, so that any worker can resume them.
    pub fn in_store(store: &Store) -> Self {
        Self::on(store.apart("checkpoints"))
    }

    /// Keeps them on a backend of their own. Don't mount it for an agent.
    pub fn on(fs: impl Filesystem + 'static) -> Self {
        Self { fs: Arc::new(fs) }
    }

    /// The checkpoint of one thread.
    pub async fn get(&self, thread: &str) -> Result<Option<Checkpoint>> {
        Ok(self.claim(thread).await?.0)
    }

    /// The checkpoints that are not finished, oldest first, and then an error for each that can't be read.
    pub async fn pending(&self) -> Result<Vec<Result<Checkpoint>>> {
        let listed = self.fs.ls("/").await?;
        let gaps = listed.gaps.iter().map(|gap| &gap.path);
        let files = listed.items.iter().map(|entry| &entry.path).chain(gaps);
        let (mut found, mut failures) = (Vec::new(), Vec::new());
        for file in files.filter(|file| file.as_str().ends_with(".json")) {
            match self.load(file).await {
                Ok(Some((it, _))) if it.status != Status::Finished => found.push(it),
                Ok(_) => {}
                Err(error) => failures.push(Err(error)),
            }
        }
        found.sort_by_key(|checkpoint| checkpoint.since);
        Ok(found.into_iter().map(Ok).chain(failures).collect())
    }

    /// Drops a thread's checkpoint. A pending batch never runs, and a running one starts no further call.
    pub async fn forget(&self, thread: &str) -> Result<()> {
        self.fs.delete(file_of(thread).as_str()).await.map(drop).map_err(|error| {
            match error.kind() {
                ErrorKind::NotFound => refusal(thread, None),
                _ => error,
            }
        })
    }

    /// The plan that waits for a person on a thread.
    pub(super) async fn waiting(&self, thread: &str) -> Result<Option<Plan>> {
        Ok(self.get(thread).await?.filter(|it| it.status == Status::Pending).map(|it| it.plan))
    }

    pub(super) async fn claim<'a>(
        &'a self,
        thread: &'a str,
    ) -> Result<(Option<Checkpoint>, Claim<'a>)> {
        let (checkpoint, version) = self.load(&file_of(thread)).await?.unzip();
        Ok((
            checkpoint,
            Claim {
                checkpointer: self,
                thread,
                expect: version.map_or(Expect::Absent, Expect::Unchanged),
            },
        ))
    }

    async fn load(&self, file: &VPath) -> Result<Option<(Checkpoint, Version)>> {
        // Not through `read_bytes`, which would list every thread for a look-alike of a missing one.
        let bytes = match self.fs.open(&Call::new(), file).await {
            Ok(opened) => opened.whole().await,
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            Err(error) => Err(error),
        };
        let bytes = bytes.map_err(|error| error.at(file))?;
        let stored = serde_json::from_slice(&bytes).map_err(|it| unreadable(file, &bytes, &it))?;
        Ok(Some((stored, Version::of(&bytes))))
    }
}

/// It names the thread if that much can be read, since only a thread can be forgotten.
fn unreadable(file: &VPath, bytes: &[u8], cause: &serde_json::Error) -> Error {
    let json: Value = serde_json::from_slice(bytes).unwrap_or_default();
    let owner = json["thread"].as_str().map(|it| format!(" of the thread `{}`", printable(it)));
    let owner = owner.unwrap_or_default();
    Error::new(ErrorKind::Io, format!("the stored request {file}{owner} can't be read: {cause}"))
}

impl Claim<'_> {
    /// Stores how far a resume has come.
    pub async fn note(&mut self, plan: &Plan) -> Result<()> {
        self.store(plan, Status::Resuming).await
    }

    pub async fn store(&mut self, plan: &Plan, status: Status) -> Result<()> {
        let checkpoint = Checkpoint {
            plan: plan.clone(),
            thread: self.thread.into(),
            status,
            since: Timestamp::now(),
        };
        let json = serde_json::to_vec(&checkpoint).map_err(std::io::Error::from)?;
        // JSON readers stop at some depth. What they could not read back must not be stored.
        serde_json::from_slice::<Checkpoint>(&json).map_err(|error| {
            Error::new(ErrorKind::TooLarge, format!("the request can't be stored: {error}"))
        })?;
        let version = Version::of(&json);
        let write =
            WriteFile { expect: self.expect.clone(), ..WriteFile::new(file_of(self.thread), json) };
        match write.run(&self.checkpointer.fs, &Call::new()).await {
            Ok(_) => self.expect = Expect::Unchanged(version),
            Err(error) if matches!(error.kind(), ErrorKind::Changed | ErrorKind::AlreadyExists) => {
                return Err(refusal(
                    self.thread,
                    self.checkpointer.get(self.thread).await?.as_ref(),
                ));
            }
            Err(error) => {
                return Err(Error::new(
                    error.kind(),
                    format!("the request can't be stored: {}", error.reason()),
                ));
            }
        }
        Ok(())
    }
}

/// A thread's id can be any text, so its hash names the file.
fn file_of(thread: &str) -> VPath {
    VPath::root().child(&format!("{}.json", Version::of(thread.as_bytes())))
}

/// Why a thread can't take the pause or the resume that was asked for.
pub(super) fn refusal(thread: &str, found: Option<&Checkpoint>) -> Error {
    let cause = match found.map(|found| (found.status, &found.plan)) {
        None => "has nothing pending".into(),
        Some((Status::Pending, _)) => {
            "has another request pending; resume that one first, or use another thread".into()
        }
        Some((Status::Finished, plan)) => format!("was resumed already ({})", plan.summary()),
        Some((Status::Resuming, plan)) => format!(
            "is being resumed, or its resume was killed ({}); nothing runs twice, so check what happened and then forget the thread",
            plan.summary()
        ),
    };
    Error::new(ErrorKind::WrongThread, format!("the thread `{}` {cause}", printable(thread)))
}
