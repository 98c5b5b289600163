//! Reading a preview as a reviewer would.

use leashfs::{VPath, strategies::Node};

pub fn lists(preview: &str, path: &VPath) -> bool {
    preview
        .lines()
        .flat_map(|line| line.split(" -> "))
        .any(|end| end.trim_end_matches('/') == path.to_string())
}

/// What a unified diff makes of `old`. `None` if it is a diff of anything else.
pub fn leads_from(diff: &str, path: &VPath, old: Option<&Node>) -> Option<String> {
    let (from, old) = match old {
        Some(Node::File(text)) => (path.to_string(), text.as_str()),
        _ => ("/dev/null".into(), ""),
    };
    let (_, hunks) = diff.split_once(&format!("--- {from}\n+++ {path}\n"))?;
    let (old, mut new, mut at) = (Vec::from_iter(old.split_inclusive('\n')), String::new(), 0);
    for row in hunks.split_inclusive('\n') {
        match row.split_at(1) {
            ("@", header) => {
                let first: usize = header.split(['-', ',', ' ']).nth(2)?.parse().ok()?;
                new += &old.get(at..first.saturating_sub(1))?.concat();
                at = first.saturating_sub(1);
            }
            ("+", line) => new += line,
            (mark, line) => {
                old.get(at).filter(|it| **it == line)?;
                new += if mark == " " { line } else { "" };
                at += 1;
            }
        }
    }
    Some(new + &old[at..].concat())
}
