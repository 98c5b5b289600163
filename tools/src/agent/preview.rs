//! What a reviewer is shown of a change.

use std::{collections::BTreeMap, fmt::Write, time::Duration};

use leashfs_backends::{Kind, VPath};
use similar::TextDiff;

/// Past this, a preview says how much it leaves out.
const PREVIEW_BYTES: usize = 256 << 10;
/// Past this, the diff is still right but may be longer than need be.
const DIFF_TIME: Duration = Duration::from_millis(200);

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

/// Lines end at LF alone. The library would also end one at a bare CR, and so start a row mid-line.
fn hunks(old: &str, new: &str) -> String {
    let [old, new] = [old, new].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let diff = TextDiff::configure().timeout(DIFF_TIME).diff_slices(&old, &new);
    let mut text = String::new();
    for hunk in diff.unified_diff().iter_hunks() {
        _ = writeln!(text, "{}", hunk.header());
        for change in hunk.iter_changes() {
            let end = if change.value().ends_with('\n') {
                ""
            } else {
                "\n\\ No newline at end of file\n"
            };
            _ = write!(text, "{}{}{end}", change.tag(), change.value());
        }
    }
    text
}

/// One path a line.
pub(super) fn of_remove(entries: BTreeMap<VPath, Kind>) -> String {
    let mut listing = String::new();
    for (path, kind) in entries {
        _ = writeln!(listing, "{path}{}", if kind == Kind::Directory { "/" } else { "" });
    }
    bounded(listing)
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
