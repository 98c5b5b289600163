//! The tables, described in `docs/formats.md`.

use super::engine::{Connection, Row, Value, damaged};
use crate::{Error, ErrorKind, Result};

const VERSION: i64 = 1;

pub(super) const SELECT_VERSION: &str = "SELECT version FROM leashfs_schema";

/// Two processes may both find the tables missing, so the second must do no harm.
const TABLES: &str = "
    CREATE TABLE IF NOT EXISTS leashfs_schema (version BIGINT NOT NULL);
    CREATE TABLE IF NOT EXISTS leashfs_entries (
        space TEXT NOT NULL, folder TEXT NOT NULL, name TEXT NOT NULL,
        size BIGINT, modified BIGINT,
        PRIMARY KEY (space, folder, name)
    );
    CREATE TABLE IF NOT EXISTS leashfs_parts (
        space TEXT NOT NULL, folder TEXT NOT NULL, name TEXT NOT NULL,
        part BIGINT NOT NULL, bytes BYTEA NOT NULL,
        PRIMARY KEY (space, folder, name, part)
    );
";

pub(super) fn prepare(connection: &mut dyn Connection) -> Result<()> {
    if !connection.has_table("leashfs_schema")? {
        connection.set_up(&format!(
            "{TABLES} INSERT INTO leashfs_schema SELECT {VERSION} WHERE NOT EXISTS ({SELECT_VERSION});"
        ))?;
    }
    ensure_known(&connection.query(SELECT_VERSION, &[])?)
}

pub(super) fn ensure_known(selected: &[Row]) -> Result<()> {
    match selected.concat()[..] {
        [Value::Integer(VERSION)] => Ok(()),
        [Value::Integer(other)] => Err(Error::new(
            ErrorKind::InvalidConfig,
            format!(
                "this store has schema version {other}, and this leashfs reads version {VERSION}; upgrade leashfs"
            ),
        )),
        _ => Err(damaged()),
    }
}
