//! Writing a file: it is built under the scratch name, synced, and renamed into place.

use std::{
    ffi::OsStr,
    fs,
    io::{self, Write},
    os::unix::fs::{MetadataExt, fchown},
};

use rustix::fs::{Access, AtFlags, Mode};

use super::{
    folder::Folder,
    locate::Place,
    lock::{self, SCRATCH},
};
use crate::{Error, ErrorKind, File, Kind, Put, Result};

pub(super) fn put(place: &Place<'_>, put: &Put, mode_mask: u32) -> Result<()> {
    let (folder, names) = (&place.folder, place.rest().collect::<Vec<_>>());
    let written = match (place.open_file(), names.as_slice()) {
        (Ok((old, metadata)), [name]) => {
            let before = match put.reads() {
                true => File { size: metadata.len(), source: Box::new(old.try_clone()?) }
                    .into_bytes()?,
                false => Vec::new(),
            };
            replace(folder, name, &old, &metadata, &put.content(Some(&before[..]))?)
        }
        (Err(error), [first, below @ ..]) if error.kind() == ErrorKind::NotFound => {
            if let Ok(found) = folder.describe(first) {
                let is_file = !below.is_empty() && matches!(found.kind, Kind::File | Kind::Special);
                return Err(if is_file {
                    Error::parent_is_a_file(place.path)
                } else {
                    place.again()
                });
            }
            let bytes = put.content(None)?;
            match build(folder, &SCRATCH, below, &bytes, mode_mask)
                .and_then(|()| folder.rename_new(&SCRATCH, folder, first))
            {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Err(place.again()),
                created => created.map_err(Error::from),
            }
        }
        (opened, _) => return opened.map(drop),
    };
    if written.is_err() {
        _ = lock::discard_scratch(folder);
    }
    written.and_then(|()| Ok(folder.sync()?))
}

/// Builds a new file with the parents that it lacks, so that all of them appear at once.
fn build(
    folder: &Folder,
    name: &OsStr,
    below: &[&OsStr],
    bytes: &[u8],
    mode_mask: u32,
) -> io::Result<()> {
    let Some((next, below)) = below.split_first() else {
        let mut file = folder.new_file(name, Mode::from_raw_mode((0o666 & mode_mask) as _))?;
        file.write_all(bytes)?;
        return file.sync_all();
    };
    let child = folder.new_child(name, Mode::from_raw_mode(mode_mask as _))?;
    build(&child, next, below, bytes, mode_mask)?;
    child.sync()
}

fn replace(
    folder: &Folder,
    name: &OsStr,
    old: &fs::File,
    metadata: &fs::Metadata,
    bytes: &[u8],
) -> Result<()> {
    // A rename would go through even where the file is read-only.
    rustix::fs::accessat(folder, name, Access::WRITE_OK, AtFlags::EACCESS)
        .map_err(io::Error::from)?;
    let mut new = folder.new_file(
        &SCRATCH,
        Mode::from_raw_mode(metadata.mode() as _) & (Mode::RUSR | Mode::WUSR),
    )?;
    new.write_all(bytes)?;
    // Only root can keep the owner. The group matters where it has rights of its own.
    let (owner, group) = (Some(metadata.uid()), Some(metadata.gid()));
    let group_kept = fchown(&new, owner, group).or_else(|_| fchown(&new, None, group)).is_ok();
    if !group_kept && (metadata.mode() >> 3) & 7 != metadata.mode() & 7 {
        return Err(Error::new(
            ErrorKind::Io,
            "belongs to a group that this user is not in, and would lose it",
        ));
    }
    copy_attributes(old, &new);
    new.set_permissions(metadata.permissions())?;
    new.sync_all()?;
    Ok(folder.rename(&*SCRATCH, folder, name)?)
}

/// Carries over the extended attributes that this user may set. They hold the access control list.
fn copy_attributes(old: &fs::File, new: &fs::File) {
    // The most that Linux allows for the list of names, and for one value.
    const MOST: usize = 64 << 10;
    // A list that the new file inherited from its directory would widen its rights.
    _ = rustix::fs::fremovexattr(new, "system.posix_acl_access");
    let (mut names, mut value) = (Vec::with_capacity(MOST), Vec::with_capacity(MOST));
    _ = rustix::fs::flistxattr(old, rustix::buffer::spare_capacity(&mut names));
    // Capabilities were granted to the old content; any write drops them.
    for name in
        names.split(|&byte| byte == 0).filter(|name| !matches!(*name, b"" | b"security.capability"))
    {
        value.clear();
        if rustix::fs::fgetxattr(old, name, rustix::buffer::spare_capacity(&mut value)).is_ok() {
            _ = rustix::fs::fsetxattr(new, name, &value, rustix::fs::XattrFlags::empty());
        }
    }
}
