//! Files that no disk of this process may open.
//!
//! SQLite's locks belong to the process, and end when it closes any handle on the file. Another
//! process would then take the database for unused, and remove its log with the changes in it.

use std::{
    ffi::OsStr,
    os::fd::AsFd,
    path::{Path, PathBuf},
    sync::{Arc, PoisonError, RwLock, Weak},
};

use crate::{Error, ErrorKind, Result};

static RESERVED: RwLock<Vec<Weak<Path>>> = RwLock::new(Vec::new());

/// Reserves a file until the result and its clones are dropped.
#[cfg_attr(not(feature = "sqlite"), allow(dead_code, reason = "only SQLite needs it"))]
pub(crate) fn reserve(file: PathBuf) -> Arc<Path> {
    let (file, mut all) =
        (Arc::from(file), RESERVED.write().unwrap_or_else(PoisonError::into_inner));
    all.retain(|file| file.strong_count() > 0);
    all.push(Arc::downgrade(&file));
    file
}

pub(crate) fn ensure_free(folder: impl AsFd, name: &OsStr) -> Result<()> {
    let is_it = |file: Arc<Path>| {
        let identity = |it: rustix::fs::Stat| (it.st_dev, it.st_ino);
        file.file_name().is_some_and(|it| it.eq_ignore_ascii_case(name))
            && rustix::fs::stat(&*file).is_ok_and(|reserved| {
                let flags = rustix::fs::AtFlags::SYMLINK_NOFOLLOW;
                rustix::fs::statat(&folder, name, flags).map(identity) == Ok(identity(reserved))
            })
    };
    let all = RESERVED.read().unwrap_or_else(PoisonError::into_inner);
    if all.iter().filter_map(Weak::upgrade).any(is_it) {
        let reason = "belongs to a store that this process uses, so it can't be opened as a file";
        return Err(Error::new(ErrorKind::Denied, reason));
    }
    Ok(())
}
