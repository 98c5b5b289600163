//! What the cases and the fault tests share.

pub mod child;
mod host;

use std::fmt::Debug;

pub use host::Host;
use leashfs::{
    Error, ErrorKind, Filesystem, Guard, Operation, Operations, Policy, Result, Rule, VPath,
    block_on,
    ops::{Entry, FileMatches, Results},
};

pub const R: [Operation; 1] = [Operation::Read];
pub const W: [Operation; 1] = [Operation::Write];
pub const RW: [Operation; 2] = [Operation::Read, Operation::Write];

/// Runs a call to its end.
pub trait Finish<T: Debug>: Future<Output = Result<T>> + Sized {
    fn outcome(self) -> Result<T> {
        block_on(self)
    }

    #[track_caller]
    fn done(self) -> T {
        self.outcome().unwrap()
    }

    #[track_caller]
    fn fails(self, kind: ErrorKind) -> Error {
        let error = self.outcome().unwrap_err();
        assert_eq!(error.kind(), kind, "{error}");
        error
    }
}

impl<T: Debug, F: Future<Output = Result<T>>> Finish<T> for F {}

pub trait Found {
    fn path(&self) -> &VPath;
}

impl Found for VPath {
    fn path(&self) -> &VPath {
        self
    }
}

impl Found for Entry {
    fn path(&self) -> &VPath {
        &self.path
    }
}

impl Found for FileMatches {
    fn path(&self) -> &VPath {
        &self.path
    }
}

pub fn paths<T: Found>(results: &Results<T>) -> Vec<&str> {
    results.items.iter().map(|item| item.path().as_str()).collect()
}

pub fn gaps<T>(results: &Results<T>) -> Vec<&str> {
    results.gaps.iter().map(|gap| gap.path.as_str()).collect()
}

pub fn path(text: &str) -> VPath {
    text.parse().unwrap()
}

/// Writes `hit` to each file.
pub fn plant(fs: &impl Filesystem, files: &[&str]) {
    for file in files {
        fs.write(file, "hit").done();
    }
}

pub fn guard(
    fs: impl Filesystem + 'static,
    rules: impl IntoIterator<Item = Result<Rule>>,
) -> Guard {
    Guard::new(fs, Policy::new(rules.into_iter().map(Result::unwrap))).unwrap()
}

#[track_caller]
pub fn assert_says(message: impl ToString, part: &str) {
    let message = message.to_string();
    assert!(message.contains(part), "{message:?} lacks {part:?}");
}
