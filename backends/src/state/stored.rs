//! The stored form of a [`State`], described in `docs/formats.md`.

use std::borrow::Cow;

use base64::{Engine, engine::general_purpose::STANDARD};
use jiff::Timestamp;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error as _};

use super::{Entries, Node, State};
use crate::VPath;

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Stored<'a> {
    #[serde(deserialize_with = "known_version")]
    version: u32,
    quota: u64,
    /// Flat, because a nested form would pass the depth limits of JSON readers.
    entries: Vec<Entry<'a>>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
enum Entry<'a> {
    Directory { path: VPath },
    Text { path: VPath, modified: Timestamp, content: Cow<'a, str> },
    Base64 { path: VPath, modified: Timestamp, content: String },
}

fn known_version<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u32, D::Error> {
    match u32::deserialize(deserializer)? {
        VERSION => Ok(VERSION),
        other => Err(D::Error::custom(format!(
            "this state has format version {other}, and this leashfs reads version {VERSION}; upgrade leashfs"
        ))),
    }
}

impl Serialize for State {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let tree = self.tree().clone();
        let mut entries = Vec::new();
        tree.root.each(VPath::root(), &mut |path, node| {
            let path = path.clone();
            entries.push(match *node {
                Node::Directory(_) if path.is_root() => return,
                Node::Directory(_) => Entry::Directory { path },
                Node::File { ref bytes, modified } => match str::from_utf8(bytes) {
                    Ok(text) => Entry::Text { path, modified, content: text.into() },
                    Err(_) => Entry::Base64 { path, modified, content: STANDARD.encode(bytes) },
                },
            });
        });
        Stored { version: VERSION, quota: tree.quota, entries }.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for State {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let stored = Stored::deserialize(deserializer)?;
        let state = Self::with_quota(stored.quota);
        for entry in stored.entries {
            let (path, node) = match entry {
                Entry::Directory { path } => (path, Node::Directory(Entries::new())),
                Entry::Text { path, modified, content } => {
                    (path, Node::File { bytes: content.into_owned().into(), modified })
                }
                Entry::Base64 { path, modified, content } => (
                    path,
                    Node::File {
                        bytes: STANDARD.decode(content).map_err(D::Error::custom)?.into(),
                        modified,
                    },
                ),
            };
            let mut tree = state.tree();
            if tree.get(&path).is_ok() {
                return Err(D::Error::custom(format!(
                    "{path} is stored twice, or after what it holds"
                )));
            }
            tree.insert(&path, node).map_err(D::Error::custom)?;
        }
        Ok(state)
    }
}
