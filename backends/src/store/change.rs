//! Changing one tree, in a transaction that has it to itself.

use bytes::Bytes;
use jiff::Timestamp;

use super::{
    engine::{Begin, Value},
    read::{PART_BYTES, Tree},
    schema,
};
use crate::{
    Affected, Call, Change, Check, Create, Error, Kind, Metadata, Put, Rename, Result, VPath,
};

/// A statement on the entries, and the same on their parts.
macro_rules! on_both {
    ($start:literal, $end:literal) => {
        [concat!($start, " leashfs_entries ", $end), concat!($start, " leashfs_parts ", $end)]
    };
}

const DELETE_ONE: [&str; 2] =
    on_both!("DELETE FROM", "WHERE space = $1 AND folder = $2 AND name = $3");
const DELETE_FOLDER: [&str; 2] = on_both!("DELETE FROM", "WHERE space = $1 AND folder = $2");
const MOVE_ONE: [&str; 2] =
    on_both!("UPDATE", "SET folder = $4, name = $5 WHERE space = $1 AND folder = $2 AND name = $3");
const MOVE_FOLDER: [&str; 2] =
    on_both!("UPDATE", "SET folder = $3 WHERE space = $1 AND folder = $2");

impl Tree {
    pub fn apply_all(mut self, call: &Call, changes: &[(VPath, Change)]) -> Result<()> {
        self.session.begin(Begin::Writing(&self.space))?;
        // A newer leashfs may have upgraded the tables since this one connected.
        schema::ensure_known(&self.session.query(schema::SELECT_VERSION, &[])?)?;
        for (path, change) in changes {
            call.check()?;
            match change {
                Change::Put(put) => self.put(path, put),
                Change::Remove(check) => self.remove(path, check),
                Change::Create(create) => self.create(path, create),
                Change::Rename(rename) => self.rename(path, rename),
            }?;
        }
        self.session.commit()
    }

    fn put(&mut self, path: &VPath, put: &Put) -> Result<()> {
        let occupant = self.make_way(path)?;
        let old = match occupant.map(|it| it.size) {
            None => None,
            Some(None) => return Err(Error::is_a_directory(path)),
            Some(Some(size)) if put.reads() => Some(self.content(path, size)?),
            Some(Some(_)) => Some(Vec::new()),
        };
        let bytes = put.content(old.as_deref())?;
        self.clear(path, occupant)?;
        self.insert(path, Some(&bytes))
    }

    fn create(&mut self, path: &VPath, create: &Create) -> Result<()> {
        let occupant = self.make_way(path)?;
        create.admit(occupant)?;
        self.clear(path, occupant)?;
        create.entries.iter().try_for_each(|(entry, bytes)| {
            let content = (entry.metadata.kind != Kind::Directory).then_some(bytes);
            self.insert(&path.join(&entry.path), content)
        })
    }

    fn remove(&mut self, path: &VPath, check: &Check) -> Result<()> {
        if path.is_root() {
            return Err(Error::holds_a_mount(path));
        }
        let entries = self.subtree(path)?;
        check.admit(&entries)?;
        for dir in directories(&entries) {
            self.run(DELETE_FOLDER, self.folder(&path.join(dir)))?;
        }
        self.run(DELETE_ONE, self.key(path, []))
    }

    fn rename(&mut self, from: &VPath, rename: &Rename) -> Result<()> {
        rename.ensure_outside(from)?;
        let Rename { to, consent, .. } = rename;
        let occupant = self.make_way(to)?;
        let entries = self.subtree(from)?;
        consent.admit(&entries, occupant)?;
        self.clear(to, occupant)?;
        for dir in directories(&entries) {
            let new = self.folder(&to.join(dir)).split_off(1);
            self.run(MOVE_FOLDER, [self.folder(&from.join(dir)), new].concat())?;
        }
        self.run(MOVE_ONE, self.key(from, self.key(to, []).split_off(1)))
    }

    /// What is at `path`. If nothing is, it makes the parents that are missing.
    fn make_way(&mut self, path: &VPath) -> Result<Option<Metadata>> {
        let occupant = self.find(path)?;
        for dir in path.parents().take_while(|_| occupant.is_none()) {
            match self.find(&dir)?.map(|it| it.kind) {
                Some(Kind::Directory) => break,
                Some(_) => return Err(Error::parent_is_a_file(path)),
                None => self.insert(&dir, None)?,
            }
        }
        Ok(occupant)
    }

    fn clear(&mut self, path: &VPath, occupant: Option<Metadata>) -> Result<()> {
        occupant.map_or(Ok(()), |_| self.run(DELETE_ONE, self.key(path, [])))
    }

    /// Adds a file, or a directory if there is no content.
    fn insert(&mut self, path: &VPath, content: Option<&Bytes>) -> Result<()> {
        let now = Timestamp::now().as_nanosecond() as i64;
        let details = content.map_or([Value::Null, Value::Null], |bytes| {
            [Value::Integer(bytes.len() as i64), Value::Integer(now)]
        });
        let sql = "INSERT INTO leashfs_entries VALUES ($1, $2, $3, $4, $5)";
        self.session.query(sql, &self.key(path, details))?;
        let Some(bytes) = content else { return Ok(()) };
        // An empty file has one empty part.
        let parts = bytes.chunks(PART_BYTES as usize).chain(bytes.is_empty().then_some(&[][..]));
        for (number, part) in (0..).zip(parts) {
            let part = [Value::Integer(number), Value::Bytes(bytes.slice_ref(part))];
            let sql = "INSERT INTO leashfs_parts VALUES ($1, $2, $3, $4, $5)";
            self.session.query(sql, &self.key(path, part))?;
        }
        Ok(())
    }

    /// The entry at `top` and all below it, in path order.
    fn subtree(&mut self, top: &VPath) -> Result<Vec<Affected>> {
        let mut entries = Vec::new();
        let mut pending = vec![Affected { path: VPath::root(), metadata: self.stat(top)? }];
        while let Some(entry) = pending.pop() {
            if entry.metadata.kind == Kind::Directory {
                let below = self.entries(&top.join(&entry.path))?.into_iter().rev();
                pending.extend(
                    below.map(|(name, metadata)| Affected {
                        path: entry.path.child(&name),
                        metadata,
                    }),
                );
            }
            entries.push(entry);
        }
        Ok(entries)
    }

    fn run(&mut self, statements: [&'static str; 2], arguments: Vec<Value>) -> Result<()> {
        statements.into_iter().try_for_each(|sql| self.session.query(sql, &arguments).map(drop))
    }
}

fn directories(entries: &[Affected]) -> impl Iterator<Item = &VPath> {
    entries.iter().filter(|entry| entry.metadata.kind == Kind::Directory).map(|entry| &entry.path)
}
