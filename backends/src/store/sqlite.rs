//! SQLite, in write-ahead mode, so that readers never wait for a writer.

use std::{
    fs,
    os::unix::fs::{DirBuilderExt, PermissionsExt},
    path::{Path, PathBuf},
    sync::Arc,
};

use bytes::Bytes;
use rusqlite::{
    ErrorCode, OpenFlags, ToSql,
    types::{Assign, ValueRef},
};

use super::{
    engine::{Begin, Connection, Engine, Row, Value, damaged, failed, full},
    refused,
};
use crate::{
    Call, Error, Result, Version, Wait, flock::Flock, limits, real_path, reserved::reserve,
};

#[derive(Clone)]
pub(super) struct Sqlite {
    spelled: PathBuf,
    /// With links resolved, because SQLite keeps its other files beside that one.
    real: Arc<Path>,
    /// The other file on which SQLite keeps locks.
    index: Arc<Path>,
}

struct Opened {
    database: rusqlite::Connection,
    sqlite: Sqlite,
    held: Option<Flock<fs::File>>,
}

impl Sqlite {
    pub fn new(file: &str, folder: &Path) -> Result<Self> {
        // Libraries disagree on whether `sqlite:///a.db` is absolute.
        if file.is_empty() || file.starts_with("//") || file == ":memory:" {
            return Err(refused("name a file, as in sqlite:relative.db or sqlite:/absolute.db"));
        }
        let spelled = std::path::absolute(folder.join(file))?;
        let real = real_path(&spelled);
        Ok(Self { spelled, index: reserve(beside(&real, "-shm")), real: reserve(real) })
    }

    fn lock(&self, call: &Call, name: &str) -> Result<Flock<fs::File>> {
        let folder = beside(&self.real, "-locks");
        fs::DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
        let file = folder.join(Version::of(name.as_bytes()).to_string());
        Flock::take(call, fs::File::options().create(true).append(true).open(file)?)
    }
}

impl Engine for Sqlite {
    fn connect(&self) -> Result<Box<dyn Connection>> {
        self.real.parent().map_or(Ok(()), fs::create_dir_all)?;
        let flags = OpenFlags::default() - OpenFlags::SQLITE_OPEN_URI;
        // The library's message would show the host path.
        let database = rusqlite::Connection::open_with_flags(&self.real, flags)
            .map_err(|_| failed("its file can't be opened"))?;
        // By path: to close another handle on the file would drop SQLite's locks.
        if fs::metadata(&self.real)?.len() == 0 {
            fs::set_permissions(&self.real, fs::Permissions::from_mode(0o600))?;
        }
        database.busy_timeout(limits::LOCK_WAIT)?;
        database.set_prepared_statement_cache_capacity(32);
        database.pragma_update(None, "synchronous", "FULL")?;
        Ok(Box::new(Opened { database, sqlite: self.clone(), held: None }))
    }

    fn reading(&self) -> Wait {
        Wait::Brief
    }

    fn files(&self) -> Vec<PathBuf> {
        let others = ["-wal", "-journal", "-locks"].map(|suffix| beside(&self.real, suffix));
        [self.spelled.clone(), self.index.to_path_buf()].into_iter().chain(others).collect()
    }
}

impl Connection for Opened {
    fn query(&mut self, sql: &'static str, arguments: &[Value]) -> Result<Vec<Row>> {
        // SQLite takes `$1` for a name, and `?1` for a position.
        let mut statement = self.database.prepare_cached(&sql.replace('$', "?"))?;
        let columns = statement.column_count();
        let rows = statement.query_and_then(rusqlite::params_from_iter(arguments), |row| {
            (0..columns).map(|column| value(row.get_ref(column)?)).collect()
        });
        rows?.collect()
    }

    fn begin(&mut self, begin: Begin<'_>) -> Result<()> {
        match begin {
            Begin::Reading => self.database.execute_batch("BEGIN")?,
            Begin::Writing(_) => self.database.execute_batch("BEGIN IMMEDIATE")?,
            Begin::Holding(call, space) => self.held = Some(self.sqlite.lock(call, space)?),
        }
        Ok(())
    }

    fn commit(&mut self) -> Result<()> {
        Ok(self.database.execute_batch("COMMIT")?)
    }

    fn roll_back(&mut self) -> Result<()> {
        match self.held.take() {
            Some(_) => Ok(()),
            None => Ok(self.database.execute_batch("ROLLBACK")?),
        }
    }

    fn has_table(&mut self, name: &str) -> Result<bool> {
        let sql = "SELECT 1 FROM sqlite_schema WHERE name = $1";
        Ok(!self.query(sql, &[Value::Text(name.into())])?.is_empty())
    }

    fn set_up(&mut self, script: &str) -> Result<()> {
        // SQLite fails, and does not wait, when two processes change the journal's mode at once.
        let _lock = self.sqlite.lock(&Call::new(), "schema")?;
        self.database.pragma_update(None, "journal_mode", "WAL")?;
        Ok(self.database.execute_batch(&format!("BEGIN IMMEDIATE; {script} COMMIT"))?)
    }
}

fn beside(database: &Path, suffix: &str) -> PathBuf {
    let mut path = database.to_path_buf();
    path.as_mut_os_string().push(suffix);
    path
}

fn value(value: ValueRef<'_>) -> Result<Value> {
    Ok(match value {
        ValueRef::Null => Value::Null,
        ValueRef::Integer(number) => Value::Integer(number),
        ValueRef::Blob(bytes) => Value::Bytes(Bytes::copy_from_slice(bytes)),
        other => Value::Text(other.as_str().map_err(|_| damaged())?.into()),
    })
}

impl ToSql for Value {
    fn to_sql(&self, assign: Assign<'_>) -> rusqlite::Result<()> {
        match self {
            Self::Null => assign.assign_null(),
            Self::Integer(number) => number.to_sql(assign),
            Self::Text(text) => text.to_sql(assign),
            Self::Bytes(bytes) => bytes[..].to_sql(assign),
        }
    }
}

#[doc(hidden)]
impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseBusy) => Self::locked(),
            Some(ErrorCode::DiskFull) => full(),
            _ => failed(error),
        }
    }
}
