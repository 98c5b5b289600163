//! Reading, moving and purging whole trees.

use std::{
    ffi::{OsStr, OsString},
    io::{self, ErrorKind::*},
};

use rustix::fs::{Gid, Mode, Uid};

use super::{folder::Folder, lock};
use crate::{
    Affected, Call, Error, ErrorKind, Kind, Metadata, Result, VPath, limits, name::is_temporary,
};

/// An entry with all that was below it when it was read.
pub(super) struct Tree {
    pub metadata: Metadata,
    pub entries: Vec<(OsString, Tree)>,
}

impl Tree {
    /// Reads the entry that is or was at `path`, once no delete below it is undecided.
    pub fn settled(call: &Call, holder: &Folder, name: &OsStr, path: &VPath) -> io::Result<Self> {
        let before = |folder: &Folder| call.check().and_then(|()| lock::settle(call, folder));
        Self::read(holder, name, holder.describe(name)?.kind, path.names().count(), &before)
    }

    /// Reads the entry `name`, which lies at `depth`. `before` sees each directory before it is listed.
    pub fn read(
        parent: &Folder,
        name: &OsStr,
        kind: Kind,
        depth: usize,
        before: &dyn Fn(&Folder) -> Result<()>,
    ) -> io::Result<Self> {
        if depth > limits::PATH_DEPTH {
            let reason =
                format!("holds entries deeper than the limit of {} levels", limits::PATH_DEPTH);
            return Err(io::Error::other(Error::new(ErrorKind::TooLarge, reason)));
        }
        let mut entries = Vec::new();
        if kind == Kind::Directory {
            let folder = parent.child(name)?;
            before(&folder).map_err(io::Error::other)?;
            for (name, kind) in folder.list()?.iter() {
                entries
                    .push((name.to_owned(), Self::read(&folder, name, kind, depth + 1, before)?));
            }
            entries.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        }
        let metadata = if kind == Kind::File { parent.describe(name)? } else { kind.into() };
        Ok(Self { metadata, entries })
    }

    /// The entries for a [`Check`](crate::Check).
    pub fn affected(&self) -> Vec<Affected> {
        let mut all = Vec::new();
        self.collect(VPath::root(), &mut all);
        all
    }

    fn collect(&self, path: VPath, all: &mut Vec<Affected>) {
        all.push(Affected { path: path.clone(), metadata: self.metadata });
        for (name, tree) in &self.entries {
            let name = name.to_string_lossy();
            if !is_temporary(&name) {
                tree.collect(path.child(&name), all);
            }
        }
    }

    /// Removes the entries that were read, and no others. If others have come, it fails with
    /// `DirectoryNotEmpty` once they and their parents are all that is left.
    pub fn purge(&self, parent: &Folder, name: &OsStr) -> io::Result<()> {
        if self.metadata.kind != Kind::Directory {
            return parent.remove_file(name);
        }
        let folder = parent.child(name)?;
        for (name, tree) in &self.entries {
            match tree.purge(&folder, name) {
                Err(error) if !matches!(error.kind(), NotFound | DirectoryNotEmpty) => {
                    return Err(error);
                }
                _ => {}
            }
        }
        parent.remove_dir(name)
    }
}

/// Moves an entry to another directory. A directory that can't be renamed (overlayfs refuses one
/// from a lower layer) or that exists at both ends moves entry by entry, so a shift back undoes
/// a shift that stopped anywhere.
pub(super) fn shift(from: &Folder, name: &OsStr, to: &Folder, depth: usize) -> io::Result<()> {
    let refusal = match from.rename_new(name, to, name) {
        Err(error)
            if matches!(error.kind(), CrossesDevices | AlreadyExists)
                && depth <= limits::PATH_DEPTH =>
        {
            error
        }
        done => return done,
    };
    let is_directory =
        |folder: &Folder| folder.describe(name).map(|found| found.kind == Kind::Directory);
    if !is_directory(from)? || !is_directory(to).unwrap_or(true) {
        return Err(refusal);
    }
    let source = from.child(name)?;
    let target = to.child(name).or_else(|_| new_twin(&source, to, name))?;
    shift_entries(&source, &target, depth + 1)?;
    from.remove_dir(name)
}

/// Shifts as much as it can, and reports the first failure.
pub(super) fn shift_entries(from: &Folder, to: &Folder, depth: usize) -> io::Result<()> {
    let shifted: Vec<_> =
        from.list()?.iter().map(|(name, _)| shift(from, name, to, depth)).collect();
    shifted.into_iter().collect()
}

fn new_twin(original: &Folder, parent: &Folder, name: &OsStr) -> io::Result<Folder> {
    let (stat, twin) = (rustix::fs::fstat(original)?, parent.new_child(name, Mode::RWXU)?);
    // Only root can give a directory away.
    _ = rustix::fs::fchown(
        &twin,
        Some(Uid::from_raw(stat.st_uid)),
        Some(Gid::from_raw(stat.st_gid)),
    );
    rustix::fs::fchmod(&twin, Mode::from_raw_mode(stat.st_mode))?;
    Ok(twin)
}
