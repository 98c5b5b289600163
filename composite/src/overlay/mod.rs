//! Changes kept above another filesystem, for a person to review.

mod below;
mod change;
mod chosen;
mod commit;
mod gather;
mod layer;
mod ledger;
mod patch;
mod plan;
mod snapshots;
mod walk;

use std::{fmt, sync::Arc};

use async_trait::async_trait;
use leashfs_backends::{
    Call, Change, Command, Error, ErrorKind, Event, Executed, File, Filesystem, Metadata, Moment,
    Mount, Result, State, Store, VPath, Version, Visitor,
};

pub use self::chosen::{Changed, Chosen};
use self::{
    layer::{Layer, Node},
    ledger::{Ledger, Turn},
};

/// Shows the filesystem below with changes on top, and leaves it untouched until they are
/// [committed](Self::commit). Clones share the changes.
///
/// Hand an agent the [`Filesystem`]. The other methods are the operator's, and no rule binds them.
///
/// ```
/// use std::sync::Arc;
///
/// use leashfs_backends::{Operations, State};
/// use leashfs_composite::Overlay;
///
/// # futures_lite::future::block_on(async {
/// let real = Arc::new(State::new());
/// real.write("/app.py", "retries = 1\n").await?;
///
/// let overlay = Overlay::new(real.clone());
/// overlay.edit("/app.py", "1", "3").await?;
/// assert!(overlay.diff().await?.ends_with(b"-retries = 1\n+retries = 3\n"));
/// assert_eq!(real.read_bytes("/app.py").await?, b"retries = 1\n");
///
/// overlay.commit().await?;
/// assert_eq!(real.read_bytes("/app.py").await?, b"retries = 3\n");
/// # Ok::<(), leashfs_backends::Error>(()) }).unwrap();
/// ```
#[derive(Clone)]
pub struct Overlay {
    below: Arc<dyn Filesystem>,
    ledger: Ledger,
}

impl Overlay {
    /// Keeps the changes in memory, within [`State::DEFAULT_QUOTA`].
    pub fn new(below: impl Filesystem + 'static) -> Self {
        Self::in_state(below, Arc::default())
    }

    /// Keeps the changes in a state of their own, which you can serialize. Don't mount it for an agent.
    pub fn in_state(below: impl Filesystem + 'static, state: Arc<State>) -> Self {
        Self { below: Arc::new(below), ledger: Ledger::new(state) }
    }

    /// Keeps the changes in a store, apart from its files.
    ///
    /// In the default namespace, each host folder has changes of its own. Any other
    /// [namespace](Store::namespace) holds one overlay, whatever is below, for machines to share.
    pub fn in_store(below: impl Filesystem + 'static, store: &Store) -> Self {
        let folders = below.mounts().into_iter().filter_map(|mount| mount.host);
        let folders = Vec::from_iter(folders.map(|it| it.into_os_string().into_encoded_bytes()));
        let above = match store.has_default_namespace() {
            true => store.apart(&format!("overlay/{}", Version::of(&folders.join(&0)))),
            false => store.apart("overlay"),
        };
        Self { below: Arc::new(below), ledger: Ledger::new(Arc::new(above)) }
    }

    /// The changes as they are now.
    async fn layer(&self, call: &Call) -> Result<Layer> {
        match self.ledger.layer(call).await? {
            Some(layer) => Ok(layer),
            None => Ok(self.turn(call).await?.layer),
        }
    }

    /// Waits for the right to make changes. A commit that is on record then was killed, and is ended first.
    async fn turn(&self, call: &Call) -> Result<Turn> {
        let mut turn = self.ledger.turn(call).await?;
        if let Some(killed) = turn.head.commit.clone() {
            turn = turn.on(self.ledger.on(killed.branch.clone())).await?;
            self.resume(&mut turn, killed).await?;
            turn = turn.on(self.ledger.clone()).await?;
        }
        Ok(turn)
    }

    async fn stat_in(&self, layer: &Layer, call: &Call, path: &VPath) -> Result<Metadata> {
        match layer.find(path) {
            Some(node) => node.metadata().ok_or_else(|| Error::not_found(path)),
            None => self.below.stat(call, path).await.map_err(|error| layer.screen(path, error)),
        }
    }

    async fn open_in(&self, layer: &Layer, call: &Call, path: &VPath) -> Result<File> {
        match layer.find(path) {
            Some(Node::File(content)) => self.ledger.open(content).await.map_err(|it| it.at(path)),
            Some(Node::Directory { .. }) => Err(Error::is_a_directory(path)),
            Some(_) => Err(Error::not_found(path)),
            None => self.below.open(call, path).await.map_err(|error| layer.screen(path, error)),
        }
    }
}

impl fmt::Debug for Overlay {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Overlay").field("branch", &self.ledger.branch).finish_non_exhaustive()
    }
}

#[async_trait]
#[deny(clippy::missing_trait_methods)]
impl Filesystem for Overlay {
    async fn stat(&self, call: &Call, path: &VPath) -> Result<Metadata> {
        self.stat_in(&self.layer(call).await?, call, path).await
    }

    async fn open(&self, call: &Call, path: &VPath) -> Result<File> {
        match self.open_in(&self.layer(call).await?, call, path).await {
            // A writer has just replaced the content. During a turn none can.
            Err(error) if error.kind() == ErrorKind::Changed => {
                let turn = self.turn(call).await?;
                self.open_in(&turn.layer, call, path).await
            }
            opened => opened,
        }
    }

    async fn walk(&self, call: &Call, path: &VPath, visitor: Arc<dyn Visitor>) -> Result<()> {
        self.walk_in(&self.layer(call).await?, call, path, visitor).await
    }

    async fn apply(&self, call: &Call, path: &VPath, change: Change) -> Result<()> {
        self.record(call, path, change).await.map_err(|error| error.or_at(path))
    }

    /// A command would change the folder below.
    async fn execute(&self, _: &Call, _: Command) -> Result<Executed> {
        Err(Error::cannot_execute())
    }

    async fn notify(&self, event: &Event, moment: Moment<'_>) -> Result<()> {
        self.below.notify(event, moment).await
    }

    fn mounts(&self) -> Vec<Mount> {
        let ours = self.ledger.database();
        let mounts = self.below.mounts().into_iter();
        mounts
            .map(|it| Mount { executes: false, database: [&it.database[..], &ours].concat(), ..it })
            .collect()
    }
}
