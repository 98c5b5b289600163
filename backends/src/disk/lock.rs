//! Taking turns between processes, and mending what a killed one left.
//!
//! A change holds an advisory lock on the directory itself, so there is no lock file. Under it,
//! the change may use two fixed names there. Whoever finds them with the lock free finds leftovers.

use std::{
    ffi::{OsStr, OsString},
    io,
    sync::LazyLock,
};

use rustix::{fs::Mode, io::Errno};

use super::{folder::Folder, tree};
use crate::{
    CONFIG_FILE, Call, Result, SETTINGS_FOLDER, flock::Flock, fold, limits, name::TEMPORARY_PREFIX,
};

/// A file being written, or a tree being purged. A leftover is thrown away.
pub(super) static SCRATCH: LazyLock<OsString> = LazyLock::new(|| own_name(""));
/// Holds a tree whose delete is not decided yet. A leftover is put back.
pub(super) static ASIDE: LazyLock<OsString> = LazyLock::new(|| own_name("-aside"));

/// The user is in the name because, in a folder like `/tmp`, one can't remove another's leftovers.
fn own_name(suffix: &str) -> OsString {
    format!("{TEMPORARY_PREFIX}{}{suffix}", rustix::process::geteuid().as_raw()).into()
}

pub(super) type Lock = Flock<Folder>;

/// Waits for the directory's lock, then mends the directory.
pub(super) fn take(call: &Call, folder: &Folder) -> Result<Lock> {
    let lock = Flock::take(call, folder.reopen()?)?;
    discard_scratch(&lock.0)?;
    if lock.0.child(&ASIDE).is_ok_and(|aside| brings_settings(&aside, &lock.0, 0)) {
        shelve(&lock.0, &ASIDE)?;
    }
    restore_aside(&lock.0)?;
    Ok(lock)
}

/// Before a directory is read: waits for an undecided delete in it, or undoes a killed one.
pub(super) fn settle(call: &Call, folder: &Folder) -> Result<()> {
    if folder.stat(&ASIDE).is_ok() { take(call, folder).map(drop) } else { Ok(()) }
}

/// Purges a leftover, or shelves one that won't go.
pub(super) fn discard_scratch(folder: &Folder) -> io::Result<()> {
    let Ok(metadata) = folder.describe(&SCRATCH) else { return Ok(()) };
    let purged = tree::Tree::read(folder, &SCRATCH, metadata.kind, 0, &|_| Ok(()))
        .and_then(|tree| tree.purge(folder, &SCRATCH));
    match purged {
        Err(error) if is_shortage(&error) => return Err(error),
        // On a read-only filesystem it can't even be renamed, and reads must go on.
        Err(_) => _ = shelve(folder, &SCRATCH),
        Ok(()) => {}
    }
    Ok(())
}

/// Whether the failure will pass, so that a later change can finish the work.
pub(super) fn is_shortage(error: &io::Error) -> bool {
    matches!(Errno::from_io_error(error), Some(Errno::MFILE | Errno::NFILE | Errno::NOMEM))
}

pub(super) fn restore_aside(folder: &Folder) -> io::Result<()> {
    if is_planted(folder, &ASIDE) {
        _ = shelve(folder, &ASIDE);
        return Ok(());
    }
    let aside = match folder.child(&ASIDE) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
        Err(error) if error.kind() == io::ErrorKind::NotADirectory => {
            return shelve(folder, &ASIDE);
        }
        aside => aside?,
    };
    match tree::shift_entries(&aside, folder, 0) {
        // Another program has taken one of the names. Neither version may be lost.
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => shelve(folder, &ASIDE)?,
        shifted => shifted.and_then(|()| folder.remove_dir(&*ASIDE))?,
    }
    folder.sync()
}

/// Whether putting `aside` back would add to `folder` an entry that says what an agent may do.
/// A command in a sandbox can forge a leftover, and would get round its masks with one.
fn brings_settings(aside: &Folder, folder: &Folder, depth: usize) -> bool {
    let is_settings =
        |name: &OsStr| [CONFIG_FILE, SETTINGS_FOLDER].contains(&&*fold(&name.to_string_lossy()));
    aside.list().is_ok_and(|listing| {
        listing.iter().any(|(name, _)| match (aside.child(name), folder.child(name)) {
            _ if is_settings(name) || depth > limits::PATH_DEPTH => true,
            (Ok(from), Ok(to)) => brings_settings(&from, &to, depth + 1),
            _ => false,
        })
    })
}

/// In a folder like `/tmp` anyone can take our name, and putting that back would move their files
/// into our directories. Elsewhere the owner proves nothing: shared filesystems make it up.
fn is_planted(folder: &Folder, name: &OsStr) -> bool {
    let Ok(entry) = folder.stat(name) else { return false };
    entry.st_uid != rustix::process::geteuid().as_raw()
        && rustix::fs::fstat(folder).is_ok_and(|holder| {
            Mode::from_raw_mode(holder.st_mode).contains(Mode::SVTX)
                && holder.st_uid != entry.st_uid
        })
}

/// Frees a fixed name, and keeps what it holds, still hidden, for a person to look at.
pub(super) fn shelve(folder: &Folder, name: &OsStr) -> io::Result<()> {
    folder.rename_new(
        name,
        folder,
        &own_name(&format!("-kept-{}", jiff::Timestamp::now().as_nanosecond())),
    )
}
