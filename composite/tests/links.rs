//! A link is followed only while it stays in its mount.

#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

use std::os::unix::fs::symlink;

use futures_lite::future::block_on;
use leashfs_backends::{Call, Disk, Error, Filesystem, State, VPath};
use leashfs_composite::Composite;

fn path(text: &str) -> VPath {
    text.parse().unwrap()
}

#[test]
fn confinement_a_link_is_not_followed_into_or_from_under_another_mount() {
    let host = tempfile::tempdir().unwrap();
    for (name, target) in [("stays", "d"), ("crosses", "inner/m"), ("inner", "d")] {
        symlink(target, host.path().join(name)).unwrap();
    }
    let fs = Composite::new().mount("/w", Disk::new(host.path()).unwrap()).unwrap();
    let fs = fs.mount("/w/inner/m", State::new()).unwrap();
    let open = |text| block_on(fs.open(&Call::new(), &path(text))).err().unwrap();
    let met = Error::met_link(path("/w/stays"), Some(path("/w/d/f")));
    assert_eq!(open("/w/stays/f"), met.pointing_to("d".into()));
    assert_eq!(open("/w/crosses/f").link().unwrap().rewritten, None);
    assert_eq!(open("/w/inner/f"), Error::not_found(&path("/w/inner")));
}
