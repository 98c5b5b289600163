//! The search index changes no reply, whatever happens to the tree.
#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used, clippy::panic, reason = "a test fails by panicking")]

#[allow(dead_code, reason = "the cases use the rest")]
#[path = "../cases/support/mod.rs"]
mod support;

mod meanwhile;

use std::{
    fs::{self, File},
    io::{self, Write},
    mem::MaybeUninit,
    os::unix::fs::{FileExt, symlink},
    process::Command,
    thread,
    time::Duration,
};

use leashfs::{
    Call, Composite, Disk, ErrorKind, Filesystem, Indexing, Operations, Rule, VPath, limits,
    ops::{Glob, Grep, GrepMode},
};
use meanwhile::Meanwhile;
use proptest::{
    collection::vec,
    prelude::*,
    sample::select,
    test_runner::{Config, RngSeed},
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
fn no_silent_gaps_a_burst_past_the_kernels_queue_hides_no_change() {
    let host = Host::with(&["busy/a", "busy/b", "quiet/edited", "old/moved"]);
    let disk = host.disk("");
    warm(&disk, &disk, 4);
    let queue: usize = fs::read_to_string("/proc/sys/fs/inotify/max_queued_events")
        .unwrap()
        .trim()
        .parse()
        .unwrap();
    let busy =
        ["busy/a", "busy/b"].map(|name| File::options().write(true).open(host.at(name)).unwrap());
    busy.iter().cycle().take(queue + 100).for_each(|file| file.write_all_at(b"x", 0).unwrap());
    host.write("quiet/edited", "needle");
    fs::rename(host.at("old"), host.at("new")).unwrap();
    host.write("old/moved", "needle");
    assert_eq!(paths(&disk.grep("needle", "/").done()), ["/old/moved", "/quiet/edited"]);
    assert_eq!(paths(&disk.glob("moved", "/").done()), ["/new/moved", "/old/moved"]);
}

#[test]
fn a_write_through_a_link_from_outside_shows_after_the_next_sweep() {
    let host = Host::with(&["root/file"]);
    let disk = host.disk("root");
    warm(&disk, &disk, 1);
    fs::hard_link(host.at("root/file"), host.at("outside")).unwrap();
    host.write("outside", "needle");
    let is_found = |_| {
        thread::sleep(Duration::from_millis(50));
        !disk.grep("needle", "/").done().items.is_empty()
    };
    assert!((0..1000).any(is_found));
}

#[test]
fn a_write_through_a_name_that_is_gone_shows_at_once() {
    let host = Host::with(&["first"]);
    let mut file = File::options().append(true).open(host.at("first")).unwrap();
    fs::hard_link(host.at("first"), host.at("second")).unwrap();
    fs::remove_file(host.at("first")).unwrap();
    let disk = host.disk("");
    warm(&disk, &disk, 1);
    file.write_all(b"needle").unwrap();
    assert_eq!(paths(&disk.grep("needle", "/").done()), ["/second"]);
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
fn a_directory_that_is_replaced_during_a_search_keeps_its_own_entries() {
    let host = Host::with(&["root/d/sub/old", "spare/sub/new"]);
    let disk = host.disk("root");
    warm(&disk, &disk, 1);
    host.write("root/d/sub/also-old", "");
    let [d, moved, spare] = ["root/d", "root/moved", "spare"].map(|name| host.at(name));
    let fs = Meanwhile::new(&disk, move || {
        fs::rename(&d, moved).and_then(|()| fs::rename(spare, &d)).unwrap();
    });
    fs.glob("*", "/").done();
    fs::rename(host.at("root/d"), host.at("spare")).unwrap();
    fs::rename(host.at("root/moved"), host.at("root/d")).unwrap();
    assert_eq!(paths(&disk.glob("*", "/").done()), ["/d/sub/also-old", "/d/sub/old"]);
}

#[test]
fn a_directory_that_is_made_during_a_search_shows_nothing_of_the_one_whose_inode_it_got() {
    let host = Host::with(&["root/gone/secret"]);
    let disk = host.disk("root");
    warm(&disk, &disk, 1);
    let [gone, made] = ["root/gone", "root/made"].map(|name| host.at(name));
    fs::create_dir(&made).unwrap();
    let fs = Meanwhile::new(&disk, move || {
        fs::rename(&made, made.with_file_name("aside")).unwrap();
        fs::remove_dir_all(gone).and_then(|()| fs::create_dir(made)).unwrap();
    });
    assert!(fs.glob("made/*", "/").done().items.is_empty());
}

#[test]
fn no_silent_gaps_what_can_no_longer_be_read_is_a_gap() {
    child::unprivileged(|| {
        let host = Host::with(&["file", "shut/file", "listed/file"]);
        let disks = indexed(&host);
        disks.iter().for_each(|disk| warm(disk, disk, 3));
        let modes = [("file", 0), ("shut", 0), ("listed", 0o400)];
        modes.iter().for_each(|&(name, mode)| host.set_mode(name, mode));
        let results = disks.map(|disk| disk.grep("nowhere", "/").done());
        modes.iter().for_each(|&(name, _)| host.set_mode(name, 0o700));
        results.iter().for_each(|it| assert_eq!(gaps(it), ["/file", "/listed/file", "/shut"]));
    });
}

#[test]
fn searches_at_the_same_time_each_see_the_change_before_them() {
    let host = Host::with(&["0/d/file", "1/d/file", "2/d/file"]);
    let work = |disk: &Disk, own: u64| {
        for round in 0..40 {
            let (text, file) = (format!("text {own} {round};"), format!("{own}/d/file"));
            if round % 5 == 0 {
                fs::remove_dir_all(host.at(&own.to_string())).unwrap();
            }
            host.write(&file, &text);
            // Some rounds leave the index time to take the file in.
            for rest in [0, (round + own) % 3 * 15] {
                thread::sleep(Duration::from_millis(rest));
                assert_eq!(paths(&disk.grep(&text, "/").done()), [format!("/{file}")]);
            }
        }
    };
    for disk in &indexed(&host) {
        thread::scope(|scope| (0..3).for_each(|own| _ = scope.spawn(move || work(disk, own))));
    }
}

#[test]
#[ignore = "needs root, to mount"]
fn a_mount_shows_at_once_and_only_where_it_is() {
    let host = Host::with(&["root/d/e/m/under", "root/twin/under", "over/over"]);
    let disk = host.disk("root");
    let run = |program: &str, options: &[&str], places: &[&str]| {
        let places = places.iter().map(|place| host.at(place));
        assert!(Command::new(program).args(options).args(places).status().unwrap().success());
        paths(&disk.grep("hit", "/").done()).join(" ")
    };
    warm(&disk, &disk, 2);
    let seen = [
        run("mount", &["--bind", "--make-private"], &["over", "root/d/e/m"]),
        run("mount", &["--bind", "--make-private"], &["root/d", "root/twin"]),
        run("true", &[], &[]),
        run("umount", &["--lazy"], &["root/twin", "root/d/e/m"]),
    ];
    let twice = "/d/e/m/over /twin/e/m/under";
    assert_eq!(seen, ["/d/e/m/over /twin/under", twice, twice, "/d/e/m/under /twin/under"]);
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

const PATHS: &[&str] =
    &["a", "b.rs", "d", "d/a", "d/b.rs", "d/e", "d/e/a", "e", "e/a", ".gitignore", "d/.gitignore"];
/// Some are of one length, and some are lines of a `.gitignore` too.
const TEXTS: &[&str] =
    &["alpha\n", "omega\n", "ALPHA\n", "a\n", "e/\n*.rs\n", "\u{feff}alpha\r\n", "alpha\0"];

/// What another program does to a path, with a second path and a text at hand.
#[derive(Debug, Clone, Copy)]
enum Act {
    Write,
    WriteAndRestoreTheTime,
    WriteAndKeepOpen,
    WriteThroughAPassingLink,
    Rename,
    HardLink,
    Symlink,
    Remove,
}

impl Act {
    fn on(
        self,
        host: &Host,
        [path, other, text]: [&str; 3],
        open: &mut Vec<File>,
    ) -> io::Result<()> {
        let (path, other) = (host.at(path), host.at(other));
        fs::create_dir_all(path.parent().unwrap())?;
        match self {
            Self::Write => fs::write(path, text),
            Self::WriteAndRestoreTheTime => {
                let time = path.metadata()?.modified()?;
                fs::write(&path, text).and_then(|()| File::open(path)?.set_modified(time))
            }
            Self::WriteAndKeepOpen => {
                let mut file = File::options().append(true).open(path)?;
                file.write_all(text.as_bytes()).map(|()| open.push(file))
            }
            Self::WriteThroughAPassingLink => {
                let link = host.at("passing");
                fs::hard_link(path, &link)
                    .and_then(|()| fs::write(&link, text).and(fs::remove_file(link)))
            }
            Self::Rename => fs::rename(other, path),
            Self::HardLink => fs::hard_link(other, path),
            Self::Symlink => symlink(other, path),
            Self::Remove => fs::remove_file(&path).or_else(|_| fs::remove_dir_all(path)),
        }
    }
}

fn replies(fs: &impl Filesystem) -> Vec<String> {
    let mut replies = Vec::new();
    for start in ["/", "/d"].map(path) {
        for text in ["alpha", "omega", "nowhere"] {
            let grep = Grep { mode: GrepMode::Content, ..Grep::new(text, start.clone()) };
            replies.push(format!("{:?}", grep.run(fs, &Call::new()).outcome()));
        }
        for glob in ["*.rs", "a", "e/*"] {
            replies.push(format!(
                "{:?}",
                Glob::new(glob, start.clone()).run(fs, &Call::new()).outcome()
            ));
        }
    }
    replies
}

fn config(cases: u32) -> Config {
    let (given, is_long) = (Config::default(), std::env::var_os("PROPTEST_CASES").is_some());
    if is_long {
        given
    } else {
        Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..given }
    }
}

fn acts() -> impl Strategy<Value = Vec<(Act, &'static str, &'static str, &'static str)>> {
    use Act::*;
    let act = select(&[
        Write,
        Write,
        WriteAndRestoreTheTime,
        WriteAndKeepOpen,
        WriteThroughAPassingLink,
        Rename,
        Rename,
        HardLink,
        Symlink,
        Remove,
    ]);
    vec((act, select(PATHS), select(PATHS), select(TEXTS)), 1..=3)
}

fn regex() -> impl Strategy<Value = String> {
    let atom = select(&[
        "ask",
        "task",
        "k",
        "sk",
        "é",
        "Éa",
        "sasa",
        ".",
        "[ak]",
        "[^a]",
        r"\b",
        r"\w",
        "^",
        "$",
        "(?i:ask)",
        r"(?-u:\xff)",
        r"\x{fffd}",
    ]);
    let piece = atom.prop_map(String::from).prop_recursive(2, 8, 3, |inner| {
        let repeated = (vec(inner.clone(), 1..=2), select(&["", "+", "?", "*", "{2}"]));
        prop_oneof![
            repeated.prop_map(|(parts, how)| format!("({}){how}", parts.concat())),
            vec(inner, 2..=3).prop_map(|choices| format!("(?:{})", choices.join("|"))),
        ]
    });
    vec(piece, 1..=4).prop_map(|pieces| pieces.concat())
}

fn content() -> impl Strategy<Value = Vec<u8>> {
    const WORDS: &[&[u8]] = &[
        b"ask",
        b"task",
        b"ASK",
        b"sa",
        b"k",
        b" ",
        b"\n",
        b"\r\n",
        b"\xff",
        "é".as_bytes(),
        "É".as_bytes(),
    ];
    const RARE: &[&[u8]] = &["\u{212a}".as_bytes(), "a\u{17f}k".as_bytes()];
    let word = prop_oneof![30 => select(WORDS), 1 => select(RARE)];
    (0..8, vec(word, 0..12)).prop_map(|(form, words)| {
        let bytes = words.concat();
        match form {
            0 => [b"\xef\xbb\xbf", &bytes[..]].concat(),
            1 => format!("\u{feff}{}", String::from_utf8_lossy(&bytes))
                .encode_utf16()
                .flat_map(u16::to_le_bytes)
                .collect(),
            _ => bytes,
        }
    })
}

proptest! {
    #![proptest_config(config(24))]

    #[test]
    fn one_meaning_with_and_without_an_index_as_others_change_the_tree(rounds in vec((acts(), any::<bool>()), 6)) {
        let (host, mut open) = (Host::with(&[]), Vec::new());
        ["a", "b.rs", "d/a", "d/b.rs", "d/e/a", "e/a"].iter().for_each(|file| host.write(file, TEXTS[0]));
        let (disks, plain) = (indexed(&host), host.disk("").indexing(Indexing::Off));
        disks.iter().for_each(|disk| warm(disk, disk, 6));
        for (acts, rests) in rounds {
            for (act, path, other, text) in acts {
                _ = act.on(&host, [path, other, text], &mut open);
            }
            for disk in &disks {
                prop_assert_eq!(replies(disk), replies(&plain));
                if rests {
                    warm(disk, disk, 0);
                    prop_assert_eq!(replies(disk), replies(&plain));
                }
            }
        }
    }
}

proptest! {
    #![proptest_config(config(4))]

    #[test]
    fn one_meaning_no_file_that_matches_is_ruled_out(files in vec(content(), 100), patterns in vec((regex(), any::<bool>()), 40)) {
        let host = Host::with(&[]);
        files.iter().enumerate().for_each(|(name, bytes)| host.write(&name.to_string(), bytes));
        let (disk, plain) = (host.disk(""), host.disk("").indexing(Indexing::Off));
        warm(&disk, &disk, 30);
        for (pattern, ignore_case) in patterns {
            let grep = Grep { regex: true, ignore_case, ..Grep::new(pattern, VPath::root()) };
            prop_assert_eq!(grep.run(&disk, &Call::new()).done(), grep.run(&plain, &Call::new()).done(), "{:?}", grep);
        }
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
