//! A search of an overlay gives what it would after a commit, also once the disk's index skips entries.

use std::{thread, time::Duration};

use leashfs::{Call, Filesystem, Indexing, Operations, Overlay, ops::Grep};

use crate::support::*;

fn plant_files(host: &Host) {
    for (file, content) in [
        (".gitignore", "*.log\n"),
        ("a/.gitignore", "*.tmp\n"),
        ("a/plain", "nothing here"),
        ("a/deep/edited", "needle before"),
        ("b/.gitignore", "*.txt\n"),
        ("b/hidden.txt", "needle"),
        ("c/shown.md", "needle"),
        ("d/gone", "needle"),
        ("e/untouched", "needle"),
    ] {
        host.write(file, content);
    }
}

fn change(fs: &impl Filesystem) {
    fs.edit("/a/deep/edited", "needle before", "thread after").done();
    fs.write("/a/deep/ignored.tmp", "thread and button").done();
    fs.write("/a/ignored.log", "thread").done();
    fs.delete("/b/.gitignore").done();
    fs.write("/c/.gitignore", "*.md\n").done();
    fs.delete("/d").done();
    fs.write("/0/first.rs", "needle and thread").done();
}

fn replies(fs: &impl Filesystem) -> Vec<String> {
    let mut replies = Vec::new();
    for top in ["/", "/a", "/a/deep", "/c", "/0"] {
        for text in ["needle", "thread", "before", "button", "nowhere"] {
            replies.push(format!("{:?}", fs.grep(text, top).done()));
            let capped = Grep { max_count: 1, ..Grep::new(text, path(top)) };
            replies.push(format!("{:?}", capped.run(fs, &Call::new()).done()));
        }
        replies.extend(
            ["*", "*.rs", "*.tmp", "*.md"].map(|it| format!("{:?}", fs.glob(it, top).done())),
        );
    }
    replies
}

#[test]
fn one_meaning_with_and_without_an_index() {
    let (host, changed) = (Host::with(&[]), Host::with(&[]));
    [&host, &changed].into_iter().for_each(plant_files);
    change(&changed.disk(""));
    let expected = replies(&changed.disk("").indexing(Indexing::Off));
    for indexing in [Indexing::Off, Indexing::Events, Indexing::Times] {
        let disk = host.disk("").indexing(indexing);
        let overlay = Overlay::new(disk.clone());
        change(&overlay);
        assert_eq!(replies(&overlay), expected);
        let is_indexed = |_| {
            thread::sleep(Duration::from_millis(10));
            disk.grep("needle", "/").done();
            disk.index_status().files >= 8
        };
        assert!(indexing == Indexing::Off || (0..1000).any(is_indexed));
        assert_eq!(replies(&overlay), expected);
    }
}
