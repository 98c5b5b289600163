//! The parallel walk, on directory handles.

use std::{
    borrow::Cow,
    ffi::OsStr,
    io::{self, Read},
};

use rayon::prelude::*;
use rustix::io::Errno;

use super::{
    folder::{Folder, Listing},
    lock::{self, ASIDE},
};
use crate::{
    Call, Found, IGNORE_FILE, Kind, Result, Visitor, Want, limits, name::is_temporary, pool::pool,
};

/// Sizes and times of up to this many files are fetched without waking other threads.
const FEW: usize = 512;

/// A directory as a walk goes through it: listed now, or remembered by the index.
pub(super) trait Directory: Sync {
    /// What it knows of an entry.
    type Clue: Sync;

    fn folder(&self) -> io::Result<&Folder>;

    fn has_ignore_file(&self) -> bool;

    /// The entries that the visitor must be asked about.
    fn entries(&self) -> impl Iterator<Item = (&OsStr, Kind, Self::Clue)>;

    /// Whether a file whose bytes the visitor wants must really be read.
    fn must_read(&self, name: &OsStr, clue: &Self::Clue) -> bool;

    /// Walks a directory in it. The outer error is of opening that.
    fn enter(
        &self,
        call: &Call,
        name: &OsStr,
        clue: &Self::Clue,
        visitor: &dyn Visitor,
    ) -> io::Result<Result<()>>;
}

struct Listed<'a>(&'a Folder, Listing);

impl Directory for Listed<'_> {
    type Clue = ();

    fn folder(&self) -> io::Result<&Folder> {
        Ok(self.0)
    }

    fn has_ignore_file(&self) -> bool {
        self.1.iter().any(|(name, kind)| name == IGNORE_FILE && kind == Kind::File)
    }

    fn entries(&self) -> impl Iterator<Item = (&OsStr, Kind, ())> {
        self.1.iter().map(|(name, kind)| (name, kind, ()))
    }

    fn must_read(&self, _: &OsStr, (): &()) -> bool {
        true
    }

    fn enter(
        &self,
        call: &Call,
        name: &OsStr,
        (): &(),
        visitor: &dyn Visitor,
    ) -> io::Result<Result<()>> {
        Ok(walk(call, &self.0.child(name)?, visitor))
    }
}

/// An entry for which the visitor wants more than the listing holds.
struct Job<'a, D: Directory> {
    raw: &'a OsStr,
    name: Cow<'a, str>,
    want: Want,
    clue: D::Clue,
}

/// Walks a directory whose visitor has begun.
pub(super) fn walk(call: &Call, folder: &Folder, visitor: &dyn Visitor) -> Result<()> {
    call.check()?;
    visit(call, &Listed(folder, list(call, folder)?), visitor)
}

pub(super) fn visit<D: Directory>(call: &Call, directory: &D, visitor: &dyn Visitor) -> Result<()> {
    if visitor.wants_ignore_file()
        && directory.has_ignore_file()
        && let Some(bytes) = directory.folder().ok().and_then(read_ignore_file)
    {
        visitor.take_ignore_file(&bytes);
    }
    let mut jobs = Vec::new();
    for (raw, kind, clue) in directory.entries() {
        let name = raw.to_str().map_or_else(|| raw.to_string_lossy(), Cow::from);
        if is_temporary(&name) {
            continue;
        }
        match visitor.want(&name, kind) {
            Want::Nothing => {}
            Want::Mention => visitor.take(&name, Found::Mention),
            Want::Name => visitor.take(&name, Found::Entry(kind.into())),
            Want::Bytes if !directory.must_read(raw, &clue) => {}
            want => jobs.push(Job { raw, name, want, clue }),
        }
    }
    // In path order, a capped search soon knows what it can skip.
    jobs.sort_unstable_by_key(|job| job.raw);
    let run = |job: &Job<'_, D>| job.run(call, directory, visitor);
    if jobs.len() <= 1
        || (jobs.len() <= FEW && jobs.iter().all(|job| matches!(job.want, Want::Details)))
    {
        jobs.iter().try_for_each(run)
    } else {
        pool()?.install(|| jobs.par_iter().try_for_each(run))
    }
}

impl<D: Directory> Job<'_, D> {
    fn run(&self, call: &Call, directory: &D, visitor: &dyn Visitor) -> Result<()> {
        call.check()?;
        let take = |found: Found<'_>| visitor.take(&self.name, found);
        let done = match &self.want {
            Want::Enter(child) if !child.begin() => Ok(Ok(())),
            Want::Enter(child) => directory.enter(call, self.raw, &self.clue, &**child),
            Want::Bytes => (directory.folder().and_then(|folder| folder.file(self.raw)))
                .map(|mut file| take(Found::Bytes(&mut file)))
                .map(Ok),
            _ => (directory.folder().and_then(|folder| folder.describe(self.raw)))
                .map(|metadata| take(Found::Entry(metadata)))
                .map(Ok),
        };
        let error = match done {
            Ok(Ok(())) => return Ok(()),
            Err(error) if has_vanished(&error) => return Ok(()),
            Err(error) => error.into(),
            Ok(Err(error)) => error,
        };
        call.check()?;
        visitor.miss(&self.name, error);
        Ok(())
    }
}

/// The entry is gone, or something of another kind has taken its name.
fn has_vanished(error: &io::Error) -> bool {
    matches!(Errno::from_io_error(error), Some(Errno::NOENT | Errno::NOTDIR | Errno::LOOP))
}

pub(super) fn list(call: &Call, folder: &Folder) -> Result<Listing> {
    let listing = match folder.list() {
        Err(error) if has_vanished(&error) => Listing::default(),
        listing => listing?,
    };
    if listing.iter().all(|(name, _)| name != *ASIDE) {
        return Ok(listing);
    }
    lock::settle(call, folder)?;
    Ok(folder.reopen()?.list()?)
}

fn read_ignore_file(folder: &Folder) -> Option<Vec<u8>> {
    let mut bytes = Vec::with_capacity(4096);
    folder
        .file(IGNORE_FILE.as_ref())
        .ok()?
        .take(limits::IGNORE_FILE_BYTES + 1)
        .read_to_end(&mut bytes)
        .ok()?;
    (bytes.len() as u64 <= limits::IGNORE_FILE_BYTES).then_some(bytes)
}
