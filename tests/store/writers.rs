//! Eight processes edit the same files, and something dies under them.

use std::{
    collections::BTreeSet,
    io::{BufRead, BufReader},
    os::unix::process::ExitStatusExt,
    process,
    sync::{Arc, mpsc},
    thread,
    time::{Duration, Instant},
};

use leashfs::{
    Call, Change, ErrorKind, Filesystem, Operations, Overlay, Put, State, Store, Transactional,
    limits,
};
use rustix::process::{Signal, getpid, kill_process};

use crate::{
    database::{Cluster, Database},
    support::{child::Child, *},
};

const WRITERS: usize = 8;
const FILES: usize = 8;

#[test]
#[ignore = "needs half a minute"]
fn no_acknowledged_edit_is_lost_in_sqlite_when_a_writer_is_killed() {
    let writer = Child::new(|order| obey(order));
    let database = Database::sqlite();
    let tally = race(&writer, "store", &database.url, 1000, || {
        let victim = writer.command(&format!("die 0 {}", database.url)).output().unwrap();
        assert_eq!(victim.status.signal(), Some(Signal::KILL.as_raw()));
        let again = writer.command(&format!("live 0 {}", database.url)).spawn().unwrap();
        child::finish(again);
    });
    assert_eq!(tally.failed.len(), 0);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn no_acknowledged_edit_is_lost_in_postgres_when_the_server_crashes() {
    crash_under(&Child::new(|order| obey(order)), "store", 1000);
}

/// The crash takes a writer's hold away in the middle of its turn.
#[test]
#[ignore = "needs PostgreSQL"]
fn no_acknowledged_edit_is_lost_in_an_overlay_when_the_server_crashes() {
    crash_under(&Child::new(|order| obey(order)), "overlay", 40);
}

fn crash_under(writer: &Child, kind: &str, edits: usize) {
    let cluster = Cluster::new(&[]);
    let tally = race(writer, kind, &cluster.url, edits, || {
        cluster.crash();
        cluster.start();
    });
    assert!(!tally.failed.is_empty(), "the crash met no writer");
}

/// The marks of edits, by what their writers were told.
#[derive(Default)]
struct Tally {
    acknowledged: BTreeSet<String>,
    failed: BTreeSet<String>,
}

/// Has each writer make `edits`, with the `fault` among them, and checks what the files hold.
fn race(writer: &Child, kind: &str, url: &str, edits: usize, fault: impl FnOnce()) -> Tally {
    let fs = open(kind, url);
    (0..FILES).for_each(|n| _ = fs.write(&file(n), "$").done());
    let (sender, lines) = mpsc::channel();
    let writers = [(); WRITERS].map(|()| {
        let mut writer = writer.command(&format!("{kind} {edits} {url}")).spawn().unwrap();
        let (sender, out) = (sender.clone(), BufReader::new(writer.stdout.take().unwrap()));
        thread::spawn(move || out.lines().try_for_each(|line| sender.send(line.unwrap())));
        writer
    });
    drop(sender);

    let (mut tally, mut fault) = (Tally::default(), Some(fault));
    for line in lines {
        match line.split_once(' ') {
            Some(("acknowledged", mark)) => tally.acknowledged.insert(mark.into()),
            Some(("failed", mark)) => tally.failed.insert(mark.into()),
            _ => continue,
        };
        if let Some(fault) = fault.take_if(|_| tally.acknowledged.len() == edits) {
            fault();
        }
    }
    for output in writers.map(|writer| writer.wait_with_output().unwrap()) {
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }
    assert_eq!(tally.acknowledged.len(), WRITERS * edits);

    let mut found = BTreeSet::new();
    for n in 0..FILES {
        let text = String::from_utf8(fs.read_bytes(&file(n)).done()).unwrap();
        for mark in text.strip_suffix('$').unwrap().lines() {
            assert!(found.insert(mark.to_owned()), "{mark} landed twice");
        }
    }
    assert_eq!(&tally.acknowledged - &found, BTreeSet::new(), "these were lost");
    assert!((&found - &tally.acknowledged).is_subset(&tally.failed));
    tally
}

fn file(n: usize) -> String {
    format!("/shared/{}", n % FILES)
}

fn open(kind: &str, url: &str) -> Arc<dyn Filesystem> {
    let store = Store::open(url).unwrap();
    match kind {
        "overlay" => Arc::new(Overlay::in_store(State::new(), &store)),
        _ => Arc::new(store),
    }
}

fn obey(order: &str) {
    let (kind, rest) = order.split_once(' ').unwrap();
    let (edits, url) = rest.split_once(' ').unwrap();
    match kind {
        "die" | "live" => write_two(&Store::open(url).unwrap(), kind == "die"),
        _ => edit(&open(kind, url), edits.parse().unwrap()),
    }
}

fn edit(fs: &impl Filesystem, edits: usize) {
    let (mut attempts, mut last_success) = (0.., Instant::now());
    for n in 0..edits {
        for mark in attempts.by_ref().map(|attempt| format!("{}.{attempt}", process::id())) {
            let Err(error) = fs.edit(&file(n), "$", &format!("{mark}\n$")).outcome() else {
                println!("\nacknowledged {mark}");
                break;
            };
            assert!(matches!(error.kind(), ErrorKind::Io | ErrorKind::Changed), "{error}");
            assert!(last_success.elapsed() < limits::LOCK_WAIT, "{error}");
            println!("\nfailed {mark}");
            thread::sleep(Duration::from_millis(50));
        }
        last_success = Instant::now();
    }
}

/// One transaction, whose first change is too large for SQLite to keep in memory.
fn write_two(store: &Store, dies_between: bool) {
    store.read("/large").fails(ErrorKind::NotFound);
    let large = Put::new(false, |_| Ok(vec![b'x'; 8 << 20].into()));
    let small = Put::new(false, move |_| {
        if dies_between {
            kill_process(getpid(), Signal::KILL).unwrap();
        }
        Ok("x".into())
    });
    let changes = [("/large", large), ("/small", small)];
    let changes = changes.map(|(file, put)| (path(file), Change::Put(put)));
    store.apply_all(&Call::new(), changes.into()).done();
}
