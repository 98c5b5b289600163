//! Showing how a text changes.

use std::{fmt::Write, time::Duration};

use similar::TextDiff;

/// Past this, the diff is still right but may be longer than need be.
const DIFF_TIME: Duration = Duration::from_millis(200);

/// The hunks of a unified diff. Lines end at LF alone.
///
/// ```
/// assert_eq!(leashfs_backends::diff::hunks("a\n", "b\n"), "@@ -1 +1 @@\n-a\n+b\n");
/// ```
pub fn hunks(old: &str, new: &str) -> String {
    // The library would also end a line at a bare CR, and so start a row mid-line.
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
