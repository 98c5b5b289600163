//! Too few rights, too few file descriptors, too deep a tree.

use std::collections::BTreeSet;

use leashfs::{ErrorKind::*, Operations, limits};
use rustix::{
    fs::{Mode, OFlags, mkdirat, openat},
    process::Resource,
};

use crate::support::*;

#[test]
fn all_or_nothing_an_entry_that_cannot_be_removed_stops_a_delete() {
    child::unprivileged(|| {
        let host = Host::with(&["p/d/a", "p/d/sub/b", "p/d/z"]);
        let before = host.snapshot("");
        for dir in ["p", "p/d", "p/d/sub"] {
            for mode in [0o500, 0o600, 0o300, 0] {
                let usual = host.mode(dir);
                host.set_mode(dir, mode);
                for disk in host.disks("") {
                    disk.delete("/p/d").fails(Io);
                }
                host.set_mode(dir, usual);
                assert_eq!(host.snapshot(""), before, "{dir} at {mode:o}");
            }
        }
    });
}

#[test]
fn an_unprivileged_user_keeps_to_the_modes() {
    child::unprivileged(|| {
        let host = Host::with(&["closed/f", "d/frozen", "passage/open/f"]);
        let modes = [("closed", 0o500), ("d/frozen", 0o400), ("passage", 0o100)];
        modes.iter().for_each(|(path, mode)| host.set_mode(path, *mode));
        let disk = host.disk("");
        for path in ["/closed/f", "/closed/new", "/d/frozen"] {
            assert_says(disk.write(path, "new").fails(Io), "Permission denied");
        }
        assert_eq!([host.read("closed/f"), host.read("d/frozen")], ["hit", "hit"]);
        disk.edit("/passage/open/f", "hit", "new").done();
        disk.delete("/d").done();
        ["closed", "passage"].iter().for_each(|dir| host.set_mode(dir, 0o700));
        assert_eq!(host.names(""), ["closed", "passage"]);
    });
}

/// Every number of descriptors from none to enough, so that each `open` of each call fails once.
#[test]
fn all_or_nothing_and_no_silent_gaps_with_few_file_descriptors() {
    child::unprivileged(|| {
        let mut seen = BTreeSet::new();
        for (most, portable) in (0..30).flat_map(|most| [(most, 0), (most, 1)]) {
            for verb in ["grep", "write", "edit", "delete"] {
                let host = Host::with(&["d/1/2/3/f", "d/f", "d/ignored"]);
                host.write("d/.gitignore", "ignored");
                let (disk, before) = (&host.disks("")[portable], host.snapshot(""));
                let worked = child::limited(Resource::Nofile, most, || match verb {
                    "write" => disk.write("/d/new/a/b/c/f", "new").outcome().is_ok(),
                    "edit" => disk.edit("/d/f", "hit", "new").outcome().is_ok(),
                    "delete" => disk.delete("/d").outcome().is_ok(),
                    _ => disk.grep("hit", "/").outcome().is_ok_and(|found| {
                        let is_right = paths(&found) == ["/d/1/2/3/f", "/d/f"];
                        assert_eq!(found.is_complete(), is_right, "{found:?}");
                        is_right
                    }),
                });
                // This one has descriptors enough to clear up.
                disk.write("/d/probe", "").done();
                disk.delete("/d/probe").done();
                let after = host.snapshot("");
                match (verb, worked) {
                    ("write", true) => assert_eq!(host.read("d/new/a/b/c/f"), "new"),
                    ("edit", true) => assert_eq!(host.read("d/f"), "new"),
                    ("delete", true) => assert_eq!(Vec::from_iter(after.keys()), ["/d"]),
                    _ => assert_eq!(after, before, "{verb} with {most} descriptors"),
                }
                seen.insert((verb, worked));
            }
        }
        assert_eq!(seen.len(), 8, "each call must both fail and work: {seen:?}");
    });
}

#[test]
fn no_silent_gaps_in_a_tree_deeper_than_the_limit() {
    let host = Host::with(&["d/f"]);
    let mut dir = rustix::fs::open(host.at("d"), OFlags::DIRECTORY, Mode::empty()).unwrap();
    for _ in 0..limits::PATH_DEPTH + 50 {
        mkdirat(&dir, "d", Mode::RWXU).unwrap();
        dir = openat(&dir, "d", OFlags::DIRECTORY, Mode::empty()).unwrap();
    }
    let too_deep = "/d".repeat(limits::PATH_DEPTH + 1);
    for disk in host.disks("") {
        assert_says(disk.delete("/d").fails(TooLarge), "256 levels");
        let found = disk.grep("hit", "/").done();
        assert_eq!((paths(&found), gaps(&found)), (vec!["/d/f"], vec![&*too_deep]));
        assert_says(&found.gaps[0].reason, "256 levels");
    }
}
