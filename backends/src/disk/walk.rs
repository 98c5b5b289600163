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

/// An entry for which the visitor wants more than the listing holds.
struct Job<'a> {
    raw: &'a OsStr,
    name: Cow<'a, str>,
    want: Want,
}

/// Walks a directory whose visitor has begun.
pub(super) fn walk(call: &Call, folder: &Folder, visitor: &dyn Visitor) -> Result<()> {
    call.check()?;
    let listing = list(call, folder)?;
    if visitor.wants_ignore_file()
        && listing.iter().any(|(name, kind)| name == IGNORE_FILE && kind == Kind::File)
        && let Some(bytes) = read_ignore_file(folder)
    {
        visitor.take_ignore_file(&bytes);
    }
    let mut jobs = Vec::new();
    for (raw, kind) in listing.iter() {
        let name = raw.to_str().map_or_else(|| raw.to_string_lossy(), Cow::from);
        if is_temporary(&name) {
            continue;
        }
        match visitor.want(&name, kind) {
            Want::Nothing => {}
            Want::Mention => visitor.take(&name, Found::Mention),
            Want::Name => visitor.take(&name, Found::Entry(kind.into())),
            want => jobs.push(Job { raw, name, want }),
        }
    }
    // In path order, a capped search soon knows what it can skip.
    jobs.sort_unstable_by_key(|job| job.raw);
    let run = |job: &Job<'_>| job.run(call, folder, visitor);
    if jobs.len() <= 1
        || (jobs.len() <= FEW && jobs.iter().all(|job| matches!(job.want, Want::Details)))
    {
        jobs.iter().try_for_each(run)
    } else {
        pool()?.install(|| jobs.par_iter().try_for_each(run))
    }
}

impl Job<'_> {
    fn run(&self, call: &Call, folder: &Folder, visitor: &dyn Visitor) -> Result<()> {
        call.check()?;
        let done = match &self.want {
            Want::Enter(child) if !child.begin() => Ok(Ok(())),
            Want::Enter(child) => {
                folder.child(self.raw).map(|folder| walk(call, &folder, &**child))
            }
            Want::Bytes => folder
                .file(self.raw)
                .map(|mut file| visitor.take(&self.name, Found::Bytes(&mut file)))
                .map(Ok),
            _ => folder
                .describe(self.raw)
                .map(|metadata| visitor.take(&self.name, Found::Entry(metadata)))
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

fn list(call: &Call, folder: &Folder) -> Result<Listing> {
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
