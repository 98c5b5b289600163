//! From a path to a directory handle, one name at a time. A link is reported, never followed.

use std::{
    ffi::OsStr,
    fs, io,
    path::{Component, Path},
};

use rustix::io::Errno;

use super::{
    Root,
    folder::Folder,
    lock::{self, Lock},
};
use crate::{Call, Error, ErrorKind, Kind, Metadata, Result, VPath};

/// Where a path leads.
pub(super) struct Place<'a> {
    root: &'a Root,
    pub path: &'a VPath,
    /// The deepest parent that exists.
    pub folder: Folder,
    /// How many names lead to `folder`.
    depth: usize,
}

impl Root {
    pub fn locate<'a>(&'a self, call: &Call, path: &'a VPath) -> Result<Place<'a>> {
        let mut place =
            Place { root: self, path, folder: self.folder.through(".".as_ref())?, depth: 0 };
        let mut parents = path.names();
        parents.next_back();
        lock::settle(call, &place.folder)?;
        for name in parents {
            match place.folder.through(name.as_ref()) {
                Ok(folder) => (place.folder, place.depth) = (folder, place.depth + 1),
                Err(error) if error.kind() == io::ErrorKind::NotFound => break,
                Err(error) if is_other_kind(&error) => match place.folder.describe(name.as_ref()) {
                    Ok(Metadata { kind: Kind::File | Kind::Special, .. }) => break,
                    _ => return Err(place.link()),
                },
                Err(error) => return Err(error.into()),
            }
            lock::settle(call, &place.folder)?;
        }
        Ok(place)
    }

    /// Locates a path for a change. The lock on the root orders it against a delete of one of its
    /// parents, and the lock on its folder against a writer that has mounted another root.
    pub fn locate_locked<'a>(
        &'a self,
        call: &Call,
        path: &'a VPath,
    ) -> Result<(Place<'a>, Vec<Lock>)> {
        let mut locks = vec![lock::take(call, &self.folder)?];
        let mut place = self.locate(call, path)?;
        if place.depth > 0 {
            locks.push(lock::take(call, &place.folder)?);
        }
        place.folder = place.folder.reopen()?;
        Ok((place, locks))
    }

    /// Locates a second path for a change that holds the locks of `first`.
    pub fn locate_beside<'a>(
        &'a self,
        call: &Call,
        first: &Place<'_>,
        path: &'a VPath,
    ) -> Result<(Place<'a>, Option<Lock>)> {
        let mut place = self.locate(call, path)?;
        let is_held = place.folder.is(&self.folder)? || place.folder.is(&first.folder)?;
        let lock = (!is_held).then(|| lock::take(call, &place.folder)).transpose()?;
        place.folder = place.folder.reopen()?;
        Ok((place, lock))
    }
}

fn is_other_kind(error: &io::Error) -> bool {
    matches!(Errno::from_io_error(error), Some(Errno::NOTDIR | Errno::LOOP))
}

impl Place<'_> {
    /// The names from `folder` on. There are several if a parent is missing.
    pub fn rest(&self) -> impl Iterator<Item = &OsStr> {
        self.path.names().skip(self.depth).map(OsStr::new)
    }

    /// The entry's name in `folder`, and what it is.
    pub fn entry(&self) -> Result<(&OsStr, Metadata)> {
        let mut rest = self.rest();
        let name = rest.next().unwrap_or(".".as_ref());
        if rest.next().is_some() {
            return Err(Error::not_found(self.path));
        }
        Ok((name, self.folder.describe(name).map_err(|error| self.failure(error))?))
    }

    /// What is at the path, if anything. Fails if nothing can be created there.
    pub fn occupant(&self) -> Result<Option<Metadata>> {
        let mut rest = self.rest();
        let found = self.folder.describe(rest.next().unwrap_or(".".as_ref()));
        match (found, rest.next()) {
            (Err(error), _) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            (found, None) => Ok(Some(found?)),
            (found, Some(_)) => Err(match found?.kind {
                Kind::File | Kind::Special => Error::parent_is_a_file(self.path),
                _ => self.again(),
            }),
        }
    }

    /// Opens the entry if it is of the kind `wanted`. Looking first keeps devices unopened.
    pub fn open<T>(
        &self,
        wanted: Kind,
        open: impl Fn(&Folder, &OsStr) -> io::Result<T>,
    ) -> Result<T> {
        let (name, Metadata { kind, .. }) = self.entry()?;
        if kind != wanted {
            return Err(self.wrong_kind(kind, wanted));
        }
        open(&self.folder, name)
            .map_err(|error| if is_other_kind(&error) { self.link() } else { self.failure(error) })
    }

    pub fn open_file(&self) -> Result<(fs::File, fs::Metadata)> {
        let file = self.open(Kind::File, Folder::file)?;
        let metadata = file.metadata()?;
        if metadata.is_file() { Ok((file, metadata)) } else { Err(self.again()) }
    }

    fn wrong_kind(&self, found: Kind, wanted: Kind) -> Error {
        match (found, wanted) {
            (Kind::Link, _) => self.link(),
            (Kind::Directory, _) => Error::is_a_directory(self.path),
            (_, Kind::Directory) => Error::not_a_directory(self.path),
            _ => Error::new(ErrorKind::SpecialFile, "is a pipe, socket or device, not a file")
                .at(self.path),
        }
    }

    fn failure(&self, error: io::Error) -> Error {
        if error.kind() == io::ErrorKind::NotFound {
            Error::not_found(self.path)
        } else {
            error.into()
        }
    }

    /// Reports the link that is next in `folder`, if it still is one.
    fn link(&self) -> Error {
        let at = self.next();
        match self.folder.read_link_contents(at.name().unwrap_or_default()) {
            Ok(target) => {
                Error::met_link(at.clone(), self.rewrite(&at, &target)).pointing_to(target)
            }
            Err(_) => self.again(),
        }
    }

    /// Another program changed the entry meanwhile. A path rewritten to itself is tried again.
    pub fn again(&self) -> Error {
        Error::met_link(self.next(), Some(self.path.clone())).because("keeps changing; try again")
    }

    fn next(&self) -> VPath {
        self.path.names().take(self.depth + 1).fold(VPath::root(), |at, name| at.child(name))
    }

    fn rewrite(&self, at: &VPath, target: &Path) -> Option<VPath> {
        let Root { canonical, spelled, .. } = self.root;
        let mut host = canonical.join(&at.parent()?.as_str()[1..]);
        for component in target.components() {
            match component {
                // After another link, `..` leads to the parent of that link's target.
                Component::ParentDir if host.is_symlink() => return None,
                Component::ParentDir => _ = host.pop(),
                Component::CurDir => {}
                other => host.push(other),
            }
        }
        let inside = host.strip_prefix(canonical).or_else(|_| host.strip_prefix(spelled)).ok()?;
        VPath::parse(&format!("/{}{}", inside.to_str()?, self.path.strip_prefix(at)?.as_str())).ok()
    }
}
