//! Walking one moment of a tree, with a query for each directory and for each batch of files.

use std::{
    collections::HashMap,
    sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError},
};

use async_trait::async_trait;
use bytes::Bytes;

use super::{
    engine::{Begin, Value, damaged},
    read::{PART_BYTES, Parts, Tree},
};
use crate::{
    Call, Error, Kind, List, Metadata, Result, Take, VPath, Visitor, walk::BATCH_FILES,
    walk_by_listing,
};

static SELECT_BATCH: LazyLock<String> = LazyLock::new(|| {
    let names = Vec::from_iter((0..BATCH_FILES).map(|index| format!("${}", index + 3))).join(", ");
    format!(
        "SELECT name, bytes FROM leashfs_parts WHERE space = $1 AND folder = $2 AND name IN ({names}) AND part = 0"
    )
});

struct Moment(Mutex<Tree>);

impl Tree {
    pub fn walk(mut self, call: &Call, dir: &VPath, visitor: Arc<dyn Visitor>) -> Result<()> {
        self.session.begin(Begin::Reading)?;
        if self.stat(dir)?.kind != Kind::Directory {
            return Err(Error::not_a_directory(dir));
        }
        let moment = Moment(self.into());
        // Nothing in it waits, except by blocking.
        let walked = futures_lite::future::block_on(walk_by_listing(&moment, call, dir, visitor));
        moment.tree().session.soundness().and(walked)
    }

    /// The contents of those of `files` that have one part, by name.
    fn small_ones(
        &mut self,
        dir: &VPath,
        files: &[(String, Metadata)],
    ) -> Result<HashMap<String, Bytes>> {
        let small = files.iter().filter(|(_, it)| it.size <= Some(PART_BYTES));
        let mut arguments = self.folder(dir);
        arguments.extend(small.map(|(name, _)| Value::Text(name.clone())));
        if arguments.len() == 2 {
            return Ok(HashMap::new());
        }
        // One statement serves batches of every size.
        arguments.resize(2 + BATCH_FILES, Value::Null);
        let rows = self.session.query(&SELECT_BATCH, &arguments)?.into_iter();
        rows.map(|row| match <[Value; 2]>::try_from(row) {
            Ok([Value::Text(name), Value::Bytes(bytes)]) => Ok((name, bytes)),
            _ => Err(damaged()),
        })
        .collect()
    }
}

impl Moment {
    fn tree(&self) -> MutexGuard<'_, Tree> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[async_trait]
impl List for Moment {
    async fn list(&self, dir: &VPath) -> Result<Vec<(String, Metadata)>> {
        self.tree().entries(dir)
    }

    async fn fetch(&self, file: &VPath) -> Result<Bytes> {
        let mut tree = self.tree();
        let size = tree.size(file)?;
        tree.content(file, size).map(Bytes::from)
    }

    async fn fetch_each(&self, dir: &VPath, files: &[(String, Metadata)], take: &Take<'_>) {
        let mut tree = self.tree();
        let small = tree.small_ones(dir, files);
        for (name, metadata) in files {
            match small.as_ref().map(|small| small.get(name)) {
                Ok(Some(bytes)) => take(name, Ok(&mut &bytes[..])),
                Ok(None) => {
                    let size = metadata.size.unwrap_or_default();
                    take(name, Ok(&mut Parts::new(&mut *tree, &dir.child(name), size)));
                }
                Err(error) => take(name, Err(error.clone())),
            }
        }
    }
}
