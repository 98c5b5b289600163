//! PostgreSQL. Writers of one tree take turns by an advisory lock.

mod address;
mod driver;

use std::{
    collections::HashMap,
    error::Error as _,
    path::{Path, PathBuf},
    time::Duration,
};

use bytes::BytesMut;
use tokio::task::JoinHandle;
use tokio_postgres::{
    Client, Statement,
    error::{Severity, SqlState},
    types::{FromSql, IsNull, ToSql, Type, to_sql_checked},
};

use self::{address::Address, driver::Driver};
use super::engine::{Begin, Connection, Engine, Row, Value, failed, full};
use crate::{Error, ErrorKind, Result, Wait, limits};

/// With these, the server soon frees the locks of a machine that has vanished.
const PROBES: &str =
    "SET tcp_keepalives_idle = 20; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 4";

/// A scan that suited one large folder would be kept as the plan for all. The schema's one row has
/// no key, and its scan then seems so costly that the server would compile it.
const BY_KEY_ONLY: &str = "SET enable_seqscan = off; SET jit = off";

/// How long a statement may take. It may wait for a lock first.
const STATEMENT_TIME: Duration = limits::LOCK_WAIT.saturating_mul(2);

pub(super) struct Postgres(Address);

struct Connected {
    /// `None` only while it is dropped.
    client: Option<Client>,
    statements: HashMap<&'static str, Statement>,
    /// Speaks to the server, and says goodbye once the client is gone.
    task: JoinHandle<Result<(), tokio_postgres::Error>>,
    driver: Driver,
}

impl Postgres {
    pub fn new(url: &str, folder: &Path) -> Result<Self> {
        Address::parse(url, folder).map(Self)
    }
}

impl Engine for Postgres {
    fn connect(&self) -> Result<Box<dyn Connection>> {
        let (Address { config, tls, patience }, driver) = (&self.0, Driver::new()?);
        let connecting = async {
            let connected = config.connect(tls.clone()).await;
            connected.map(|(client, connection)| (Some(client), tokio::spawn(connection)))
        };
        let (client, task) = driver.wait(*patience, connecting)?.map_err(|error| {
            Error::new(ErrorKind::Io, format!("can't connect to the store: {}", cause(&error)))
        })?;
        let mut connected = Connected { client, statements: HashMap::new(), task, driver };
        let wait = limits::LOCK_WAIT.as_millis();
        connected.run(&format!("SET lock_timeout = {wait}; {PROBES}; {BY_KEY_ONLY}"))?;
        Ok(Box::new(connected))
    }

    fn reading(&self) -> Wait {
        Wait::Long
    }

    fn files(&self) -> Vec<PathBuf> {
        Vec::new()
    }
}

impl Connected {
    fn run(&mut self, script: &str) -> Result<()> {
        let client = self.client.as_ref().ok_or_else(Error::missing)?;
        Ok(self.driver.wait(STATEMENT_TIME, client.batch_execute(script))??)
    }
}

/// Each statement after the lock must see what its last holder did, whatever the server's default is.
fn begin_with_lock(purpose: &str, space: &str) -> String {
    let hash = blake3::hash(format!("leashfs {purpose} {space}").as_bytes());
    let key = hash.as_bytes()[..7].iter().fold(0, |key, &byte| key << 8 | u64::from(byte));
    format!("BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock({key});")
}

impl Connection for Connected {
    fn query(&mut self, sql: &'static str, arguments: &[Value]) -> Result<Vec<Row>> {
        let client = self.client.as_ref().ok_or_else(Error::missing)?;
        let arguments = Vec::from_iter(arguments.iter().map(|it| it as &(dyn ToSql + Sync)));
        let rows = self.driver.wait(STATEMENT_TIME, async {
            if !self.statements.contains_key(sql) {
                self.statements.insert(sql, client.prepare(sql).await?);
            }
            client.query(&self.statements[sql], &arguments).await
        })??;
        rows.iter().map(|row| (0..row.len()).map(|it| Ok(row.try_get(it)?)).collect()).collect()
    }

    fn begin(&mut self, begin: Begin<'_>) -> Result<()> {
        match begin {
            Begin::Reading => self.run("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"),
            Begin::Writing(space) => self.run(&begin_with_lock("write", space)),
            Begin::Holding(_, space) => self.run(&begin_with_lock("hold", space)),
        }
    }

    fn commit(&mut self) -> Result<()> {
        self.run("COMMIT")
    }

    fn roll_back(&mut self) -> Result<()> {
        self.run("ROLLBACK")
    }

    fn has_table(&mut self, name: &str) -> Result<bool> {
        let sql = "SELECT WHERE to_regclass($1) IS NOT NULL";
        Ok(!self.query(sql, &[Value::Text(name.into())])?.is_empty())
    }

    fn set_up(&mut self, script: &str) -> Result<()> {
        // Keys compare as bytes, as in SQLite: a locale's order is slower, and changes with the system.
        let script = script.replace(" TEXT ", r#" TEXT COLLATE "C" "#);
        self.run(&format!("{} {script} COMMIT", begin_with_lock("schema", "")))
    }
}

impl Drop for Connected {
    fn drop(&mut self) {
        self.client = None;
        _ = self.driver.wait(Duration::from_secs(1), &mut self.task);
    }
}

type Failure = Box<dyn std::error::Error + Send + Sync>;

impl ToSql for Value {
    fn to_sql(&self, kind: &Type, out: &mut BytesMut) -> Result<IsNull, Failure> {
        match self {
            Self::Null => Ok(IsNull::Yes),
            Self::Integer(number) => number.to_sql_checked(kind, out),
            Self::Text(text) => text.to_sql_checked(kind, out),
            Self::Bytes(bytes) => (&bytes[..]).to_sql_checked(kind, out),
        }
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    to_sql_checked!();
}

impl FromSql<'_> for Value {
    fn from_sql(kind: &Type, raw: &[u8]) -> Result<Self, Failure> {
        Ok(match *kind {
            Type::INT8 => Self::Integer(i64::from_sql(kind, raw)?),
            Type::TEXT => Self::Text(String::from_sql(kind, raw)?),
            _ => Self::Bytes(raw.to_vec().into()),
        })
    }

    fn from_sql_null(_: &Type) -> Result<Self, Failure> {
        Ok(Self::Null)
    }

    fn accepts(kind: &Type) -> bool {
        [Type::INT8, Type::TEXT, Type::BYTEA].contains(kind)
    }
}

#[doc(hidden)]
impl From<tokio_postgres::Error> for Error {
    fn from(error: tokio_postgres::Error) -> Self {
        let is_lost = match error.as_db_error() {
            Some(it) => matches!(it.parsed_severity(), Some(Severity::Fatal | Severity::Panic)),
            None => error.is_closed() || error.source().is_some_and(|it| it.is::<std::io::Error>()),
        };
        match error.code() {
            Some(&SqlState::LOCK_NOT_AVAILABLE) => Self::locked(),
            Some(&SqlState::DISK_FULL) => full(),
            _ if is_lost => Self::new(
                ErrorKind::Io,
                format!(
                    "the connection to the store was lost ({}), and the next call makes a new one",
                    cause(&error)
                ),
            ),
            _ => failed(cause(&error)),
        }
    }
}

/// Without the server's details, which may quote rows.
fn cause(error: &tokio_postgres::Error) -> String {
    match (error.as_db_error(), error.source()) {
        (Some(reported), _) => reported.message().into(),
        (None, Some(source)) => format!("{error}: {source}"),
        (None, None) => error.to_string(),
    }
}
