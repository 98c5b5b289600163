//! What the rules could ever allow.

use leashfs_backends::{Filesystem, VPath};

use super::{Access, Guard};
use crate::{Operation::*, analysis::may_pass};

impl Guard {
    /// Whether `access` to some entry at or below `path` could be allowed, at once or with an
    /// approval, whatever files come to be there. A no is proved; a yes may be a doubt.
    pub fn could_allow(&self, access: Access, path: &VPath) -> bool {
        let operations: &[_] = match access {
            Access::Read => &[Read],
            // A person can approve the edit of a file that can't be read.
            Access::Edit if !self.parts.can_pause() => &[Write, Read],
            Access::Write | Access::Edit => &[Write],
            Access::Delete | Access::Move => &[Delete, Read],
        };
        self.inner.mounts().iter().any(|mount| {
            let (outer, inner) = (path.min(&mount.path), path.max(&mount.path));
            inner.starts_with(outer) && may_pass(&self.parts.policies, inner, operations)
        })
    }
}
