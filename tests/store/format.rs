//! The tables: who makes them, and which versions of them open.

use std::{fs, io::stdin, process::Stdio};

use leashfs::{ErrorKind::*, Operations, Store};

use crate::{
    database::{Database, sql},
    support::{child::Child, *},
};

on_each_engine!(a_newer_schema_is_refused_untouched);

#[test]
fn version_1_opens() {
    let host = Host::with(&[]);
    host.write("files.db", include_bytes!("store-v1.db"));
    let store = Store::open_in("sqlite:files.db", &host.at("")).unwrap();
    assert_eq!(paths(&store.ls("/").done()), ["/empty", "/notes", "/zero"]);
    let notes = store.ls("/notes").done().items;
    assert_eq!(notes[0].metadata.modified.unwrap().to_string(), "2027-01-04T14:32:41.452535679Z");
    assert_eq!(store.read_bytes("/notes/日本語.md").done(), b"tea\n");
    assert_eq!(store.read_bytes("/zero").done(), b"");
    assert!(store.ls("/empty").done().items.is_empty());

    // Its folder is too long for a key, and is stored as a hash.
    let deep = format!("{}/f", format!("/{}", "d".repeat(250)).repeat(5));
    assert_eq!(store.namespace("other").unwrap().read_bytes(&deep).done(), [0, 255]);
    store.edit("/notes/日本語.md", "tea", "coffee").done();

    // A file of two parts would make the fixture large.
    let (url, key) =
        (format!("sqlite:{}", host.at("files.db").display()), "':default', '/', 'large'");
    let parts = format!("({key}, 0, zeroblob(1048576)), ({key}, 1, x'07')");
    sql(&url, &format!("INSERT INTO leashfs_entries VALUES ({key}, 1048577, 0)"));
    sql(&url, &format!("INSERT INTO leashfs_parts VALUES {parts}"));
    assert!(store.read_bytes("/large").done() == [vec![0; 1 << 20], vec![7]].concat());
}

#[test]
fn a_file_that_is_no_database_is_refused_untouched() {
    let (host, text) = (Host::with(&[]), "notes\n".repeat(100));
    host.write("files.db", &text);
    let store = Store::open_in("sqlite:files.db", &host.at("")).unwrap();
    assert!(store.write("/f", "").fails(Io).to_string().contains("not a database"));
    assert_eq!(host.read("files.db"), text);
}

fn a_newer_schema_is_refused_untouched(database: &Database) {
    let connected = database.open();
    connected.write("/f", "old").done();
    sql(&database.url, "UPDATE leashfs_schema SET version = 2");
    let mut errors = vec![connected.write("/g", "").fails(InvalidConfig)];
    drop(connected);
    assert_eq!(sql(&database.url, "SELECT name FROM leashfs_entries"), ["f"]);

    sql(&database.url, "ALTER TABLE leashfs_parts RENAME TO leashfs_newer");
    let state = || match database.url.strip_prefix("sqlite:") {
        Some(file) => fs::read(file).unwrap(),
        None => {
            let query = "SELECT relname::text FROM pg_class WHERE relnamespace = current_schema()::regnamespace
                UNION ALL SELECT xmin::text FROM leashfs_schema UNION ALL SELECT xmin::text FROM leashfs_entries ORDER BY 1";
            sql(&database.url, query).join(" ").into()
        }
    };
    let (before, store) = (state(), database.open());
    errors.push(store.ls("/").fails(InvalidConfig));
    errors.push(store.read("/f").fails(InvalidConfig));
    errors.push(store.delete("/f").fails(InvalidConfig));
    drop(store);
    assert!(state() == before);
    for error in errors {
        assert!(
            error.to_string().contains("version 2, and this leashfs reads version 1"),
            "{error}"
        );
    }
}

#[test]
fn many_processes_make_the_tables_at_once_in_sqlite() {
    start_together(&Child::new(|url| write_when_told(url)), Database::sqlite, 10);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn many_processes_make_the_tables_at_once_in_postgres() {
    start_together(&Child::new(|url| write_when_told(url)), Database::postgres, 2);
}

fn write_when_told(url: &str) {
    stdin().read_line(&mut String::new()).unwrap();
    Store::open(url).unwrap().write(&format!("/d/{}", std::process::id()), "").done();
}

fn start_together(writer: &Child, new: fn() -> Database, rounds: usize) {
    for _ in 0..rounds {
        let database = new();
        let spawn = |()| writer.command(&database.url).stdin(Stdio::piped()).spawn().unwrap();
        let mut writers = [(); 8].map(spawn);
        writers.iter_mut().for_each(|writer| writer.stdin = None);
        writers.into_iter().for_each(child::finish);
        assert_eq!(database.open().ls("/d").done().items.len(), 8);
    }
}
