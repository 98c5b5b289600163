//! The operator's side of an overlay. The conformance suite and the reference model test the agent's.

#![allow(clippy::unwrap_used, clippy::panic, reason = "a test fails by panicking")]
#![allow(clippy::redundant_closure, reason = "a child finds its test by the name of a closure")]

mod commits;
mod faults;
mod histories;
mod patches;
mod searches;
mod snapshots;
#[allow(dead_code, reason = "the cases use the rest")]
#[path = "../cases/support/mod.rs"]
mod support;

use std::collections::BTreeMap;

use leashfs::{Filesystem, Kind, Operations, VPath};
use proptest::test_runner::{Config, RngSeed};

use crate::support::Finish;

/// Each entry, with a file's content.
type Tree = BTreeMap<VPath, (Kind, Vec<u8>)>;

fn tree(fs: &impl Filesystem) -> Tree {
    let (mut all, mut pending) = (Tree::new(), vec![VPath::root()]);
    while let Some(dir) = pending.pop() {
        for entry in fs.ls(dir.as_str()).done().items {
            let (kind, mut content) = (entry.metadata.kind, Vec::new());
            match kind {
                Kind::File => content = fs.read_bytes(entry.path.as_str()).done(),
                Kind::Directory => pending.push(entry.path.clone()),
                _ => {}
            }
            assert_eq!(all.insert(entry.path, (kind, content)), None, "listed twice");
        }
    }
    all
}

/// The same cases each time, unless proptest's own variables ask for others.
fn same_cases() -> Config {
    let config = Config { failure_persistence: None, ..Config::default() };
    match config.rng_seed {
        RngSeed::Random => Config { rng_seed: RngSeed::Fixed(1), ..config },
        _ => config,
    }
}

fn listed(changes: Vec<leashfs::Changed>) -> Vec<String> {
    changes.into_iter().map(|change| change.path.as_str().into()).collect()
}

/// A folder, and [`change_everything`] changes it in every way.
fn project() -> support::Host {
    let files = ["edited", "gone", "old/a", "old/deep/b", "to-dir", "to-file/c", "run.sh", "kept"];
    let host = support::Host::with(&[]);
    files.iter().for_each(|file| host.write(&format!("real/{file}"), format!("{file}\n")));
    host.set_mode("real/run.sh", 0o755);
    host.set_mode("real/edited", 0o600);
    host.link("real/old/link", "a");
    host
}

fn change_everything(fs: &impl Filesystem) {
    fs.edit("/edited", "edited", "better").done();
    fs.write("/new/dir/file", "new\n").done();
    for path in ["/gone", "/old", "/to-dir", "/to-file"] {
        fs.delete(path).done();
    }
    fs.write("/to-dir/inner", "inner\n").done();
    fs.write("/to-file", "flat\n").done();
    fs.rename("/run.sh", "/bin/run.sh").done();
}
