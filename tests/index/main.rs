//! The search index changes no reply, whatever happens to the tree.
#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used, clippy::panic, reason = "a test fails by panicking")]

#[allow(dead_code, reason = "the cases use the rest")]
#[path = "../cases/support/mod.rs"]
mod support;

mod changes;
mod meanwhile;
mod properties;

use std::{fs::File, mem::MaybeUninit, thread, time::Duration};

use leashfs::{
    Call, Composite, Disk, ErrorKind, Filesystem, Indexing, Operations, Rule, VPath, limits,
    ops::Grep,
};
use rustix::fs::inotify;
use support::*;

/// Searches everything until the index has taken in at least `files`, and has nothing left to do.
fn warm(disk: &Disk, through: &impl Filesystem, files: usize) {
    for _ in 0..1000 {
        // A file that has just changed is not taken in.
        thread::sleep(Duration::from_millis(25));
        Grep { include_ignored: true, ..Grep::new("warm", VPath::root()) }
            .run(through, &Call::new())
            .done();
        while disk.index_status().waiting > 0 {
            thread::sleep(Duration::from_millis(1));
        }
        if disk.index_status().files >= files {
            return;
        }
    }
    panic!("{:?}", disk.index_status());
}

/// The names of the files that are opened in a directory while `work` runs.
fn opened_in(host: &Host, dir: &str, work: impl FnOnce()) -> Vec<String> {
    let events = inotify::init(inotify::CreateFlags::NONBLOCK).unwrap();
    inotify::add_watch(&events, host.at(dir), inotify::WatchFlags::OPEN).unwrap();
    work();
    let (mut buffer, mut names) = ([MaybeUninit::uninit(); 4096], Vec::new());
    let mut reader = inotify::Reader::new(&events, &mut buffer);
    while let Ok(event) = reader.next() {
        names.extend(event.file_name().map(|name| name.to_string_lossy().into_owned()));
    }
    names.sort();
    names.dedup();
    names
}

fn indexed(host: &Host) -> [Disk; 2] {
    [Indexing::Events, Indexing::Times].map(|indexing| host.disk("").indexing(indexing))
}

#[test]
fn a_search_reads_only_the_files_that_can_match() {
    let host = Host::with(&["other"]);
    host.write("wanted", "let Needle_Point = Привет;\n");
    host.write("large", "filler line\n".repeat(40_000));
    for disk in indexed(&host) {
        warm(&disk, &disk, 3);
        for (pattern, regex, ignore_case) in [
            ("Needle_Point", false, false),
            ("needle_point", false, true),
            ("ПРИВЕТ", false, true),
            (r"\w+ (Needle|Thimble)_\w+", true, false),
        ] {
            let grep = Grep { regex, ignore_case, ..Grep::new(pattern, VPath::root()) };
            let search = || assert_eq!(paths(&grep.run(&disk, &Call::new()).done()), ["/wanted"]);
            assert_eq!(opened_in(&host, "", search), ["wanted"], "{pattern}");
        }
    }
}

#[test]
fn the_view_the_index_opens_no_denied_file_and_tells_of_none() {
    let host = Host::with(&["open", ".env", "asks"]);
    let disk = host.disk("");
    let fenced = guard(disk.clone(), [Rule::deny(R, ["/.env", "/asks"])]);
    assert_eq!(opened_in(&host, "", || warm(&disk, &fenced, 1)), ["open"]);
    warm(&disk, &disk, 3);
    assert_eq!(paths(&fenced.grep("hit", "/").done()), ["/open"]);
    guard(disk, [Rule::interrupt(R, ["/asks"])])
        .grep("in no file", "/")
        .fails(ErrorKind::ApprovalRequired);
}

#[test]
fn an_ignore_file_holds_for_a_mount_beside_it_when_all_else_is_ruled_out() {
    let host = Host::with(&["other/kept", "other/left.log"]);
    host.write("root/.gitignore", "*.log\n");
    let disk = host.disk("root");
    warm(&disk, &disk, 1);
    let fs = Composite::new().mount("/", disk).unwrap().mount("/m", host.disk("other")).unwrap();
    assert_eq!(paths(&fs.grep("hit", "/").done()), ["/m/kept"]);
    assert!(fs.glob("*.log", "/").done().items.is_empty());
}

#[test]
#[ignore = "needs a minute"]
fn a_directory_past_the_limit_is_searched_and_not_remembered() {
    let host = Host::within("/dev/shm", &["small.rs", "large/one.rs"]);
    for name in 0..limits::INDEX_ENTRIES {
        File::create(host.at(&format!("large/{name}"))).unwrap();
    }
    let disk = host.disk("");
    let grep = Grep { glob: Some("*.rs".into()), ..Grep::new("hit", VPath::root()) };
    for _ in 0..2 {
        assert_eq!(paths(&grep.run(&disk, &Call::new()).done()), ["/large/one.rs", "/small.rs"]);
        let status = disk.index_status();
        assert_eq!(status.files + status.waiting, 1);
    }
}

#[test]
fn a_match_is_found_wherever_the_parts_of_a_large_file_meet() {
    let host = Host::with(&[]);
    for shift in 0..12 {
        let filler = if shift % 2 == 0 { "\n" } else { "." };
        host.write(
            &shift.to_string(),
            filler.repeat((128 << 10) - shift) + "needle-point\n" + &"x\n".repeat(70_000),
        );
    }
    let disk = host.disk("");
    warm(&disk, &disk, 12);
    assert_eq!(disk.grep("needle-point", "/").done().items.len(), 12);
}
