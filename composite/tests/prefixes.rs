//! A composite puts each mount's prefix on what comes up, and takes it off what goes down.

#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

use std::sync::Arc;

use futures_lite::future::block_on;
use leashfs_backends::{
    Call, Change, Error, ErrorKind, Event, File, Filesystem, Metadata, Moment, Operations, Result,
    State, VPath, Visitor, async_trait,
};
use leashfs_composite::Composite;

#[test]
fn a_mount_is_listed_under_every_prefix() {
    let inner = Composite::new().mount("/b", State::new()).unwrap();
    let mounts = Composite::new().mount("/a", inner).unwrap().mounts();
    assert_eq!(Vec::from_iter(mounts.iter().map(|it| it.path.as_str())), ["/a/b"]);
}

/// Holds nothing, and refuses each operation with the path that it heard of.
struct Echo;

#[async_trait]
impl Filesystem for Echo {
    async fn stat(&self, _: &Call, path: &VPath) -> Result<Metadata> {
        Err(Error::not_found(path))
    }

    async fn open(&self, _: &Call, path: &VPath) -> Result<File> {
        Err(Error::not_found(path))
    }

    async fn walk(&self, _: &Call, path: &VPath, _: Arc<dyn Visitor>) -> Result<()> {
        Err(Error::not_found(path))
    }

    async fn apply(&self, _: &Call, path: &VPath, _: Change) -> Result<()> {
        Err(Error::not_found(path))
    }

    async fn notify(&self, event: &Event, _: Moment<'_>) -> Result<()> {
        Err(Error::new(ErrorKind::Denied, event.paths[0].as_str()))
    }
}

#[test]
fn a_mount_hears_of_an_operation_by_its_own_path() {
    let fs = Composite::new().mount("/m", Echo).unwrap();
    assert_eq!(block_on(fs.read("/m/a")).unwrap_err().reason(), "/a");
}
