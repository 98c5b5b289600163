//! Deleting, all or nothing.
//!
//! A directory is checked, moved aside, checked again, and then either put back or renamed to the
//! scratch name. That rename is the commit point.

use std::{ffi::OsStr, io};

use rustix::fs::{Access, AtFlags, Mode};

use super::{
    folder::Folder,
    locate::Place,
    lock::{self, ASIDE, SCRATCH},
    tree::{self, Tree},
};
use crate::{Call, Check, Error, ErrorKind, Kind, Result};

pub(super) fn remove(call: &Call, place: &Place<'_>, check: &Check) -> Result<()> {
    if place.path.is_root() {
        return Err(Error::holds_a_mount(place.path));
    }
    let (parent, (name, _)) = (&place.folder, place.entry()?);
    let admitted = |holder: &Folder, name: &OsStr| {
        let tree = Tree::settled(call, holder, name, place.path)?;
        let verdict = check.admit(&tree.affected());
        // Who only asks must hear the system's answer too. A move needs less than a delete.
        if !check.reads() && verdict.as_ref().is_err_and(Error::was_only_asked) {
            ensure_removable(holder, [(name, &tree)])?;
        }
        verdict.map(|()| tree)
    };
    let tree = admitted(parent, name)?;
    if tree.entries.is_empty() {
        tree.purge(parent, name)?;
        return Ok(parent.sync()?);
    }
    ensure_removable(parent, [(name, &tree)])?;

    match parent.new_child(&ASIDE, Mode::RWXU) {
        Ok(aside) => {
            let tree = commit_by_aside(parent, &aside, name, admitted)?;
            purge(&tree, &aside, name, parent, name)?;
            Ok(parent.remove_dir(&*SCRATCH)?)
        }
        // A full disk has no room for a directory, and deleting is the way out of it.
        Err(error)
            if matches!(
                error.kind(),
                io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded
            ) =>
        {
            match parent.rename_new(name, parent, &SCRATCH) {
                // Overlayfs renames no directory of a lower layer, so there it does take room.
                Err(refusal) if refusal.kind() == io::ErrorKind::CrossesDevices => Err(error)?,
                renamed => renamed?,
            }
            let put_back = |refusal| {
                parent.rename_new(&SCRATCH, parent, name).map_or_else(Error::from, |()| refusal)
            };
            purge(&admitted(parent, &SCRATCH).map_err(put_back)?, parent, &SCRATCH, parent, name)?;
            Ok(parent.sync()?)
        }
        Err(error) => Err(error.into()),
    }
}

fn commit_by_aside(
    parent: &Folder,
    aside: &Folder,
    name: &OsStr,
    admitted: impl Fn(&Folder, &OsStr) -> Result<Tree>,
) -> Result<Tree> {
    let commit = || {
        tree::shift(parent, name, aside, 0)?;
        let tree = admitted(aside, name)?;
        parent.rename_new(&ASIDE, parent, &SCRATCH)?;
        Ok(tree)
    };
    let committed = commit();
    if committed.is_ok() {
        parent.sync()?
    } else {
        lock::restore_aside(parent)?
    }
    committed
}

/// Purges the tree that was `name` in `parent`, and is now `held` in `holder`.
fn purge(tree: &Tree, holder: &Folder, held: &OsStr, parent: &Folder, name: &OsStr) -> Result<()> {
    let purged = match tree.purge(holder, held) {
        // Another program wrote into the tree after the last check. Its entries stay, as if it had come later.
        Err(error) if error.kind() == io::ErrorKind::DirectoryNotEmpty => {
            holder.rename_new(held, parent, name)
        }
        purged => purged,
    };
    purged.map_err(|error| {
        if !lock::is_shortage(&error) {
            _ = lock::shelve(parent, &SCRATCH);
        }
        Error::new(
            ErrorKind::Io,
            format!("was deleted, but some of it remains on the disk under a hidden name: {error}"),
        )
    })
}

/// Asks beforehand whether the system will let these entries go. The refusal names none of them,
/// because rules may hide them.
fn ensure_removable<'a>(
    folder: &Folder,
    entries: impl IntoIterator<Item = (&'a OsStr, &'a Tree)>,
) -> Result<()> {
    let refuse = |cause: &str| {
        Err(Error::new(ErrorKind::Io, format!("nothing was deleted, because {cause}")))
    };
    if rustix::fs::accessat(folder, ".", Access::WRITE_OK | Access::EXEC_OK, AtFlags::EACCESS)
        .is_err()
    {
        return refuse("the system does not let this user change a directory involved");
    }
    let (holder, user) = (folder.stat(".".as_ref())?, rustix::process::geteuid());
    let owners_only = Mode::from_raw_mode(holder.st_mode).contains(Mode::SVTX)
        && !user.is_root()
        && holder.st_uid != user.as_raw();
    for (name, tree) in entries {
        if owners_only && folder.stat(name)?.st_uid != user.as_raw() {
            return refuse("an entry in a sticky directory belongs to another user");
        }
        if is_pinned(folder, name)
            || (tree.metadata.kind == Kind::Directory && folder.stat(name)?.st_dev != holder.st_dev)
        {
            return refuse("an entry is immutable, or has another filesystem mounted on it");
        }
        if !tree.entries.is_empty() {
            let below: Vec<_> =
                tree.entries.iter().map(|(name, tree)| (name.as_os_str(), tree)).collect();
            ensure_removable(&folder.child(name)?, below)?;
        }
    }
    Ok(())
}

#[cfg(target_os = "linux")]
fn is_pinned(folder: &Folder, name: &OsStr) -> bool {
    use rustix::fs::{StatxAttributes as Is, StatxFlags};
    rustix::fs::statx(folder, name, AtFlags::SYMLINK_NOFOLLOW, StatxFlags::empty()).is_ok_and(
        |found| found.stx_attributes.intersects(Is::IMMUTABLE | Is::APPEND | Is::MOUNT_ROOT),
    )
}

#[cfg(not(target_os = "linux"))]
fn is_pinned(_: &Folder, _: &OsStr) -> bool {
    false
}
