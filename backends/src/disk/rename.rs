//! Moving, all or nothing.
//!
//! The entry is checked, moved aside, checked again, and then either put back or renamed to its
//! new place. That rename is the commit point.

use std::{ffi::OsStr, io};

use rustix::fs::Mode;

use super::{
    Root, create,
    folder::Folder,
    locate::Place,
    lock::{self, ASIDE},
    put,
    tree::{self, Tree},
};
use crate::{Call, Error, ErrorKind, Rename, Result};

/// `false`, with nothing changed, if the new place is on another filesystem.
pub(super) fn rename(root: &Root, call: &Call, from: &Place<'_>, rename: &Rename) -> Result<bool> {
    rename.ensure_outside(from.path)?;
    let (to, _lock) = root.locate_beside(call, from, &rename.to)?;
    let (occupant, mut names) = (to.occupant()?, to.rest());
    let (parent, (name, _)) = (&from.folder, from.entry()?);
    let admit = |holder: &Folder| {
        let tree = Tree::settled(call, holder, name, from.path)?;
        rename.consent.admit(&tree.affected(), occupant)
    };
    admit(parent)?;
    let first = names.next().unwrap_or_default();
    if occupant.is_some() {
        put::ensure_writable(&to.folder, first)?;
        // The system would do nothing, and report success.
        if parent.has_twin(name, &to.folder, first)? {
            let reason = "is the same file as the destination; delete the name that should go";
            return Err(Error::new(ErrorKind::InvalidArgument, reason));
        }
    }

    let (aside, mut is_elsewhere) = (parent.new_child(&ASIDE, Mode::RWXU)?, false);
    let commit = |folder: &Folder, new_name: &OsStr| {
        tree::shift(parent, name, &aside, 0)?;
        admit(&aside)?;
        let renamed = match occupant {
            Some(_) => aside.rename(name, folder, new_name),
            None => aside.rename_new(name, folder, new_name),
        };
        renamed.map_err(|error| {
            is_elsewhere = error.kind() == io::ErrorKind::CrossesDevices;
            if error.kind() == io::ErrorKind::AlreadyExists { to.again() } else { error.into() }
        })
    };
    let moved = create::nest(&to.folder, first, &mut names, root.mode_mask, commit)
        .and_then(|()| Ok(to.folder.sync()?));
    lock::restore_aside(parent)?;
    if is_elsewhere { Ok(false) } else { moved.map(|()| true) }
}
