//! What the system says of an entry, and how far that can be trusted.

use std::{
    ffi::OsStr,
    hash::{DefaultHasher, Hash, Hasher},
    io,
    os::fd::AsFd,
};

use jiff::Timestamp;
use rustix::fs::{AtFlags, FileType, Statx, StatxAttributes, StatxFlags};

use crate::{disk::folder::Folder, host::clock_tick};

/// Tells one directory from another.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Identity {
    device: (u32, u32),
    inode: u64,
    /// A new directory can get the inode of one that was just removed.
    born: (i64, u32),
    /// A directory that two mounts show can have different things mounted in each.
    mount: u64,
    /// A mount can come and go under a name with no change to the directory that holds it.
    pub is_mounted: bool,
}

/// Changes whenever its entry does. It includes the time of the last change of any kind, which no program can set back.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Stamp(u64);

pub(super) enum Stamped {
    As(Stamp),
    /// It changed within a tick of the clock, so it could change again and keep its stamp.
    TooFresh,
    /// It is no file or directory, or it can be written under another name.
    Never,
}

/// Whether all changes go through this kernel.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Medium {
    Local,
    Shared,
}

/// `None` for filesystems like `/proc`, whose files change while their times don't.
pub(super) fn medium_of(folder: &Folder) -> io::Result<Option<Medium>> {
    // ext2 to ext4, XFS, Btrfs, tmpfs, overlayfs, F2FS, ZFS and bcachefs.
    const LOCAL: [u32; 8] = [
        0xef53,
        0x5846_5342,
        0x9123_683e,
        0x0102_1994,
        0x794c_7630,
        0xf2f5_2010,
        0x2fc1_2fc1,
        0xca45_1a4e,
    ];
    // NFS, CIFS, SMB2, FUSE, 9p and Ceph.
    const SHARED: [u32; 6] =
        [0x6969, 0xff53_4d42, 0xfe53_4d42, 0x6573_5546, 0x0102_1997, 0x00c3_6400];
    let magic = rustix::fs::fstatfs(folder)?.f_type as u32;
    Ok(LOCAL
        .contains(&magic)
        .then_some(Medium::Local)
        .or(SHARED.contains(&magic).then_some(Medium::Shared)))
}

/// Asks a server anew, where the kernel would answer from its cache.
fn statx(at: impl AsFd, name: &OsStr) -> io::Result<Statx> {
    let flags = AtFlags::EMPTY_PATH | AtFlags::SYMLINK_NOFOLLOW | AtFlags::STATX_FORCE_SYNC;
    let fields = StatxFlags::BASIC_STATS | StatxFlags::BTIME | StatxFlags::MNT_ID;
    Ok(rustix::fs::statx(at, name, flags, fields)?)
}

impl Identity {
    pub fn of(folder: &Folder) -> io::Result<Self> {
        let it = statx(folder, "".as_ref())?;
        Ok(Self {
            device: (it.stx_dev_major, it.stx_dev_minor),
            inode: it.stx_ino,
            born: (it.stx_btime.tv_sec, it.stx_btime.tv_nsec),
            mount: it.stx_mnt_id,
            is_mounted: it.stx_attributes.contains(StatxAttributes::MOUNT_ROOT),
        })
    }
}

impl Stamp {
    /// Of the entry `name`, or with no name of the handle itself.
    fn and_status(at: impl AsFd, name: &OsStr) -> Option<(Self, Statx)> {
        let (it, mut hasher) = (statx(at, name).ok()?, DefaultHasher::new());
        let times = [it.stx_mtime, it.stx_ctime].map(|time| (time.tv_sec, time.tv_nsec));
        (it.stx_ino, it.stx_size, it.stx_nlink, it.stx_mode, times).hash(&mut hasher);
        Some((Self(hasher.finish()), it))
    }

    pub fn holds(self, at: impl AsFd, name: &OsStr) -> bool {
        Self::and_status(at, name).is_some_and(|(now, _)| now == self)
    }

    /// For an open file or directory that is about to be read.
    pub fn take(handle: impl AsFd, medium: Medium) -> Stamped {
        let now = Timestamp::now().as_millisecond();
        let Some((stamp, it)) = Self::and_status(handle, "".as_ref()) else {
            return Stamped::Never;
        };
        let changed =
            it.stx_ctime.tv_sec.saturating_mul(1000) + i64::from(it.stx_ctime.tv_nsec / 1_000_000);
        // A server has a clock of its own.
        let tick = clock_tick(medium == Medium::Shared || it.stx_ctime.tv_nsec == 0);
        let is_fresh = u128::from(now.abs_diff(changed)) < tick.as_millis();
        let is_mounted = it.stx_attributes.contains(StatxAttributes::MOUNT_ROOT);
        match FileType::from_raw_mode(it.stx_mode.into()) {
            FileType::RegularFile if it.stx_nlink > 1 || is_mounted => Stamped::Never,
            FileType::RegularFile | FileType::Directory if is_fresh => Stamped::TooFresh,
            FileType::RegularFile | FileType::Directory => Stamped::As(stamp),
            _ => Stamped::Never,
        }
    }
}
