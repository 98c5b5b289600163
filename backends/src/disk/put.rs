//! Writing a file: it is built under the scratch name, synced, and renamed into place.

use std::{
    ffi::OsStr,
    fs,
    io::{self, Write},
    os::unix::fs::{MetadataExt, fchown},
};

use async_lock::Semaphore;
use rustix::fs::{Access, AtFlags, Mode, StatVfs};

use super::{
    create,
    folder::Folder,
    index,
    locate::Place,
    lock::{self, SCRATCH},
};
use crate::{Error, ErrorKind, File, Put, Result, limits};

pub(super) fn put(place: &Place<'_>, put: &Put, mode_mask: u32) -> Result<()> {
    if place.occupant()?.is_none() {
        let bytes = put.content(None)?;
        return create::land(place, mode_mask, |folder, name| {
            Ok(create::file(folder, name, &bytes, 0o666 & mode_mask)?)
        });
    }
    let (old, metadata) = place.open_file().map_err(|error| match error.kind() {
        ErrorKind::NotFound => place.again(),
        _ => error,
    })?;
    let before = match put.reads() {
        true => File { size: metadata.len(), source: Box::new(old.try_clone()?) }.into_bytes()?,
        false => Vec::new(),
    };
    let (folder, bytes) = (&place.folder, put.content(Some(&before[..]))?);
    let name = place.rest().next().unwrap_or_default();
    if let Err(error) = replace(folder, name, &old, &metadata, &bytes) {
        _ = lock::discard_scratch(folder);
        return Err(error);
    }
    folder.sync()?;
    release(old, folder);
    Ok(())
}

/// Closing a replaced file frees its blocks, which can take as long as both syncs. Nobody need wait
/// for that, unless the next write may need the room, or on NFS and FUSE, where the file goes by
/// a hidden name until it is closed.
fn release(old: fs::File, folder: &Folder) {
    static CLOSING: Semaphore = Semaphore::new(4);
    let has_room = |it: StatVfs| it.f_bavail.saturating_mul(it.f_frsize) > 2 * limits::FILE_BYTES;
    if index::is_local(folder)
        && rustix::fs::fstatvfs(folder).is_ok_and(has_room)
        && let Some(permit) = CLOSING.try_acquire()
    {
        blocking::unblock(move || drop((old, permit))).detach();
    }
}

/// A rename would go through even where the file is read-only.
pub(super) fn ensure_writable(folder: &Folder, name: &OsStr) -> io::Result<()> {
    Ok(rustix::fs::accessat(folder, name, Access::WRITE_OK, AtFlags::EACCESS)?)
}

fn replace(
    folder: &Folder,
    name: &OsStr,
    old: &fs::File,
    metadata: &fs::Metadata,
    bytes: &[u8],
) -> Result<()> {
    ensure_writable(folder, name)?;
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

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::{fs, thread, time::Duration};

    use futures_lite::future::block_on;

    use crate::{Disk, Operations};

    #[test]
    fn replaced_files_are_closed() {
        let host = tempfile::tempdir().unwrap();
        let disk = Disk::new(host.path()).unwrap();
        let held = || {
            let handles = fs::read_dir("/proc/self/fd").unwrap().flatten();
            let targets = handles.flat_map(|handle| fs::read_link(handle.path()));
            targets.filter(|target| target.parent() == Some(disk.host())).count()
        };
        for _ in 0..50 {
            block_on(disk.write("/a", "text")).unwrap();
            assert!(held() <= 4);
        }
        let is_freed = |_| {
            thread::sleep(Duration::from_millis(10));
            held() == 0
        };
        assert!((0..3000).any(is_freed));
    }
}
