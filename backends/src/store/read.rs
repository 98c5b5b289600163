//! Finding and reading the entries of one tree.

use std::{
    borrow::BorrowMut,
    io::{self, Read, Seek, SeekFrom},
};

use bytes::Bytes;
use jiff::Timestamp;

use super::{
    engine::{Begin, Value, damaged},
    pool::Session,
};
use crate::{Error, File, Kind, Metadata, Result, VPath, Version};

/// A file is stored in parts of this size, so that reading a little of it takes little memory.
pub(super) const PART_BYTES: u64 = 1 << 20;
/// PostgreSQL can't index a key much longer than this.
const FOLDER_BYTES: usize = 1024;

pub(super) struct Tree {
    pub session: Session,
    pub space: String,
}

impl Tree {
    /// The arguments `$1` and `$2`, which pick the entries of a directory.
    pub fn folder(&self, dir: &VPath) -> Vec<Value> {
        let folder = match dir.as_str() {
            long if long.len() > FOLDER_BYTES => Version::of(long.as_bytes()).to_string(),
            short => short.into(),
        };
        vec![Value::Text(self.space.clone()), Value::Text(folder)]
    }

    /// The arguments `$1` to `$3`, which pick one entry, and then `more`.
    pub fn key(&self, path: &VPath, more: impl IntoIterator<Item = Value>) -> Vec<Value> {
        let mut key = self.folder(&path.parent().unwrap_or_default());
        key.push(Value::Text(path.name().unwrap_or_default().into()));
        key.extend(more);
        key
    }

    pub fn find(&mut self, path: &VPath) -> Result<Option<Metadata>> {
        if path.is_root() {
            return Ok(Some(Kind::Directory.into()));
        }
        let sql = "SELECT size, modified FROM leashfs_entries WHERE space = $1 AND folder = $2 AND name = $3";
        self.session.query(sql, &self.key(path, []))?.first().map(|row| metadata(row)).transpose()
    }

    pub fn stat(&mut self, path: &VPath) -> Result<Metadata> {
        self.find(path)?.ok_or_else(|| Error::not_found(path))
    }

    /// The entries of a directory, in path order. Anything else has none.
    pub fn entries(&mut self, dir: &VPath) -> Result<Vec<(String, Metadata)>> {
        let sql =
            "SELECT size, modified, name FROM leashfs_entries WHERE space = $1 AND folder = $2";
        let rows = self.session.query(sql, &self.folder(dir))?.into_iter();
        let entries = rows.map(|mut row| match row.pop() {
            Some(Value::Text(name)) => Ok((name, metadata(&row)?)),
            _ => Err(damaged()),
        });
        let mut entries = entries.collect::<Result<Vec<_>>>()?;
        entries.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        Ok(entries)
    }

    /// The size of the file at `path`.
    pub fn size(&mut self, path: &VPath) -> Result<u64> {
        self.stat(path)?.size.ok_or_else(|| Error::is_a_directory(path))
    }

    pub fn open(mut self, path: &VPath) -> Result<File> {
        // Most files have one part, and one statement sees one moment.
        let sql = "SELECT bytes FROM leashfs_parts WHERE space = $1 AND folder = $2 AND name = $3 AND part = 0 AND length(bytes) < CAST($4 AS BIGINT)";
        let key = self.key(path, [Value::Integer(PART_BYTES as i64)]);
        if let [Value::Bytes(bytes)] = &self.session.query(sql, &key)?.concat()[..] {
            return Ok(bytes.clone().into());
        }
        // A missing file needs no transaction.
        self.size(path)?;
        self.session.begin(Begin::Reading)?;
        let size = self.size(path)?;
        Ok(File { size, source: Box::new(Parts::new(self, path, size)) })
    }

    pub fn content(&mut self, path: &VPath, size: u64) -> Result<Vec<u8>> {
        let mut bytes = Vec::with_capacity(size as usize);
        Parts::new(self, path, size).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    fn part(&mut self, path: &VPath, number: u64) -> Result<Bytes> {
        let sql = "SELECT bytes FROM leashfs_parts WHERE space = $1 AND folder = $2 AND name = $3 AND part = $4";
        let key = self.key(path, [Value::Integer(number as i64)]);
        match &self.session.query(sql, &key)?.concat()[..] {
            [Value::Bytes(bytes)] => Ok(bytes.clone()),
            _ => Err(damaged()),
        }
    }
}

fn metadata(row: &[Value]) -> Result<Metadata> {
    match *row {
        [Value::Null, Value::Null] => Ok(Kind::Directory.into()),
        [Value::Integer(size @ 0..), Value::Integer(modified)] => {
            Ok(Metadata::file(size as u64, Timestamp::from_nanosecond(modified.into()).ok()))
        }
        _ => Err(damaged()),
    }
}

/// Reads a file a part at a time, within a transaction.
pub(super) struct Parts<T> {
    tree: T,
    path: VPath,
    size: u64,
    position: u64,
    /// The part last fetched, and its number.
    part: Option<(u64, Bytes)>,
}

impl<T> Parts<T> {
    pub fn new(tree: T, path: &VPath, size: u64) -> Self {
        Self { tree, path: path.clone(), size, position: 0, part: None }
    }
}

impl<T: BorrowMut<Tree>> Read for Parts<T> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.position >= self.size {
            return Ok(0);
        }
        let number = self.position / PART_BYTES;
        let part = match self.part.take_if(|(held, _)| *held == number) {
            Some((_, part)) => part,
            None => self.tree.borrow_mut().part(&self.path, number).map_err(io::Error::other)?,
        };
        let rest = part.get((self.position % PART_BYTES) as usize..).filter(|it| !it.is_empty());
        let count = rest.ok_or_else(|| io::Error::other(damaged()))?.read(buffer)?;
        (self.part, self.position) = (Some((number, part)), self.position + count as u64);
        Ok(count)
    }
}

impl<T> Seek for Parts<T> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(offset) => self.size.checked_add_signed(offset),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
