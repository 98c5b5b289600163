//! Random changes, contents and patterns, against a disk with no index.

use std::{
    fs::{self, File},
    io::{self, Write},
    os::unix::fs::symlink,
};

use leashfs::{
    Call, Filesystem, Indexing, VPath,
    ops::{Glob, Grep, GrepMode},
};
use proptest::{
    collection::vec,
    prelude::*,
    sample::select,
    test_runner::{Config, RngSeed},
};

use crate::{indexed, support::*, warm};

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
