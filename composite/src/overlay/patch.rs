//! The changes as a patch in git's format.

use std::fmt::Write;

use leashfs_backends::{Bytes, Call, Error, ErrorKind, Result, VPath, Version, diff::hunks};

use super::{
    Chosen, Overlay,
    layer::{Entry, Node},
    ledger::Turn,
};

/// A file or a link on one side of a change.
struct Side {
    mode: &'static str,
    bytes: Bytes,
}

impl Chosen<'_> {
    /// A patch that `git apply` accepts at the overlay's root. It has the files' own bytes, in
    /// whatever encoding, and leaves out what is below already. It can't tell of an empty
    /// directory: [`changes`](Self::changes) does.
    pub async fn diff(&self) -> Result<Vec<u8>> {
        let (overlay, mut patch) = (self.overlay, Vec::new());
        let turn = overlay.turn(&Call::new()).await?;
        for (path, Entry { base, now }) in &turn.layer.chosen(&self.paths)?.0 {
            if base.is_like(now) || overlay.has_below(&Call::new(), path, now).await? {
                continue;
            }
            let (old, new) =
                (overlay.side(&turn, path, base).await?, overlay.side(&turn, path, now).await?);
            let text = match base {
                // To git, a file in the place of a link is two changes.
                Node::Link { .. } => section(path, old, None) + &section(path, None, new),
                _ => section(path, old, new),
            };
            patch.extend(text.chars().map(|c| c as u8));
        }
        Ok(patch)
    }
}

impl Overlay {
    async fn side(&self, turn: &Turn, path: &VPath, node: &Node) -> Result<Option<Side>> {
        use ErrorKind::{IsADirectory, Link, NotFound};
        let content = match node {
            Node::File(content) => content,
            Node::Link { target } => {
                return Ok(Some(Side { mode: "120000", bytes: target.clone().into() }));
            }
            _ => return Ok(None),
        };
        let file = match content.stored {
            Some(_) => turn.ledger.open(content).await,
            None => self.below.open(&Call::new(), path).await,
        };
        let bytes = match file {
            Ok(file) => Some(file.whole().await.map_err(|error| error.at(path))?),
            Err(error) if matches!(error.kind(), NotFound | IsADirectory | Link) => None,
            Err(error) => return Err(error.at(path)),
        };
        let reason = "has changed below since it was removed here, so a patch can't show that; discard its change, or choose other paths";
        let bytes = bytes.filter(|bytes| Version::of(bytes) == content.version);
        let bytes = bytes.ok_or_else(|| Error::new(ErrorKind::Changed, reason).at(path))?;
        Ok(Some(Side { mode: if content.is_executable() { "100755" } else { "100644" }, bytes }))
    }
}

/// The part of the patch for one file. Each character stands for one byte.
fn section(path: &VPath, old: Option<Side>, new: Option<Side>) -> String {
    let (a, b) = (quoted('a', path), quoted('b', path));
    let mut text = format!("diff --git {a} {b}\n");
    _ = match (&old, &new) {
        (None, None) => return String::new(),
        (None, Some(new)) => writeln!(text, "new file mode {}", new.mode),
        (Some(old), None) => writeln!(text, "deleted file mode {}", old.mode),
        (Some(old), Some(new)) if old.mode != new.mode => {
            writeln!(text, "old mode {}\nnew mode {}", old.mode, new.mode)
        }
        _ => Ok(()),
    };
    let [(a, old), (b, new)] = [(a, old), (b, new)].map(|(name, side)| match side {
        // A tab tells where a name with spaces ends.
        Some(side) if name.contains(' ') => (name + "\t", as_characters(&side.bytes)),
        Some(side) => (name, as_characters(&side.bytes)),
        None => ("/dev/null".into(), String::new()),
    });
    if old != new {
        _ = write!(text, "--- {a}\n+++ {b}\n{}", hunks(&old, &new));
    }
    text
}

fn as_characters(bytes: &[u8]) -> String {
    bytes.iter().copied().map(char::from).collect()
}

/// A path as git spells it with `core.quotePath` off.
fn quoted(side: char, path: &VPath) -> String {
    let is_special = |c: char| c.is_ascii_control() || matches!(c, '"' | '\\');
    let plain = format!("{side}{}", as_characters(path.as_str().as_bytes()));
    if !plain.contains(is_special) {
        return plain;
    }
    let escaped = |c| if is_special(c) { format!("\\{:03o}", c as u8) } else { c.into() };
    format!("\"{}\"", plain.chars().map(escaped).collect::<String>())
}
