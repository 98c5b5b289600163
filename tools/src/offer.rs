//! What to tell a model and its host before the first call: the tools, and the tree.

use leashfs_backends::{Call, Filesystem, VPath};
use leashfs_permissions::Access::{self, Delete, Edit, Read, Write};

use crate::{Agent, Definition};

/// A tool that is worth offering.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Offer {
    /// For the model.
    pub definition: Definition,
    /// For a host that decides what to confirm or to retry.
    pub impact: Impact,
}

/// The most that a call of a tool can do.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Impact {
    /// It changes nothing.
    pub read_only: bool,
    /// It can replace or remove what was there.
    pub destructive: bool,
    /// The same call again changes nothing more.
    pub idempotent: bool,
    /// It can reach beyond the mounts.
    pub open_world: bool,
}

const UNKNOWN: Impact =
    Impact { read_only: false, destructive: true, idempotent: false, open_world: true };
const ALTERS: Impact = Impact { open_world: false, ..UNKNOWN };
const SETS: Impact = Impact { idempotent: true, ..ALTERS };
const ADDS: Impact = Impact { destructive: false, ..SETS };
const LOOKS: Impact = Impact { read_only: true, ..ADDS };

/// What a file tool does, and the accesses without which no call of it can succeed.
fn nature(tool: &str) -> (Impact, &'static [Access]) {
    match tool {
        "ls" | "read_file" | "glob" | "grep" => (LOOKS, &[Read]),
        "write_file" => (SETS, &[Write]),
        // The new text may hold the old, and so match again.
        "edit_file" | "multi_edit" => (ALTERS, &[Edit]),
        "delete" => (SETS, &[Delete]),
        "move" => (SETS, &[Delete, Write]),
        "copy" => (SETS, &[Read, Write]),
        "mkdir" => (ADDS, &[Write]),
        _ => (UNKNOWN, &[]),
    }
}

impl Agent {
    /// The [`definitions`](Self::definitions), without the tools that the rules can never allow.
    /// The worst is assumed of a tool of the framework's own.
    pub fn offers(&self) -> Vec<Offer> {
        let mut possible = vec![Read, Write, Edit, Delete];
        possible.retain(|&access| self.guard().could_allow(access, &VPath::root()));
        let offers = self.definitions().into_iter().filter_map(|definition| {
            let (impact, needs) = match self.catalog().registered(&definition.name) {
                Some(_) => (UNKNOWN, &[][..]),
                None => nature(&definition.name),
            };
            needs.iter().all(|it| possible.contains(it)).then_some(Offer { definition, impact })
        });
        offers.collect()
    }

    /// Describes the mounts, for a system prompt. It names no host folder and no hidden mount.
    pub async fn instructions(&self) -> String {
        let guard = self.guard();
        let mut listed = String::new();
        for mount in guard.mounts() {
            if guard.stat(&Call::new(), &mount.path).await.is_ok() {
                let place = if mount.host.is_some() { "a folder on disk" } else { "virtual files" };
                let can_change =
                    [Write, Delete].iter().any(|&it| guard.could_allow(it, &mount.path));
                let limit = if can_change { "" } else { ", read-only" };
                let shell =
                    if mount.is_shell() { ", which commands see as /workspace" } else { "" };
                listed += &format!("- {}: {place}{limit}{shell}\n", mount.path);
            }
        }
        if listed.is_empty() {
            listed = "- none that may be read\n".into();
        }
        format!(
            "The file tools work on one tree, made of these mounts:\n{listed}\
             Give absolute paths in this tree, as ls shows them; the host's own paths may differ. \
             Rules can hide a path, refuse a change or hold a call until a person decides. \
             If a call is refused, go on without it or ask the user; don't look for a way round."
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_file_tool_has_a_nature() {
        for tool in crate::request::FILE_TOOLS.iter().filter(|tool| tool.name != "execute") {
            assert_ne!(nature(tool.name).0, UNKNOWN, "{}", tool.name);
        }
    }
}
