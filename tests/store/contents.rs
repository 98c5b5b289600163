//! Names and sizes that a database might take badly.

use std::io::{Read, Seek, SeekFrom};

use leashfs::{Call, ErrorKind::*, Filesystem, Operations, Version, block_on, limits};

use crate::{
    database::{Database, sql},
    support::*,
};

on_each_engine! {
    a_name_is_never_a_pattern_or_a_statement,
    paths_work_up_to_the_limit,
    files_keep_their_bytes_at_the_edges_of_a_part,
    an_open_file_keeps_its_version,
}

const PART: usize = 1 << 20;

fn a_name_is_never_a_pattern_or_a_statement(database: &Database) {
    let store = database.open();
    let mut names = [
        "%",
        "_",
        "a",
        "A",
        "a ",
        "a%",
        "a_",
        "ab",
        "'",
        "\"",
        "a\\",
        "$1",
        "?1",
        "{a,b}",
        "NULL",
        "'; DROP TABLE leashfs_parts; --",
        "1",
        "01",
        "1.0",
        "caf\u{e9}",
        "cafe\u{301}",
        "日本語",
        "שלום",
        "\u{ff5e}",
        "🦀",
    ];
    names.sort();
    let file = |name: &str| format!("/{name}/{name}");
    names.iter().for_each(|name| _ = store.write(&file(name), format!("<{name}>")).done());
    assert_eq!(paths(&store.glob("**", "/").done()), names.map(file));
    for (gone, name) in names.into_iter().enumerate() {
        assert_eq!(paths(&store.grep(&format!("<{name}>"), "/").done()), [file(name)]);
        assert_eq!(store.rename(&format!("/{name}"), "/moved").done().entries, 2);
        assert_eq!(paths(&store.ls("/moved").done()), [format!("/moved/{name}")]);
        assert_eq!(store.delete("/moved").done().entries, 2);
        assert_eq!(store.glob("**", "/").done().items.len(), names.len() - gone - 1);
    }
    assert_is_empty(database);
}

fn paths_work_up_to_the_limit(database: &Database) {
    // Text that can't be compressed into a key of the size that an index takes.
    let name = |n: u8| {
        let text = String::from_iter((0..8).map(|it| Version::of(&[n, it]).to_string()));
        text[..limits::NAME_BYTES].to_owned()
    };
    let store = database.open().namespace(&name(99)).unwrap();
    let long = String::from_iter((0..16).map(|n| format!("/{}", name(n))));
    assert_eq!(long.len(), limits::PATH_BYTES);
    for file in [long, "/d".repeat(limits::PATH_DEPTH)] {
        let top = format!("/{}", path(&file).names().next().unwrap());
        store.write(&file, "hit").done();
        store.rename(&top, "/m").done();
        let moved = file.replacen(&top, "/m", 1);
        assert_eq!(paths(&store.grep("hit", "/").done()), [&moved]);
        store.read(&file).fails(NotFound);
        store.copy("/m", &top).done();
        assert_eq!(store.read_bytes(&file).done(), b"hit");
        store.write(&format!("{file}/x"), "").fails(InvalidPath);
        store.delete(&top).done();
        store.delete("/m").done();
    }
    assert_is_empty(database);
}

fn files_keep_their_bytes_at_the_edges_of_a_part(database: &Database) {
    let store = database.open();
    for size in [2 * PART, PART + 1, PART, PART - 1, 0] {
        let mut content = lines(size);
        content.splice(size.saturating_sub(3).., b"end".iter().take(size).copied());
        store.write("/d/f", &content).done();
        store.rename("/d", "/e").done();
        assert_eq!(store.ls("/e").done().items[0].metadata.size, Some(size as u64));
        assert!(store.read_bytes("/e/f").done() == content, "{size} bytes");
        assert_eq!(store.grep("end", "/").done().items.len(), usize::from(size > 0));
        store.rename("/e", "/d").done();
    }
    store.delete("/d").done();
    assert_is_empty(database);
}

fn an_open_file_keeps_its_version(database: &Database) {
    let (store, old) = (database.open(), lines(2 * PART + 7));
    store.write("/f", &old).done();
    // More than the store has connections for its calls.
    let open = |_| block_on(store.open(&Call::new(), &path("/f"))).unwrap();
    let mut files = Vec::from_iter((0..=limits::STORE_CALLS).map(open));
    database.open().write("/f", vec![b'x'; 3 * PART]).done();
    store.delete("/f").done();

    let (mut file, mut across) = (files.pop().unwrap(), [0; 20]);
    file.source.seek(SeekFrom::Start(2 * PART as u64 - 15)).unwrap();
    file.source.read_exact(&mut across).unwrap();
    assert_eq!(across, old[2 * PART - 15..][..20]);
    assert!(files.pop().unwrap().into_bytes().unwrap() == old);
}

/// Numbered, so that no two parts are alike.
fn lines(size: usize) -> Vec<u8> {
    let mut text = String::from_iter((0..=size / 100).map(|n| format!("{n:99}\n")));
    text.truncate(size);
    text.into()
}

fn assert_is_empty(database: &Database) {
    let rows = "SELECT name FROM leashfs_entries UNION SELECT name FROM leashfs_parts";
    assert_eq!(sql(&database.url, rows), [""; 0]);
}
