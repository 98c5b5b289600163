//! What each thread last saw of the files that it read, so that a write can't undo what it never saw.

use std::sync::{Arc, mpsc};

use leashfs_backends::{
    Call, Change, Command, Error, ErrorKind, Event, Executed, File, Filesystem, Metadata, Moment,
    Mount, Operations, Put, Result, State, VPath, Version, Visitor, async_trait, ops::WriteFile,
};
use serde::{Deserialize, Serialize};

/// A larger file is known by its size and time, so that reading its first lines stays cheap.
const HASHED_BYTES: u64 = 1 << 20;
/// Room for about 300,000 files. When it is full, all are forgotten.
const QUOTA: u64 = 64 << 20;
const FOLDER: &str = "/reads";

#[derive(Clone)]
pub(crate) struct Memory {
    pub store: Arc<dyn Filesystem>,
    pub agent: Option<String>,
    pub thread: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Sighting {
    Content(Version),
    Stamp(Version),
}

/// What a tool has to do with the memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Part {
    /// What it opens, the model has seen.
    Shows,
    /// It replaces a whole file, so it must have seen the present one.
    Replaces,
    /// Its own changes only keep the memory up to date.
    Other,
}

/// A filesystem as one tool call of a thread uses it.
pub(crate) struct Remembering<'a> {
    pub fs: &'a dyn Filesystem,
    pub memory: &'a Memory,
    pub part: Part,
}

impl Memory {
    pub fn new() -> Self {
        Self { store: Arc::new(State::with_quota(QUOTA)), agent: None, thread: None }
    }

    fn record_of(&self, path: &VPath) -> Result<VPath> {
        let key = serde_json::json!([self.agent, self.thread, path]).to_string();
        Ok(VPath::parse(FOLDER)?.child(&Version::of(key.as_bytes()).to_string()))
    }

    async fn recall(&self, path: &VPath) -> Result<Option<Sighting>> {
        match self.store.open(&Call::new(), &self.record_of(path)?).await {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            opened => Ok(serde_json::from_slice(&opened?.into_bytes()?).unwrap_or_default()),
        }
    }

    /// A failure here fails no call. At worst, an older sighting stays and a write is refused.
    async fn note(&self, path: &VPath, sighting: Option<Sighting>) {
        let Ok(record) = self.record_of(path) else { return };
        if self.recall(path).await.is_ok_and(|known| known == sighting) {
            return;
        }
        let write = WriteFile::new(record, serde_json::json!(sighting).to_string());
        let written = write.run(&self.store, &Call::new()).await;
        if written.is_err_and(|error| error.kind() == ErrorKind::TooLarge) {
            _ = self.store.delete(FOLDER).await;
            _ = write.run(&self.store, &Call::new()).await;
        }
    }
}

impl Sighting {
    fn of_content(bytes: &[u8]) -> Option<Self> {
        (bytes.len() as u64 <= HASHED_BYTES).then(|| Self::Content(Version::of(bytes)))
    }
}

impl Remembering<'_> {
    async fn stamp(&self, call: &Call, path: &VPath) -> Option<Sighting> {
        // The thread was let read the file, and learns no more than whether it has changed.
        let call = call.clone().approving([path.clone()]);
        let json = serde_json::to_vec(&self.fs.stat(&call, path).await.ok()?).ok()?;
        Some(Sighting::Stamp(Version::of(&json)))
    }

    async fn put(&self, call: &Call, path: &VPath, put: Put, known: Sighting) -> Result<()> {
        let by_content = matches!(known, Sighting::Content(_));
        let stamp = if by_content { None } else { self.stamp(call, path).await };
        let (part, (sender, landed)) = (self.part, mpsc::channel());
        let plain = put.clone();
        let checked = Put::new(put.reads() || by_content, move |before| {
            let is_as_seen = before.file.is_none_or(|file| {
                stamp.clone().or_else(|| Sighting::of_content(file)).as_ref() == Some(&known)
            });
            if !is_as_seen && part == Part::Replaces {
                let reason = "has changed since you last read it, and writing would undo that change; read it again first";
                return Err(Error::new(ErrorKind::Changed, reason));
            }
            let content = put.content(before)?;
            // After an edit of a changed file, the other change is still unseen.
            _ = sender
                .send(is_as_seen.then(|| Sighting::of_content(&content).filter(|_| by_content)));
            Ok(content)
        });
        match self.fs.apply(call, path, Change::Put(checked)).await {
            // The rules took the comparison for an edit. They must judge the write that was asked
            // for, and a thread that may no longer read the file has no way to catch up with it.
            Err(error) if error.kind() == ErrorKind::Denied && by_content && !plain.reads() => {
                self.fs.apply(call, path, Change::Put(plain)).await?;
                self.memory.note(path, None).await;
                return Ok(());
            }
            applied => applied?,
        }
        match landed.try_iter().last().flatten() {
            Some(None) => self.memory.note(path, self.stamp(call, path).await).await,
            Some(content) => self.memory.note(path, content).await,
            None => {}
        }
        Ok(())
    }
}

#[async_trait]
#[deny(clippy::missing_trait_methods)]
impl Filesystem for Remembering<'_> {
    async fn stat(&self, call: &Call, path: &VPath) -> Result<Metadata> {
        self.fs.stat(call, path).await
    }

    async fn open(&self, call: &Call, path: &VPath) -> Result<File> {
        let file = self.fs.open(call, path).await?;
        if self.part != Part::Shows {
            return Ok(file);
        } else if file.size > HASHED_BYTES || call.is_approved(path) {
            // To compare a guarded file's content would take another approval.
            // It is opened again, because the stamp must not be newer than what is shown.
            self.memory.note(path, self.stamp(call, path).await).await;
            return self.fs.open(call, path).await;
        }
        let bytes = file.whole().await?;
        self.memory.note(path, Some(Sighting::Content(Version::of(&bytes)))).await;
        Ok(bytes.into())
    }

    async fn walk(&self, call: &Call, path: &VPath, visitor: Arc<dyn Visitor>) -> Result<()> {
        self.fs.walk(call, path, visitor).await
    }

    async fn apply(&self, call: &Call, path: &VPath, change: Change) -> Result<()> {
        let replaced = match &change {
            Change::Put(put) if let Some(known) = self.memory.recall(path).await? => {
                return self.put(call, path, put.clone(), known).await;
            }
            Change::Put(_) | Change::Remove(_) => return self.fs.apply(call, path, change).await,
            Change::Create(_) => path.clone(),
            Change::Rename(rename) => rename.to.clone(),
        };
        self.fs.apply(call, path, change).await?;
        self.memory.note(&replaced, None).await;
        Ok(())
    }

    async fn execute(&self, call: &Call, command: Command) -> Result<Executed> {
        self.fs.execute(call, command).await
    }

    async fn notify(&self, event: &Event, moment: Moment<'_>) -> Result<()> {
        self.fs.notify(event, moment).await
    }

    fn mounts(&self) -> Vec<Mount> {
        self.fs.mounts()
    }
}
