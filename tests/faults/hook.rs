//! Acting at an exact moment of a delete or a move.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

use leashfs::{Call, Change, Check, Consent, Filesystem, Rename, Result};

use crate::support::{Finish, path};

/// The check of the tree where it stands.
pub const FIRST: usize = 1;
/// The check of the tree once it is aside.
pub const SECOND: usize = 2;

/// Deletes `dir`, and calls `hook` at each check that the rules pass, with the check's number.
pub fn delete(
    fs: &impl Filesystem,
    dir: &str,
    hook: impl Fn(usize) -> Result<()> + Send + Sync + 'static,
) -> (Result<()>, usize) {
    let passed = Arc::new(AtomicUsize::new(0));
    let counter = passed.clone();
    let check = Check::new(move |_| hook(counter.fetch_add(1, Relaxed) + 1));
    (fs.apply(&Call::new(), &path(dir), Change::Remove(check)).outcome(), passed.load(Relaxed))
}

/// Like [`delete`], for a move, which has a call for each end.
pub fn rename(
    fs: &impl Filesystem,
    [call, there]: [&Call; 2],
    [from, to]: [&str; 2],
    hook: impl Fn(usize) -> Result<()> + Send + Sync + 'static,
) -> Result<()> {
    let passed = AtomicUsize::new(0);
    let consent = Consent::new(move |_, _| hook(passed.fetch_add(1, Relaxed) + 1));
    let rename = Rename { to: path(to), call: there.clone(), consent };
    fs.apply(call, &path(from), Change::Rename(rename)).outcome()
}

/// A hook that does `act` at one check.
pub fn at(
    moment: usize,
    act: impl Fn() + Send + Sync + 'static,
) -> impl Fn(usize) -> Result<()> + Send + Sync + 'static {
    move |check| {
        if check == moment {
            act();
        }
        Ok(())
    }
}
