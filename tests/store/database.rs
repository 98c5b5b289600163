//! Databases for one test, and a way into them that goes round the store.

use std::{ffi::OsStr, path::Path, process::Command};

use leashfs::{Store, Timestamp};
use tempfile::TempDir;

use crate::server;

/// It starts with no tables.
pub struct Database {
    pub url: String,
    _folder: TempDir,
}

impl Database {
    pub fn sqlite() -> Self {
        // In memory if possible, where a sync costs nothing.
        let folder = tempfile::tempdir_in("/dev/shm").or_else(|_| tempfile::tempdir()).unwrap();
        Self { url: format!("sqlite:{}/files.db", folder.path().display()), _folder: folder }
    }

    /// A schema of its own, on the server that tests share.
    pub fn postgres() -> Self {
        let (folder, url) = (tempfile::tempdir().unwrap(), server::url());
        let mut schema = format!("{:?} {}", folder.path().file_name(), Timestamp::now());
        schema.retain(|it| it.is_ascii_alphanumeric());
        let joint = if url.contains('?') { '&' } else { '?' };
        let url = format!("{url}{joint}options=-csearch_path%3D{schema}");
        sql(&url, &format!("CREATE SCHEMA {schema}"));
        Self { url, _folder: folder }
    }

    /// A store with connections of its own, as another process has.
    pub fn open(&self) -> Store {
        Store::open(&self.url).unwrap()
    }
}

/// Runs one statement, and gives the first value of each row, which must be text.
pub fn sql(url: &str, statement: &str) -> Vec<String> {
    let Some(file) = url.strip_prefix("sqlite:") else {
        let mut client = postgres::Client::connect(url, postgres::NoTls).unwrap();
        return client.query(statement, &[]).unwrap().iter().map(|row| row.get(0)).collect();
    };
    let database = rusqlite::Connection::open(file).unwrap();
    let mut statement = database.prepare(statement).unwrap();
    statement.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
}

/// A PostgreSQL server for one test.
pub struct Cluster {
    pub url: String,
    pub folder: TempDir,
}

impl Cluster {
    pub fn new(settings: &[&str]) -> Self {
        Self::in_folder(tempfile::tempdir().unwrap(), settings)
    }

    pub fn in_folder(folder: TempDir, settings: &[&str]) -> Self {
        Self { url: control("start", folder.path(), settings), folder }
    }

    pub fn crash(&self) {
        control("stop", self.folder.path(), &[]);
    }

    pub fn start(&self) {
        control("start", self.folder.path(), &[]);
    }

    pub fn password(&self) -> &str {
        self.url.split([':', '@']).nth(2).unwrap()
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        // It may be down already.
        _ = Command::new(SCRIPT).arg("stop").arg(self.folder.path()).output();
    }
}

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/store/cluster");

fn control(verb: &str, folder: &Path, settings: &[&str]) -> String {
    output(Command::new(SCRIPT).args([OsStr::new(verb), folder.as_os_str()]).args(settings))
}

/// What a command prints. It must succeed.
pub fn output(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim().into()
}
