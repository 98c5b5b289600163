//! The stored form of a [`State`], described in `docs/formats.md`.

use std::{borrow::Cow, collections::BTreeMap};

use base64::{Engine, engine::general_purpose::STANDARD};
use jiff::Timestamp;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error as _};

use super::{Entries, Node, State, Tree};
use crate::{Tag, VPath};

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Stored<'a> {
    #[serde(deserialize_with = "known_version")]
    version: u32,
    quota: u64,
    /// Flat, because a nested form would pass the depth limits of JSON readers.
    entries: Vec<Entry<'a>>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    snapshots: BTreeMap<Tag, Vec<Entry<'a>>>,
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
        let kept = self.kept().clone();
        let snapshots = kept.iter().map(|(name, tree)| (name.clone(), entries_of(tree))).collect();
        Stored { version: VERSION, quota: tree.quota, entries: entries_of(&tree), snapshots }
            .serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for State {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Stored { quota, entries, snapshots, .. } = Stored::deserialize(deserializer)?;
        let snapshots = snapshots.into_iter().map(|(name, it)| Ok((name, tree_of(quota, it)?)));
        Ok(Self::of(tree_of(quota, entries)?, snapshots.collect::<Result<_, D::Error>>()?))
    }
}

fn entries_of(tree: &Tree) -> Vec<Entry<'_>> {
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
    entries
}

fn tree_of<E: serde::de::Error>(quota: u64, entries: Vec<Entry<'_>>) -> Result<Tree, E> {
    let mut tree = Tree::new(quota);
    for entry in entries {
        let (path, node) = match entry {
            Entry::Directory { path } => (path, Node::Directory(Entries::new())),
            Entry::Text { path, modified, content } => {
                (path, Node::File { bytes: content.into_owned().into(), modified })
            }
            Entry::Base64 { path, modified, content } => {
                let bytes = STANDARD.decode(content).map_err(E::custom)?.into();
                (path, Node::File { bytes, modified })
            }
        };
        if tree.get(&path).is_ok() {
            return Err(E::custom(format!("{path} is stored twice, or after what it holds")));
        }
        tree.insert(&path, node).map_err(E::custom)?;
    }
    Ok(tree)
}
