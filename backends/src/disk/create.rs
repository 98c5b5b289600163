//! New entries: they are built under the scratch name, synced, and renamed into place.

use std::{
    ffi::OsStr,
    io::{self, Write},
};

use bytes::Bytes;
use rustix::fs::Mode;

use super::{
    folder::Folder,
    locate::Place,
    lock::{self, SCRATCH},
    put,
};
use crate::{Affected, Call, Create, Error, Kind, Put, Result};

pub(super) fn create(
    call: &Call,
    place: &Place<'_>,
    create: &Create,
    mode_mask: u32,
) -> Result<()> {
    let occupant = place.occupant()?;
    create.admit(occupant)?;
    if let (Some(_), [(_, bytes), ..]) = (occupant, &*create.entries) {
        let bytes = bytes.clone();
        return put::put(place, &Put::new(false, move |_| Ok(bytes.clone())), mode_mask);
    }
    land(place, mode_mask, |folder, name| tree(call, folder, name, &create.entries, mode_mask))
}

/// Has `build` make an entry below the parents that the place lacks. All of them appear at once.
pub(super) fn land(
    place: &Place<'_>,
    mode_mask: u32,
    build: impl FnOnce(&Folder, &OsStr) -> Result<()>,
) -> Result<()> {
    let (folder, mut names) = (&place.folder, place.rest());
    let first = names.next().unwrap_or_default();
    let landed = nest(folder, &SCRATCH, &mut names, mode_mask, build).and_then(|()| {
        folder.rename_new(&SCRATCH, folder, first).map_err(|error| match error.kind() {
            io::ErrorKind::AlreadyExists => place.again(),
            _ => Error::from(error),
        })
    });
    if landed.is_err() {
        _ = lock::discard_scratch(folder);
    }
    landed.and_then(|()| Ok(folder.sync()?))
}

/// Makes `name` and each of `below` but the last a directory in the one before, and leaves the last to `build`.
pub(super) fn nest<'a>(
    folder: &Folder,
    name: &OsStr,
    below: &mut impl Iterator<Item = &'a OsStr>,
    mode_mask: u32,
    build: impl FnOnce(&Folder, &OsStr) -> Result<()>,
) -> Result<()> {
    let Some(next) = below.next() else { return build(folder, name) };
    let child = folder.new_child(name, Mode::from_raw_mode(mode_mask as _))?;
    let built = nest(&child, next, below, mode_mask, build);
    if built.is_err() {
        _ = folder.remove_dir(name);
    }
    built.and_then(|()| Ok(child.sync()?))
}

pub(super) fn file(folder: &Folder, name: &OsStr, bytes: &[u8], mode: u32) -> io::Result<()> {
    let mut file = folder.new_file(name, Mode::from_raw_mode(mode as _))?;
    file.write_all(bytes)?;
    file.sync_all()
}

/// Builds the first of `entries` as `name`, with the others below it.
fn tree(
    call: &Call,
    folder: &Folder,
    name: &OsStr,
    entries: &[(Affected, Bytes)],
    mode_mask: u32,
) -> Result<()> {
    call.check()?;
    let Some(((top, bytes), mut below)) = entries.split_first() else { return Ok(()) };
    if top.metadata.kind != Kind::Directory {
        let mode = top.metadata.mode.unwrap_or(0o666) & mode_mask;
        return Ok(file(folder, name, bytes, mode)?);
    }
    // Its owner must be able to fill it.
    let mode = (top.metadata.mode.unwrap_or(0o777) | 0o700) & mode_mask;
    let child = folder.new_child(name, Mode::from_raw_mode(mode as _))?;
    while let [(next, _), ..] = below {
        let count = below.iter().take_while(|(it, _)| it.path.starts_with(&next.path)).count();
        let (branch, rest) = below.split_at(count);
        tree(call, &child, next.path.name().unwrap_or_default().as_ref(), branch, mode_mask)?;
        below = rest;
    }
    Ok(child.sync()?)
}
