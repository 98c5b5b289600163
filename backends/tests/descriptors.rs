//! This test has a process to itself, because it takes all the file descriptors.

use std::fs;

use futures_lite::future::block_on;
use leashfs_backends::{Call, Disk, ErrorKind, Filesystem};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

#[test]
fn no_silent_gaps_a_lack_of_descriptors_is_not_taken_for_a_link_or_a_missing_file() {
    let host = tempfile::tempdir().unwrap();
    fs::create_dir(host.path().join("d")).unwrap();
    fs::write(host.path().join("d/f"), "").unwrap();
    let (disk, file) = (Disk::new(host.path()).unwrap(), "/d/f".parse().unwrap());

    let few = Rlimit { current: Some(64), ..getrlimit(Resource::Nofile) };
    setrlimit(Resource::Nofile, few).unwrap();
    let mut taken = Vec::from_iter(std::iter::from_fn(|| fs::File::open(host.path()).ok()));
    let mut failures = Vec::new();
    while let Err(error) = block_on(disk.open(&Call::new(), &file)) {
        failures.push(error.kind());
        taken.pop().unwrap();
    }
    failures.dedup();
    assert_eq!(failures, [ErrorKind::Io]);
}
