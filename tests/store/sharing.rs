//! Tenants, workers and mounts that have one database between them.

use std::{sync::Barrier, thread};

use leashfs::{
    Composite,
    ErrorKind::*,
    Filesystem, Operations, Overlay, Rule, State, Store, limits,
    tools::{Agent, Checkpointer, Decision, Progress, ToolCall},
};
use serde_json::json;

use crate::{database::Database, support::*};

on_each_engine! {
    namespaces_keep_tenants_apart,
    no_namespace_shows_the_records_of_overlays_or_checkpoints,
    one_worker_pauses_and_exactly_one_other_resumes,
    overlays_that_wait_their_turn_leave_a_connection_for_the_one_that_has_it,
}

fn namespaces_keep_tenants_apart(database: &Database) {
    let store = database.open();
    let names = ["default", "a", "A", "a ", "a/d", "a:", ":a", "%", "_", "'", "日本"];
    let tenants = names.map(|name| (name, store.namespace(name).unwrap()));
    for (name, tenant) in &tenants {
        assert!(tenant.ls("/").done().items.is_empty());
        tenant.write("/d/f", name).done();
    }
    assert_eq!(store.read_bytes("/d/f").done(), b"default");
    for (name, tenant) in &tenants {
        tenant.rename("/d", "/e").done();
        assert_eq!(tenant.read_bytes("/e/f").done(), name.as_bytes());
        assert_eq!(paths(&tenant.grep(name, "/").done()), ["/e/f"]);
        assert_eq!(tenant.delete("/e").done().entries, 2);
    }
    for name in ["", "a\0b", &"a".repeat(limits::NAME_BYTES + 1)] {
        assert_eq!(store.namespace(name).err().unwrap().kind(), InvalidConfig);
    }
}

fn no_namespace_shows_the_records_of_overlays_or_checkpoints(database: &Database) {
    let store = database.open();
    let ours = store.namespace("a").unwrap();
    Overlay::in_store(State::new(), &ours).write("/f", "").done();
    pause(&worker(State::new(), &ours));
    for name in ["a", "b", "overlay", "overlay:a", "7.overlay:a", "11.checkpoints:a"] {
        let tenant = store.namespace(name).unwrap();
        assert!(tenant.ls("/").done().items.is_empty(), "{name}");
        let count = usize::from(name == "a");
        assert_eq!(Overlay::in_store(State::new(), &tenant).changes().done().len(), count);
        assert_eq!(Checkpointer::in_store(&tenant).pending().done().len(), count);
    }
}

fn one_worker_pauses_and_exactly_one_other_resumes(database: &Database) {
    let [first, others @ ..] = [(); 5].map(|()| database.open()).map(|it| worker(it.clone(), &it));
    let store = database.open();
    store.write("/f", "$").done();
    for round in 1..=10 {
        pause(&first);
        let start = Barrier::new(others.len());
        let outcomes = at_once(&others, |worker| {
            start.wait();
            worker.resume("thread", vec![Decision::Approve]).outcome()
        });
        let refusals = outcomes.iter().filter_map(|it| Some(it.as_ref().err()?.kind()));
        assert_eq!(Vec::from_iter(refusals), [WrongThread; 3], "{outcomes:?}");
        assert_eq!(store.read_bytes("/f").done(), format!("{}$", "+".repeat(round)).as_bytes());
    }
}

fn overlays_that_wait_their_turn_leave_a_connection_for_the_one_that_has_it(database: &Database) {
    let store = database.open();
    let overlays = [(); 2 * limits::STORE_CALLS].map(|()| Overlay::in_store(State::new(), &store));
    overlays[0].write("/f", "$").done();
    at_once(&overlays, |overlay| overlay.edit("/f", "$", "+$").done());
    assert_eq!(overlays[0].read_bytes("/f").done().len(), overlays.len() + 1);
}

#[test]
fn all_or_nothing_a_search_of_the_folder_leaves_sqlite_its_locks() {
    let other = child::Child::new(|url| {
        let store = Store::open(url).unwrap();
        store.edit("/count", "1", "2").done();
    });
    let host = Host::with(&["elsewhere/files.db"]);
    let url = format!("sqlite:{}", host.at("files.db").display());
    let (store, disk) = (Store::open(&url).unwrap(), host.disk(""));
    for _ in 0..2 {
        store.write("/count", "1").done();
        let found = disk.grep("hit", "/").done();
        // Alone with the database, the other process would remove its log as it ends.
        child::finish(other.command(&url).spawn().unwrap());
        assert_eq!(store.read_bytes("/count").done(), b"2");
        assert_eq!(gaps(&found), ["/files.db", "/files.db-shm"]);
    }
    disk.read("/files.db").fails(leashfs::ErrorKind::Denied);
    disk.read("/elsewhere/files.db").done();
    drop(store);
    disk.read("/files.db").done();
}

#[test]
fn a_guard_hides_sqlite_files_in_a_folder_that_holds_them() {
    let host = Host::with(&["data/other"]);
    let store = Store::open_in("sqlite:data/files.db", &host.at("")).unwrap();
    store.write("/f", "hit").done();
    Overlay::in_store(State::new(), &store).write("/f", "hit").done();
    let own = ["files.db", "files.db-locks", "files.db-shm", "files.db-wal"];
    assert_eq!(host.names("data"), [&own[..], &["other"]].concat());
    own.iter().for_each(|name| assert_eq!(host.mode(&format!("data/{name}")) & 0o077, 0));

    let mounted = Composite::new().mount("/", host.disk("")).unwrap();
    let mounted = guard(mounted.mount("/memories", store.clone()).unwrap(), []);
    let overlaid = guard(Overlay::in_store(host.disk(""), &store.namespace("o").unwrap()), []);
    for fs in [mounted, overlaid] {
        assert_eq!(paths(&fs.ls("/data").done()), ["/data/other"]);
        assert_eq!(paths(&fs.glob("**", "/data").done()), ["/data/other"]);
        for name in own.iter().chain(&["files.db-journal", "FILES.DB"]) {
            let path = format!("/data/{name}");
            fs.read(&path).fails(Denied);
            fs.write(&path, "").fails(Denied);
            fs.delete(&path).fails(Denied);
        }
        fs.delete("/data").fails(Denied);
        fs.rename("/data", "/moved").fails(Denied);
    }
}

fn worker(fs: impl Filesystem + 'static, store: &Store) -> Agent {
    let fs = guard(fs, [Rule::interrupt(RW, ["/f"])]);
    Agent::builder(fs).checkpointer(Checkpointer::in_store(store)).build().unwrap()
}

fn pause(worker: &Agent) {
    let edit = json!({"file_path": "/f", "old_string": "$", "new_string": "+$"});
    let progress = worker.run("thread", [ToolCall::new("edit_file", edit)]).done();
    assert!(matches!(progress, Progress::Paused(_)), "{progress:?}");
}

fn at_once<T: Sync, R: Send>(all: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    thread::scope(|scope| {
        let threads = Vec::from_iter(all.iter().map(|one| scope.spawn(|| work(one))));
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}
