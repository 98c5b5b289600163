//! All that the store needs of a database.

use std::{fmt::Display, path::PathBuf};

use bytes::Bytes;

use crate::{Call, Error, ErrorKind, Result, Wait};

pub(super) trait Engine: Send + Sync {
    fn connect(&self) -> Result<Box<dyn Connection>>;

    /// How long it may take to read one row.
    fn reading(&self) -> Wait;

    /// Where on this host it keeps the data.
    fn files(&self) -> Vec<PathBuf>;
}

/// After an error, a connection is not used again.
pub(super) trait Connection: Send {
    /// Runs one statement, whose arguments are `$1`, `$2` and so on.
    fn query(&mut self, sql: &'static str, arguments: &[Value]) -> Result<Vec<Row>>;

    fn begin(&mut self, begin: Begin<'_>) -> Result<()>;

    fn commit(&mut self) -> Result<()>;

    /// Ends what was begun, and keeps nothing of it.
    fn roll_back(&mut self) -> Result<()>;

    fn has_table(&mut self, name: &str) -> Result<bool>;

    /// Runs `script` in a transaction, while no other process runs it.
    fn set_up(&mut self, script: &str) -> Result<()>;
}

#[derive(Clone, Copy)]
pub(super) enum Begin<'a> {
    /// All that follows sees one moment.
    Reading,
    /// Nobody else changes this tree until the end.
    Writing(&'a str),
    /// Nobody else holds this tree until the end.
    Holding(&'a Call, &'a str),
}

#[derive(Debug, Clone)]
pub(super) enum Value {
    Null,
    Integer(i64),
    Text(String),
    Bytes(Bytes),
}

pub(super) type Row = Vec<Value>;

pub(super) fn failed(cause: impl Display) -> Error {
    Error::new(ErrorKind::Io, format!("the store reports: {cause}"))
}

pub(super) fn full() -> Error {
    Error::new(ErrorKind::TooLarge, "there is no room for it: the store's disk is full")
}

pub(super) fn damaged() -> Error {
    Error::new(ErrorKind::Io, "the store's tables hold rows that leashfs did not write")
}
