//! Asks SQLite for the plan of each statement that the store runs.

#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

use std::{
    path::PathBuf,
    sync::{Arc, Mutex},
};

use futures_lite::future::block_on;

use super::{
    Store,
    engine::{Begin, Connection, Engine, Row, Value},
    pool::Pool,
    sqlite::Sqlite,
};
use crate::{Operations, Result, Wait};

/// Notes the steps of the plans.
struct Explaining<T>(T, Arc<Mutex<Vec<String>>>);

impl Engine for Explaining<Sqlite> {
    fn connect(&self) -> Result<Box<dyn Connection>> {
        Ok(Box::new(Explaining(self.0.connect()?, self.1.clone())))
    }

    fn reading(&self) -> Wait {
        self.0.reading()
    }

    fn files(&self) -> Vec<PathBuf> {
        self.0.files()
    }
}

impl Connection for Explaining<Box<dyn Connection>> {
    fn query(&mut self, sql: &'static str, arguments: &[Value]) -> Result<Vec<Row>> {
        for value in self.0.query(format!("EXPLAIN QUERY PLAN {sql}").leak(), arguments)?.concat() {
            if let Value::Text(step) = value {
                self.1.lock().unwrap().push(step);
            }
        }
        self.0.query(sql, arguments)
    }

    fn begin(&mut self, begin: Begin<'_>) -> Result<()> {
        self.0.begin(begin)
    }

    fn commit(&mut self) -> Result<()> {
        self.0.commit()
    }

    fn roll_back(&mut self) -> Result<()> {
        self.0.roll_back()
    }

    fn has_table(&mut self, name: &str) -> Result<bool> {
        self.0.has_table(name)
    }

    fn set_up(&mut self, script: &str) -> Result<()> {
        self.0.set_up(script)
    }
}

/// SQLite keeps no statistics unasked, so a small store has the plans of a large one.
#[test]
fn work_in_a_small_folder_never_scans_the_store() -> Result<()> {
    let (folder, steps) = (tempfile::tempdir()?, Arc::default());
    let engine = Explaining(Sqlite::new("files.db", folder.path())?, Arc::clone(&steps));
    let store = Store::new(Pool::new(Box::new(engine)).into(), String::new());
    block_on(async {
        store.write("/small/f", "hit").await?;
        store.ls("/small").await?;
        store.grep("hit", "/small").await?;
        store.copy("/small", "/copy").await?;
        store.edit("/copy/f", "hit", "miss").await?;
        store.read("/copy/f").await?;
        store.rename("/copy", "/moved").await?;
        store.delete("/moved").await
    })?;
    let mut steps = steps.lock().unwrap();
    steps.retain(|step| step.contains("leashfs_") && step != "SCAN leashfs_schema");
    assert!(!steps.is_empty());
    for step in &*steps {
        assert!(step.starts_with("SEARCH") && step.contains("(space=? AND folder=?"), "{step}");
    }
    Ok(())
}
