//! The backend for a SQL database. Only `sqlite` and `postgres` know which one it is.

#![cfg_attr(
    not(any(feature = "sqlite", feature = "postgres")),
    allow(dead_code, reason = "with no engine, no store opens")
)]

mod change;
mod engine;
#[cfg(all(test, feature = "sqlite"))]
mod plans;
mod pool;
#[cfg(feature = "postgres")]
mod postgres;
mod queues;
mod read;
mod schema;
#[cfg(feature = "sqlite")]
mod sqlite;
mod walk;

use std::{
    path::Path,
    sync::{Arc, Mutex},
};

use async_trait::async_trait;

use self::{
    engine::{Begin, Engine},
    pool::Pool,
    read::Tree,
};
use crate::{
    Call, Change, Error, ErrorKind, File, Filesystem, Hold, Metadata, Mount, Result, Transactional,
    VPath, Visitor, Wait, limits,
};

/// Files in a SQLite or PostgreSQL database, for any number of processes to share. Every change
/// is one transaction. Clones share the connections.
///
/// ```
/// use leashfs_backends::{Operations, Store};
///
/// # #[cfg(feature = "sqlite")]
/// # futures_lite::future::block_on(async {
/// # let folder = tempfile::tempdir()?;
/// # let url = format!("sqlite:{}/memories.db", folder.path().display());
/// let store = Store::open(&url)?;
/// store.namespace("red")?.write("/likes.md", "tea").await?;
/// assert!(store.namespace("blue")?.ls("/").await?.items.is_empty());
/// # Ok::<(), leashfs_backends::Error>(()) }).unwrap();
/// ```
#[derive(Clone)]
pub struct Store {
    pool: Arc<Pool>,
    /// The tree's name in the tables: a colon and the namespace, after what it is kept apart for.
    space: Arc<str>,
}

impl Store {
    /// The namespace of a store that was given none.
    pub const DEFAULT_NAMESPACE: &str = "default";

    /// Takes `sqlite:FILE` (feature `sqlite`) or `postgres://USER:PASSWORD@HOST/DATABASE` (feature
    /// `postgres`). The first call connects, and creates the file and the tables if need be.
    pub fn open(url: &str) -> Result<Self> {
        Self::open_in(url, Path::new(""))
    }

    /// Like [`open`](Self::open), with the files that the URL names relative to `folder`.
    pub fn open_in(url: &str, folder: &Path) -> Result<Self> {
        let pool = Arc::new(Pool::new(engine_for(url, folder)?));
        Ok(Self::new(pool, format!(":{}", Self::DEFAULT_NAMESPACE)))
    }

    /// Another tree in the same database, on the same connections. No call reaches from one into another.
    pub fn namespace(&self, name: &str) -> Result<Self> {
        if name.is_empty() || name.len() > limits::NAME_BYTES || name.contains('\0') {
            let most = limits::NAME_BYTES;
            return Err(refused(format!(
                "a namespace has 1 to {most} bytes, and no NUL character"
            )));
        }
        Ok(Self::new(self.pool.clone(), format!(":{name}")))
    }

    /// Whether it was given no other [namespace](Self::namespace).
    pub fn has_default_namespace(&self) -> bool {
        self.space.strip_prefix(':') == Some(Self::DEFAULT_NAMESPACE)
    }

    /// The tree that this namespace keeps for leashfs's own records, such as an overlay's. A
    /// mount of the namespace does not show it.
    #[must_use]
    pub fn apart(&self, purpose: &str) -> Self {
        // With its length, no purpose can be taken for part of another, or of a namespace.
        Self::new(self.pool.clone(), format!("{}.{purpose}{}", purpose.len(), self.space))
    }

    fn new(pool: Arc<Pool>, space: String) -> Self {
        Self { pool, space: space.into() }
    }

    /// Does `work` on a connection, off the async threads.
    async fn run<T: Send + 'static>(
        &self,
        wait: Wait,
        work: impl FnOnce(Tree) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let permit = self.pool.calls.acquire_arc().await;
        self.run_uncounted(wait, move |tree| {
            let _permit = permit;
            work(tree)
        })
        .await
    }

    /// Like [`run`](Self::run), however many calls are under way.
    async fn run_uncounted<T: Send + 'static>(
        &self,
        wait: Wait,
        work: impl FnOnce(Tree) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (pool, space) = (self.pool.clone(), self.space.to_string());
        let wait = wait.max(pool.engine.reading());
        wait.unblock(move || wait.allowed(|| work(Tree { session: pool.session()?, space }))).await
    }
}

#[allow(unused_variables, reason = "only an engine needs the folder")]
fn engine_for(url: &str, folder: &Path) -> Result<Box<dyn Engine>> {
    match url.split_once(':') {
        #[cfg(feature = "sqlite")]
        Some(("sqlite", file)) => Ok(Box::new(sqlite::Sqlite::new(file, folder)?)),
        #[cfg(feature = "postgres")]
        Some(("postgres" | "postgresql", _)) => Ok(Box::new(postgres::Postgres::new(url, folder)?)),
        #[allow(unreachable_patterns, reason = "the features may be on")]
        Some((scheme @ ("sqlite" | "postgres" | "postgresql"), _)) => {
            let feature = scheme.trim_end_matches("ql");
            Err(refused(format!("this program was built without leashfs's feature `{feature}`")))
        }
        // It is not quoted, because it may hold a password.
        _ => Err(refused("a store's URL is sqlite:FILE or postgres://USER:PASSWORD@HOST/DATABASE")),
    }
}

fn refused(reason: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidConfig, reason)
}

#[async_trait]
impl Filesystem for Store {
    async fn stat(&self, _: &Call, path: &VPath) -> Result<Metadata> {
        let path = path.clone();
        self.run(Wait::Brief, move |mut tree| tree.stat(&path)).await
    }

    async fn open(&self, _: &Call, path: &VPath) -> Result<File> {
        let path = path.clone();
        self.run(Wait::Brief, move |tree| tree.open(&path)).await
    }

    async fn walk(&self, call: &Call, path: &VPath, visitor: Arc<dyn Visitor>) -> Result<()> {
        let (call, path) = (call.clone(), path.clone());
        self.run(Wait::Long, move |tree| tree.walk(&call, &path, visitor)).await
    }

    async fn apply(&self, call: &Call, path: &VPath, change: Change) -> Result<()> {
        self.apply_all(call, vec![(path.clone(), change)]).await.map_err(|error| error.or_at(path))
    }

    fn mounts(&self) -> Vec<Mount> {
        vec![Mount { database: self.pool.engine.files(), ..Mount::default() }]
    }
}

#[async_trait]
impl Transactional for Store {
    async fn apply_all(&self, call: &Call, changes: Vec<(VPath, Change)>) -> Result<()> {
        let (call, turn) = (call.clone(), self.pool.writers.turn(&self.space).await);
        self.run(Wait::Long, move |tree| {
            let _turn = turn;
            tree.apply_all(&call, &changes)
        })
        .await
    }

    async fn hold(&self, call: &Call) -> Result<Hold> {
        let (call, turn) = (call.clone(), self.pool.holders.turn(&self.space).await);
        // Those who wait for a hold must not use up the calls that its holder needs to finish.
        self.run_uncounted(Wait::Long, move |Tree { mut session, space }| {
            session.begin(Begin::Holding(&call, &space))?;
            Ok(Box::new((Mutex::new(session), turn)) as Hold)
        })
        .await
    }
}
