//! A backend of your own, on a table with one row for each path, and the suite that checks it.
//! The operations, mounts, rules and tools then work on it.
//!
//! `cargo run --example custom_backend`

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use leashfs::{
    Affected, Bytes, Call, Change, Error, ErrorKind, File, Filesystem, Guard, Kind, List, Metadata,
    Operation::Read, Operations, Policy, Result, Rule, VPath, Visitor, async_trait, conformance,
    walk_by_listing,
};

/// The lock stands for a database's transaction.
#[derive(Default)]
struct Table(Mutex<Rows>);

/// In path order, so what a directory holds comes right after it. The root has no row.
#[derive(Default)]
struct Rows(BTreeMap<VPath, Row>);

#[derive(Clone)]
enum Row {
    File(Bytes),
    Directory,
}

#[async_trait]
impl Filesystem for Table {
    async fn stat(&self, _: &Call, path: &VPath) -> Result<Metadata> {
        self.rows().get(path).map(Row::metadata)
    }

    async fn open(&self, _: &Call, path: &VPath) -> Result<File> {
        self.fetch(path).await.map(File::from)
    }

    async fn walk(&self, call: &Call, path: &VPath, visitor: Arc<dyn Visitor>) -> Result<()> {
        walk_by_listing(self, call, path, visitor).await
    }

    /// Each change is asked for its word under the lock, before any row is touched.
    async fn apply(&self, _: &Call, path: &VPath, change: Change) -> Result<()> {
        let mut rows = self.rows();
        match change {
            Change::Put(put) => {
                let content = match rows.occupant(path)? {
                    Some(Row::Directory) => return Err(Error::is_a_directory(path)),
                    Some(Row::File(old)) => put.content(Some(&old[..]))?,
                    None => put.content(None)?,
                };
                rows.insert(path.clone(), Row::File(content));
            }
            Change::Remove(check) => {
                check.admit(&rows.tree(path)?)?;
                rows.take(path);
            }
            Change::Create(create) => {
                create.admit(rows.occupant(path)?.map(Row::metadata))?;
                for (entry, content) in create.entries.iter().cloned() {
                    let is_file = entry.metadata.kind == Kind::File;
                    let row = if is_file { Row::File(content) } else { Row::Directory };
                    rows.insert(path.join(&entry.path), row);
                }
            }
            Change::Rename(rename) => {
                rename.ensure_outside(path)?;
                let occupant = rows.occupant(&rename.to)?.map(Row::metadata);
                rename.consent.admit(&rows.tree(path)?, occupant)?;
                for (below, row) in rows.take(path) {
                    rows.insert(rename.to.join(&below), row);
                }
            }
        }
        Ok(())
    }
}

#[async_trait]
impl List for Table {
    async fn list(&self, dir: &VPath) -> Result<Vec<(String, Metadata)>> {
        let rows = self.rows();
        let Row::Directory = rows.get(dir)? else { return Err(Error::not_a_directory(dir)) };
        let children = rows.within(dir).filter(|(below, _)| below.names().count() == 1);
        Ok(children.map(|(below, row)| (below.names().collect(), row.metadata())).collect())
    }

    async fn fetch(&self, file: &VPath) -> Result<Bytes> {
        match self.rows().get(file)? {
            Row::File(content) => Ok(content.clone()),
            Row::Directory => Err(Error::is_a_directory(file)),
        }
    }
}

impl Table {
    fn rows(&self) -> MutexGuard<'_, Rows> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Rows {
    fn get(&self, path: &VPath) -> Result<&Row> {
        let root = path.is_root().then_some(&Row::Directory);
        root.or(self.0.get(path)).ok_or_else(|| Error::not_found(path))
    }

    /// What is at a path that is to be written.
    fn occupant(&self, path: &VPath) -> Result<Option<&Row>> {
        match parents(path).any(|parent| matches!(self.get(&parent), Ok(Row::File(_)))) {
            true => Err(Error::parent_is_a_file(path)),
            false => Ok(self.get(path).ok()),
        }
    }

    /// The rows at and below `top`, with `top` as their root.
    fn within<'a>(&'a self, top: &'a VPath) -> impl Iterator<Item = (VPath, &'a Row)> {
        self.0.range(top..).map_while(|(path, row)| Some((path.strip_prefix(top)?, row)))
    }

    /// What would go with `top`.
    fn tree(&self, top: &VPath) -> Result<Vec<Affected>> {
        if top.is_root() {
            return Err(Error::holds_a_mount(top));
        }
        self.get(top)?;
        Ok(self
            .within(top)
            .map(|(path, row)| Affected { path, metadata: row.metadata() })
            .collect())
    }

    fn take(&mut self, top: &VPath) -> Vec<(VPath, Row)> {
        let taken = self.within(top).map(|(below, row)| (below, row.clone())).collect();
        self.0.retain(|path, _| !path.starts_with(top));
        taken
    }

    fn insert(&mut self, path: VPath, row: Row) {
        self.0.extend(parents(&path).map(|parent| (parent, Row::Directory)));
        self.0.insert(path, row);
    }
}

impl Row {
    fn metadata(&self) -> Metadata {
        match self {
            Self::File(content) => Metadata::file(content.len() as u64, None),
            Self::Directory => Kind::Directory.into(),
        }
    }
}

fn parents(path: &VPath) -> impl Iterator<Item = VPath> {
    path.ancestors().skip(1).filter(|parent| !parent.is_root())
}

fn main() -> Result<()> {
    leashfs::block_on(async {
        let report = conformance::run(|| async { Ok(Table::default()) }).await;
        println!("{report}");
        assert!(report.passed());

        let fs = Guard::new(Table::default(), Policy::new([Rule::deny([Read], ["/key"])?]))?;
        fs.write("/key", "secret").await?;
        assert_eq!(fs.read("/key").await.map_err(|error| error.kind()), Err(ErrorKind::Denied));
        Ok(())
    })
}

#[test]
fn runs() {
    main().unwrap();
}
