//! Keeping host paths from a command, where they lie inside what it can see.

use std::{
    collections::{BTreeMap, BTreeSet},
    ffi::OsString,
    fs, io,
    os::unix::fs::{DirBuilderExt, MetadataExt},
    path::{Path, PathBuf},
};

use super::walls;
use crate::{Command, Error, ErrorKind, Result, links_to, name::SETTINGS_FOLDER, real_path};

/// Marks an empty directory that is there only to be mounted on.
const PLACEHOLDER_MODE: u32 = 0o1700;

/// The mounts that cover the masked paths. They hold while this lives.
#[derive(Default)]
pub(super) struct Masks {
    /// The directories above a mask. Mounted on themselves, they can't be renamed from under it.
    pins: BTreeSet<(PathBuf, PathBuf)>,
    /// By the path inside: the host path, and whether it is hidden or only read-only.
    covers: BTreeMap<PathBuf, (PathBuf, bool)>,
    placeholders: Vec<Placeholder>,
}

impl Masks {
    pub fn new(folder: &Path, command: &Command) -> Result<Self> {
        let (mut masks, settings) = (Self::default(), folder.join(SETTINGS_FOLDER));
        let asked = command.masks.iter().map(|mask| (mask.host.as_path(), mask.hides));
        for (host, hides) in [(settings.as_path(), true)].into_iter().chain(asked) {
            masks.add(folder, command, &std::path::absolute(host)?, hides)?;
        }
        Ok(masks)
    }

    fn add(&mut self, folder: &Path, command: &Command, host: &Path, hides: bool) -> Result<()> {
        let real = real_path(host);
        if hides && real.exists() {
            for place in walls::in_system(command, &real) {
                self.cover(place.clone(), &place, true);
            }
        }
        if real == folder || (hides && folder.starts_with(&real)) {
            return Err(unmaskable("its folder is, or lies in, one of leashfs's own"));
        }
        if !command.changes_files() {
            if let Some(place) =
                walls::in_workspace(folder, &real).filter(|_| hides && real.exists())
            {
                self.cover(place, &real, true);
            }
            return Ok(());
        }
        if let Some(link) = self.open_link(folder, host) {
            let cause = format!(
                "{} is a link to one of leashfs's own files, and a command could replace it",
                link.display()
            );
            return Err(unmaskable(&cause));
        }
        let missing = real.ancestors().take_while(|path| !path.exists()).last();
        let target = missing.unwrap_or(&real);
        let Some(place) = walls::in_workspace(folder, target) else { return Ok(()) };
        if !self.is_covered(&place) {
            self.placeholders.extend(Placeholder::hold(target)?);
        }
        for above in target.ancestors().skip(1).take_while(|&above| above != folder) {
            self.pins.extend(walls::in_workspace(folder, above).map(|place| (place, above.into())));
        }
        self.cover(place, target, hides);
        Ok(())
    }

    /// A link on the way to `host` that lies in the folder, under no mask. A link can't be mounted on.
    fn open_link(&self, folder: &Path, host: &Path) -> Option<PathBuf> {
        let mut places =
            links_to(host).into_iter().filter_map(|link| walls::in_workspace(folder, &link));
        places.find(|place| !place.parent().is_some_and(|holder| self.is_covered(holder)))
    }

    fn is_covered(&self, place: &Path) -> bool {
        place.ancestors().any(|above| self.covers.contains_key(above))
    }

    fn cover(&mut self, place: PathBuf, host: &Path, hides: bool) {
        self.covers.entry(place).or_insert_with(|| (host.into(), false)).1 |= hides;
    }

    /// In path order, so that a mount comes after those above it.
    pub fn arguments(&self) -> Vec<OsString> {
        let mut arguments: Vec<OsString> = Vec::new();
        let mut mount = |how: &str, from: &Path, place: &Path| {
            arguments.extend([how.into(), from.into(), place.into()]);
        };
        for (place, host) in self.pins.iter().filter(|(place, _)| !self.is_covered(place)) {
            mount("--bind", host, place);
        }
        let is_hidden = |place: &Path| self.covers.get(place).is_some_and(|(_, hides)| *hides);
        let mut folders = Vec::new();
        for (place, (host, hides)) in &self.covers {
            match hides {
                _ if place.ancestors().skip(1).any(is_hidden) => {}
                false => mount("--ro-bind", host, place),
                true if host.is_dir() => folders.push(place),
                // On a mount without devices, this can't even be opened.
                true => mount("--ro-bind", "/dev/null".as_ref(), place),
            }
        }
        for place in folders {
            arguments.extend(["--tmpfs".into(), place.into(), "--remount-ro".into(), place.into()]);
        }
        arguments
    }
}

fn unmaskable(cause: &str) -> Error {
    Error::new(ErrorKind::Denied, format!("the command can't run in this sandbox: {cause}"))
}

/// An empty directory where a masked path does not exist. Removing it would lift the mask of every
/// command that runs, so each holds a shared lock on it, and the last one removes it.
struct Placeholder {
    path: PathBuf,
    handle: fs::File,
}

impl Placeholder {
    /// `None` if something real is at `path`.
    fn hold(path: &Path) -> io::Result<Option<Self>> {
        loop {
            match fs::DirBuilder::new().mode(PLACEHOLDER_MODE).create(path) {
                Err(error) if !path.exists() && error.kind() != io::ErrorKind::AlreadyExists => {
                    return Err(error);
                }
                _ => {}
            }
            match Self::lock(path) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                held => return held,
            }
        }
    }

    fn lock(path: &Path) -> io::Result<Option<Self>> {
        let found = path.symlink_metadata()?;
        let is_marked = found.is_dir() && found.mode() & 0o1777 == PLACEHOLDER_MODE;
        if !is_marked || path.read_dir()?.next().is_some() {
            return Ok(None);
        }
        let handle = fs::File::open(path)?;
        handle.lock_shared()?;
        if handle.metadata()?.nlink() == 0 {
            return Err(io::ErrorKind::NotFound.into());
        }
        Ok(Some(Self { path: path.into(), handle }))
    }
}

impl Drop for Placeholder {
    fn drop(&mut self) {
        // Closing is not enough while a child process, forked meanwhile, shares the handle.
        _ = self.handle.unlock();
        let is_there = || self.handle.metadata().is_ok_and(|it| it.nlink() > 0);
        if self.handle.try_lock().is_ok() && is_there() {
            _ = fs::remove_dir(&self.path);
        }
        _ = self.handle.unlock();
    }
}
