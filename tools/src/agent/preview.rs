//! What a reviewer is shown of a change.

use std::{collections::BTreeMap, fmt::Write};

use leashfs_backends::{Kind, VPath, diff::hunks};

/// Past this, a preview says how much it leaves out.
const PREVIEW_BYTES: usize = 256 << 10;

/// A unified diff. `old` is `None` if the file can't be read, and `Some(None)` if there is none.
pub(super) fn of_put(path: &VPath, old: Option<Option<&[u8]>>, new: &[u8]) -> String {
    let before = old.flatten().unwrap_or_default();
    let [(old_text, old_encoding, _), (new_text, new_encoding, _)] =
        [before, new].map(|bytes| encoding_rs::UTF_8.decode(bytes));
    let name = path.to_string();
    let from = if old == Some(None) { "/dev/null" } else { &name };
    let diff = hunks(&old_text, &new_text);
    let note = match old {
        None => "The file can't be read, so what this would replace is not shown.\n".into(),
        Some(None) if new.is_empty() => "An empty file would be created.\n".into(),
        _ if before == new => "The content would stay the same.\n".into(),
        Some(Some(_)) if diff.is_empty() || old_encoding != new_encoding => {
            format!(
                "The bytes change in ways that a diff can't show: {} would become {}.\n",
                before.len(),
                new.len()
            )
        }
        _ => String::new(),
    };
    bounded(format!("{note}--- {from}\n+++ {name}\n{diff}"))
}

/// One entry a line, with the path that it moves from if it does.
pub(super) fn of_arrival(
    source: Option<&VPath>,
    path: &VPath,
    entries: BTreeMap<VPath, Kind>,
    replaces: bool,
) -> String {
    let mut listing =
        if replaces { format!("The file {path} would be replaced.\n") } else { String::new() };
    for (entry, kind) in entries {
        let from = source.map_or(String::new(), |source| format!("{} -> ", source.join(&entry)));
        _ = writeln!(
            listing,
            "{from}{}{}",
            path.join(&entry),
            if kind == Kind::Directory { "/" } else { "" }
        );
    }
    bounded(listing)
}

/// One path a line.
pub(super) fn of_remove(entries: BTreeMap<VPath, Kind>) -> String {
    of_arrival(None, &VPath::root(), entries, false)
}

fn bounded(mut text: String) -> String {
    let kept = text.floor_char_boundary(PREVIEW_BYTES);
    if kept < text.len() {
        let notice = format!(
            "\n[The preview stops here: {} more lines are not shown.]\n",
            text[kept..].lines().count()
        );
        text.replace_range(kept.., &notice);
    }
    text
}
