//! Keeping the changes in a state or a store, as `docs/formats.md` describes.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use leashfs_backends::{
    Bytes, Call, Change, Check, Error, ErrorKind, File, Hold, Put, Result, Tag, Timestamp,
    Transactional, VPath, Version,
};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::{
    commit::Journal,
    gather::Gatherer,
    layer::{Content, Entry, Layer},
};

const VERSION: u32 = 1;

/// The records of all branches, and a view of one.
#[derive(Clone)]
pub(super) struct Ledger {
    above: Arc<dyn Transactional>,
    pub branch: Tag,
    /// The layer last seen, and what the head said of the branch then.
    seen: Arc<Mutex<(Branch, Layer)>>,
}

/// Every call reads it, and every change writes it.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Head {
    version: u32,
    /// Counts up, to number contents and to order events.
    pub serial: u64,
    /// The serial of the last snapshot. Other layers may need the contents from before it.
    pub pinned: u64,
    pub branches: BTreeMap<Tag, Branch>,
    pub commit: Option<Journal>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Branch {
    serial: u64,
    changed: Timestamp,
    /// The serial of its last commit.
    pub committed: u64,
}

/// The sole right to change the ledger. Nothing is stored until it is saved.
pub(super) struct Turn {
    pub ledger: Ledger,
    hold: Hold,
    pub head: Head,
    pub layer: Layer,
    saved_head: Option<Bytes>,
    saved_layer: Layer,
    unsaved: Vec<(VPath, Change)>,
    /// Each is stored if an entry needs it when the turn is saved.
    contents: BTreeMap<u64, Bytes>,
}

/// The entries of a branch lie in 256 files, so that one change rewrites few of them, and many changes few files.
type Bucket = BTreeMap<VPath, Entry>;

pub(super) fn place(folder: &str, name: &str) -> VPath {
    VPath::root().child(folder).child(name)
}

fn content_place(number: u64) -> VPath {
    place("contents", &number.to_string())
}

fn head_place() -> VPath {
    VPath::root().child("head")
}

impl Ledger {
    pub fn new(above: Arc<dyn Transactional>) -> Self {
        Self { above, branch: Tag::main(), seen: Arc::default() }
    }

    pub fn on(&self, branch: Tag) -> Self {
        Self { branch, ..Self::new(self.above.clone()) }
    }

    pub fn database(&self) -> Vec<std::path::PathBuf> {
        self.above.mounts().into_iter().flat_map(|mount| mount.database).collect()
    }

    /// `None` while a commit is on record.
    pub async fn layer(&self, call: &Call) -> Result<Option<Layer>> {
        call.check()?;
        let (head, _) = self.head().await?;
        if head.commit.is_some() { Ok(None) } else { self.layer_at(&head).await.map(Some) }
    }

    pub async fn turn(&self, call: &Call) -> Result<Turn> {
        self.clone().turn_with(self.above.hold(call).await?).await
    }

    async fn turn_with(self, hold: Hold) -> Result<Turn> {
        let (head, saved_head) = self.head().await?;
        let layer = self.layer_at(&head).await?;
        let (saved_layer, (unsaved, contents)) = (layer.clone(), Default::default());
        Ok(Turn { ledger: self, hold, head, layer, saved_head, saved_layer, unsaved, contents })
    }

    pub async fn head(&self) -> Result<(Head, Option<Bytes>)> {
        #[derive(Deserialize)]
        struct Start {
            version: u32,
        }
        let Some(bytes) = self.read(&head_place()).await? else {
            let branches = [(Tag::main(), Branch::default())].into();
            return Ok((Head { version: VERSION, branches, ..Head::default() }, None));
        };
        match parse::<Start>(&bytes)?.version {
            VERSION => Ok((parse(&bytes)?, Some(bytes))),
            other => Err(Error::new(
                ErrorKind::InvalidConfig,
                format!(
                    "this overlay has format version {other}, and this leashfs reads version {VERSION}; upgrade leashfs"
                ),
            )),
        }
    }

    /// It may be newer than `head`, but is never a mix: a walk sees one moment.
    pub async fn layer_at(&self, head: &Head) -> Result<Layer> {
        let unknown = || self.branch.unknown("branch", head.branches.keys());
        // Not `NotFound`, which a call would take to be about its path.
        let branch = *(head.branches.get(&self.branch))
            .ok_or_else(|| Error::new(ErrorKind::InvalidArgument, unknown().reason()))?;
        let (seen, mut layer) = self.seen().clone();
        if seen != branch {
            layer = Layer::default();
            for (_, bytes) in self.files(&place("branches", self.branch.as_str()), true).await? {
                layer.0.extend(parse::<Bucket>(&bytes)?);
            }
            *self.seen() = (branch, layer.clone());
        }
        Ok(layer)
    }

    /// Fails as `Changed` if a later change has dropped the content.
    pub async fn open(&self, content: &Content) -> Result<File> {
        let lacking = || Error::new(ErrorKind::Changed, "the overlay no longer has this content");
        self.find(&content_place(content.stored.ok_or_else(lacking)?)).await?.ok_or_else(lacking)
    }

    pub async fn read(&self, file: &VPath) -> Result<Option<Bytes>> {
        match self.find(file).await? {
            Some(file) => file.whole().await.map(Some),
            None => Ok(None),
        }
    }

    async fn find(&self, file: &VPath) -> Result<Option<File>> {
        unless_missing(self.above.open(&Call::new(), file).await)
    }

    /// The names in one of the ledger's folders, with their contents if it `reads`.
    pub async fn files(&self, folder: &VPath, reads: bool) -> Result<Vec<(String, Bytes)>> {
        let gatherer = Gatherer::new(reads);
        unless_missing(self.above.walk(&Call::new(), folder, gatherer.clone()).await)?;
        let found = gatherer.finish()?.into_iter();
        Ok(found.map(|(entry, bytes)| (entry.path.as_str()[1..].into(), bytes)).collect())
    }

    fn seen(&self) -> MutexGuard<'_, (Branch, Layer)> {
        self.seen.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Turn {
    /// Goes on with another branch.
    pub async fn on(self, ledger: Ledger) -> Result<Self> {
        ledger.turn_with(self.hold).await
    }

    /// Goes on with a new branch, which has no changes.
    pub fn start_branch(&mut self, ledger: Ledger) -> Result<()> {
        if self.head.branches.contains_key(&ledger.branch) {
            return Err(ledger.branch.taken("branch"));
        }
        (self.ledger, self.layer, self.saved_layer) = (ledger, Layer::default(), Layer::default());
        Ok(())
    }

    pub fn branch(&mut self) -> &mut Branch {
        self.head.branches.entry(self.ledger.branch.clone()).or_default()
    }

    pub fn next_serial(&mut self) -> u64 {
        self.head.serial += 1;
        self.head.serial
    }

    /// Stores a file's content.
    pub fn keep(
        &mut self,
        bytes: Bytes,
        modified: Option<Timestamp>,
        mode: Option<u32>,
    ) -> Arc<Content> {
        let (version, size, number) = (Version::of(&bytes), bytes.len() as u64, self.next_serial());
        self.contents.insert(number, bytes);
        let (stored, summary) = (Some(number), Default::default());
        Content { version, size, modified, mode, stored, summary }.into()
    }

    pub fn write(&mut self, file: VPath, bytes: Bytes) {
        self.unsaved.push((file, Change::Put(Put::new(false, move |_| Ok(bytes.clone())))));
    }

    pub fn remove(&mut self, path: VPath) {
        self.unsaved.push((path, Change::Remove(Check::new(|_| Ok(())))));
    }

    pub fn remove_content(&mut self, number: u64) {
        self.remove(content_place(number));
    }

    /// Stores all that has changed, as one.
    pub async fn save(&mut self, call: &Call) -> Result<()> {
        self.layer.prune(&self.saved_layer);
        let changed = self.layer.changed_since(&self.saved_layer);
        if let Some(path) = changed.iter().find(|path| path.is_past_limits()) {
            let reason = "is too long or too deep for an overlay to record";
            return Err(Error::new(ErrorKind::TooLarge, reason).at(path));
        }
        // What frees room goes first, so that a change can be discarded however full a quota is.
        self.write_contents(&changed);
        self.write_entries(&changed);
        let serial = self.next_serial();
        let branch = self.branch();
        *branch = Branch { serial, changed: Timestamp::now(), ..*branch };
        let (branch, head) = (*branch, encode(&self.head)?);
        // A hold can be lost with its connection, and then another turn may have come between.
        let (old, new) = (self.saved_head.replace(head.clone()), head);
        let put = Put::new(true, move |before| match before.file == old.as_deref() {
            true => Ok(new.clone()),
            false => Err(Error::new(
                ErrorKind::Changed,
                "another process changed the overlay meanwhile; try again",
            )),
        });
        let changes = self.unsaved.drain(..).chain([(head_place(), Change::Put(put))]);
        self.ledger.above.apply_all(call, changes.collect()).await.map_err(without_path)?;
        self.saved_layer = self.layer.clone();
        *self.ledger.seen() = (branch, self.layer.clone());
        Ok(())
    }

    fn write_contents(&mut self, changed: &[VPath]) {
        let [old, new] = [&self.saved_layer, &self.layer].map(|layer| {
            BTreeSet::from_iter(
                changed.iter().filter_map(|it| layer.get(it)).flat_map(Entry::stored),
            )
        });
        for number in (&old - &new).split_off(&self.head.pinned) {
            self.remove_content(number);
        }
        for (number, bytes) in std::mem::take(&mut self.contents) {
            if new.contains(&number) {
                self.write(content_place(number), bytes);
            }
        }
    }

    fn write_entries(&mut self, changed: &[VPath]) {
        let mut buckets = BTreeMap::<_, Vec<_>>::new();
        for path in changed {
            let mut name = Version::of(path.as_str().as_bytes()).to_string();
            name.truncate(2);
            buckets.entry(name).or_default().push((path.clone(), self.layer.get(path).cloned()));
        }
        for (name, entries) in buckets {
            let put = Put::new(true, move |before| {
                let mut bucket: Bucket = before.file.map(parse).transpose()?.unwrap_or_default();
                for (path, entry) in entries.iter().cloned() {
                    match entry {
                        Some(entry) => bucket.insert(path, entry),
                        None => bucket.remove(&path),
                    };
                }
                encode(&bucket)
            });
            let file = place("branches", self.ledger.branch.as_str()).child(&name);
            self.unsaved.push((file, Change::Put(put)));
        }
    }
}

fn unless_missing<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        result => result.map(Some).map_err(without_path),
    }
}

/// The ledger's own paths mean nothing to a caller.
fn without_path(error: Error) -> Error {
    Error::new(error.kind(), error.reason())
}

/// The cause is left out, because it may quote a path that the rules hide.
pub(super) fn parse<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    serde_json::from_slice(bytes)
        .map_err(|_| Error::new(ErrorKind::Io, "the overlay's records are damaged"))
}

pub(super) fn encode(value: &impl Serialize) -> Result<Bytes> {
    let bytes = serde_json::to_vec(value).map_err(std::io::Error::from)?;
    // What could not be read back must not be stored.
    Error::check_file_size(bytes.len() as u64).map(|()| bytes.into())
}
