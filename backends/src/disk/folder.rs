//! A handle on one directory. It takes single names and follows no link.

use std::{
    ffi::OsStr,
    fs, io,
    ops::{Deref, Range},
    os::{
        fd::{AsFd, BorrowedFd, OwnedFd},
        unix::ffi::OsStrExt,
    },
};

use cap_fs_ext::DirExt;
use cap_std::fs::Dir;
use jiff::Timestamp;
use rustix::fs::{AtFlags, FileType, Mode, OFlags, Stat};

use crate::{Kind, Metadata};

#[derive(Debug)]
pub(super) struct Folder {
    dir: Dir,
    portable: bool,
}

/// The entries of a directory, with all their names in one buffer.
#[derive(Default)]
pub(super) struct Listing {
    names: Vec<u8>,
    entries: Vec<(Range<usize>, Kind)>,
}

impl Folder {
    pub fn new(dir: Dir, portable: bool) -> Self {
        Self { dir, portable }
    }

    /// A handle for passing through, which needs no right to list.
    pub fn through(&self, name: &OsStr) -> io::Result<Self> {
        Ok(Self::new(self.dir.open_dir_nofollow(name)?, self.portable))
    }

    /// A handle that can also be listed, locked and synced.
    pub fn child(&self, name: &OsStr) -> io::Result<Self> {
        Ok(Self::new(self.open_at(name, OFlags::DIRECTORY, Mode::empty())?.into(), self.portable))
    }

    /// Such a handle on this directory, with a lock and a listing position of its own.
    pub fn reopen(&self) -> io::Result<Self> {
        self.child(".".as_ref())
    }

    /// Opens without blocking, because a pipe may have taken the file's place.
    pub fn file(&self, name: &OsStr) -> io::Result<fs::File> {
        crate::reserved::ensure_free(self, name).map_err(io::Error::other)?;
        Ok(self.open_at(name, OFlags::NONBLOCK | OFlags::NOCTTY, Mode::empty())?.into())
    }

    pub fn new_file(&self, name: &OsStr, mode: Mode) -> io::Result<fs::File> {
        Ok(self.open_at(name, OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL, mode)?.into())
    }

    pub fn new_child(&self, name: &OsStr, mode: Mode) -> io::Result<Self> {
        rustix::fs::mkdirat(self, name, mode)?;
        self.child(name)
    }

    fn open_at(&self, name: &OsStr, flags: OFlags, mode: Mode) -> io::Result<OwnedFd> {
        Ok(rustix::fs::openat(self, name, flags | OFlags::NOFOLLOW | OFlags::CLOEXEC, mode)?)
    }

    pub fn stat(&self, name: &OsStr) -> io::Result<Stat> {
        Ok(rustix::fs::statat(self, name, AtFlags::SYMLINK_NOFOLLOW)?)
    }

    /// Whether both handles are on one directory.
    pub fn is(&self, other: &Self) -> io::Result<bool> {
        self.has_twin(".".as_ref(), other, ".".as_ref())
    }

    /// Whether two names lead to one entry.
    pub fn has_twin(&self, name: &OsStr, other: &Self, other_name: &OsStr) -> io::Result<bool> {
        let (ours, theirs) = (self.stat(name)?, other.stat(other_name)?);
        Ok((ours.st_dev, ours.st_ino) == (theirs.st_dev, theirs.st_ino))
    }

    pub fn describe(&self, name: &OsStr) -> io::Result<Metadata> {
        let stat = self.stat(name)?;
        let metadata = match kind_of(FileType::from_raw_mode(stat.st_mode)) {
            Kind::File => Metadata::file(
                stat.st_size as u64,
                Timestamp::new(stat.st_mtime, stat.st_mtime_nsec as i32).ok(),
            ),
            other => other.into(),
        };
        #[allow(clippy::useless_conversion, reason = "the type differs between systems")]
        Ok(Metadata { mode: Some(u32::from(stat.st_mode) & 0o777), ..metadata })
    }

    pub fn sync(&self) -> io::Result<()> {
        match rustix::fs::fsync(self) {
            // Some shared and FUSE filesystems can't sync a directory.
            Err(rustix::io::Errno::INVAL) => Ok(()),
            done => Ok(done?),
        }
    }

    /// Renames, but never over an existing entry.
    pub fn rename_new(&self, name: &OsStr, to: &Self, new_name: &OsStr) -> io::Result<()> {
        match rustix::fs::renameat_with(
            self,
            name,
            to,
            new_name,
            rustix::fs::RenameFlags::NOREPLACE,
        ) {
            // NFS and some FUSE filesystems lack the flag.
            Err(rustix::io::Errno::INVAL) if to.stat(new_name).is_ok() => {
                Err(io::ErrorKind::AlreadyExists.into())
            }
            Err(rustix::io::Errno::INVAL) => self.rename(name, to, new_name),
            done => Ok(done?),
        }
    }

    /// Lists a handle that has not been listed yet. Never inlined, to keep its buffer out of recursive callers.
    #[inline(never)]
    pub fn list(&self) -> io::Result<Listing> {
        // Room for most directories: growing would cost more than their names do.
        let mut listing =
            Listing { names: Vec::with_capacity(768), entries: Vec::with_capacity(40) };
        #[cfg(target_os = "linux")]
        if !self.portable {
            let mut buffer = [std::mem::MaybeUninit::uninit(); 16 << 10];
            let mut entries = rustix::fs::RawDir::new(self, &mut buffer);
            while let Some(entry) = entries.next().transpose()? {
                self.note(&mut listing, entry.file_name().to_bytes(), entry.file_type())?;
            }
            return Ok(listing);
        }
        for entry in self.dir.entries()? {
            self.note(&mut listing, entry?.file_name().as_bytes(), FileType::Unknown)?;
        }
        Ok(listing)
    }

    fn note(&self, listing: &mut Listing, name: &[u8], file_type: FileType) -> io::Result<()> {
        let kind = match (name, file_type) {
            (b"." | b"..", _) => return Ok(()),
            (_, FileType::Unknown) => match self.describe(OsStr::from_bytes(name)) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
                found => found?.kind,
            },
            (_, known) => kind_of(known),
        };
        let start = listing.names.len();
        listing.names.extend_from_slice(name);
        listing.entries.push((start..listing.names.len(), kind));
        Ok(())
    }
}

fn kind_of(file_type: FileType) -> Kind {
    match file_type {
        FileType::RegularFile => Kind::File,
        FileType::Directory => Kind::Directory,
        FileType::Symlink => Kind::Link,
        _ => Kind::Special,
    }
}

impl Listing {
    pub fn iter(&self) -> impl Iterator<Item = (&OsStr, Kind)> {
        self.entries
            .iter()
            .map(|(range, kind)| (OsStr::from_bytes(&self.names[range.clone()]), *kind))
    }
}

impl Deref for Folder {
    type Target = Dir;

    fn deref(&self) -> &Dir {
        &self.dir
    }
}

impl AsFd for Folder {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.dir.as_fd()
    }
}
