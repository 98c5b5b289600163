//! Looking at what is really there.

use leashfs_backends::{Call, Error, ErrorKind, Kind, Metadata, Result, VPath, Version, Wait};

use super::{
    Overlay,
    layer::{Content, Node},
};

impl Overlay {
    /// What is below at `path`. No link is followed, so nothing lies beyond one.
    pub(super) async fn look(&self, call: &Call, path: &VPath) -> Result<Node> {
        match self.glance(call, path).await? {
            Some(metadata) => self.describe(call, path, metadata).await,
            None => Ok(Node::Absent),
        }
    }

    /// Whether what is below at `path` is like `node`. A file of another size is not read.
    pub(super) async fn has_below(&self, call: &Call, path: &VPath, node: &Node) -> Result<bool> {
        match (self.glance(call, path).await?, node.metadata()) {
            (Some(found), Some(ours)) if (found.kind, found.size) == (ours.kind, ours.size) => {
                Ok(self.describe(call, path, found).await?.is_like(node))
            }
            (found, ours) => Ok(found.is_none() && ours.is_none()),
        }
    }

    async fn glance(&self, call: &Call, path: &VPath) -> Result<Option<Metadata>> {
        match self.below.stat(call, path).await {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::Link) => Ok(None),
            found => found.map(Some),
        }
    }

    /// An entry below, in enough detail to notice a change to it.
    pub(super) async fn describe(
        &self,
        call: &Call,
        path: &VPath,
        found: Metadata,
    ) -> Result<Node> {
        call.check()?;
        let Metadata { kind, modified, mode, .. } = found;
        match kind {
            Kind::Directory => Ok(Node::Directory { mode }),
            Kind::Special => Ok(Node::Special),
            Kind::Link => {
                let error = self.below.open(call, path).await.err();
                let target = error.as_ref().and_then(Error::link_target);
                Ok(Node::Link {
                    target: target.map(|it| it.to_string_lossy().into()).unwrap_or_default(),
                })
            }
            Kind::File => {
                let file = self.below.open(call, path).await?;
                let size = file.size;
                let version = Wait::for_reading(size).unblock(|| Version::of_file(file)).await?;
                let (stored, summary) = Default::default();
                Ok(Node::File(Content { version, size, modified, mode, stored, summary }.into()))
            }
        }
    }
}
