use std::{ffi::OsStr, fs, os::unix::ffi::OsStrExt, sync::Arc};

use leashfs::{
    Composite, ErrorKind::*, Filesystem, Guard, Operations, Overlay, Policy, Rule, State, Store,
};

use crate::{change_everything, listed, project, support::*, tree};

#[test]
fn the_folder_is_untouched_until_a_commit_makes_it_what_the_agent_saw() {
    let host = project();
    let (disk, overlay) = (host.disk("real"), Overlay::new(host.disk("real")));
    let before = tree(&disk);
    change_everything(&overlay);
    let (seen, changes) = (tree(&overlay), overlay.changes().done());
    assert_eq!(tree(&disk), before);

    assert_eq!(overlay.commit().done(), changes);
    assert_eq!((tree(&disk), tree(&overlay)), (seen.clone(), seen));
    assert_eq!((host.mode("real/edited"), host.mode("real/bin/run.sh")), (0o600, 0o755));
    assert_eq!((overlay.changes().done(), overlay.diff().done()), (vec![], vec![]));
}

#[test]
fn one_meaning_a_commit_lands_on_any_filesystem() {
    let (host, expected) = (project(), project());
    let store = Store::open_in("sqlite:files.db", &host.at("")).unwrap();
    fs::remove_file(host.at("real/old/link")).unwrap();
    change_everything(&expected.disk("real"));
    let mounts = Composite::new().mount("/", State::new()).unwrap();
    let rules = Policy::new([Rule::deny(RW, ["/.env"]).unwrap()]);
    let all: [Arc<dyn Filesystem>; 4] = [
        Arc::new(store.clone()),
        Arc::new(mounts.mount("/new", State::new()).unwrap()),
        Arc::new(Guard::new(State::new(), rules).unwrap()),
        Arc::new(Overlay::in_store(State::new(), &store.namespace("lower").unwrap())),
    ];
    for below in all {
        for (file, (_, bytes)) in tree(&host.disk("real")).iter().filter(|it| !it.1.1.is_empty()) {
            below.write(file.as_str(), bytes).done();
        }
        let overlay = Overlay::in_store(below.clone(), &store);
        change_everything(&overlay);
        overlay.commit().done();
        assert_eq!(tree(&below), tree(&expected.disk("real")));
    }
}

#[test]
fn all_or_nothing_a_change_below_refuses_the_whole_commit() {
    type Interfere = fn(&Host);
    let meanwhile: [(&str, Interfere); 9] = [
        ("/edited", |host| host.write("real/edited", "EDITED\n")),
        ("/edited", |host| fs::remove_file(host.at("real/edited")).unwrap()),
        ("/gone", |host| host.write("real/gone", "wanted after all")),
        ("/new", |host| host.write("real/new", "a file")),
        ("/new/dir/file", |host| host.write("real/new/dir/file", "theirs")),
        ("/old/deep/added", |host| host.write("real/old/deep/added", "")),
        ("/run.sh", |host| host.write("real/run.sh", "changed")),
        ("/bin", |host| host.link("real/bin", "..")),
        ("/old/link", |host| {
            fs::remove_file(host.at("real/old/link")).unwrap();
            host.link("real/old/link", "deep");
        }),
    ];
    for (named, interfere) in meanwhile {
        let host = project();
        let (disk, overlay) = (host.disk("real"), Overlay::new(host.disk("real")));
        change_everything(&overlay);
        interfere(&host);
        let (before, changes) = (tree(&disk), overlay.changes().done());
        assert_eq!(overlay.commit().fails(Changed).path(), Some(&path(named)));
        assert_eq!((tree(&disk), overlay.changes().done()), (before, changes));
    }
}

#[test]
fn the_same_change_below_or_one_elsewhere_is_no_conflict() {
    let host = project();
    let overlay = Overlay::new(host.disk("real"));
    change_everything(&overlay);
    host.write("real/edited", "better\n");
    host.write("real/gone", "gone\n");
    host.write("real/kept", "theirs");
    host.write("real/new/theirs", "");
    fs::remove_file(host.at("real/old/a")).unwrap();
    let seen = tree(&overlay);
    overlay.commit().done();
    assert_eq!(tree(&host.disk("real")), seen);
    assert_eq!((host.read("real/kept"), host.names("real/new").len()), ("theirs".into(), 2));
}

#[test]
fn a_conflict_can_be_discarded_or_left_out() {
    let host = project();
    let overlay = Overlay::new(host.disk("real"));
    change_everything(&overlay);
    host.write("real/edited", "theirs\n");
    assert_says(String::from_utf8(overlay.diff().done()).unwrap(), "-edited\n+better\n");

    let committed = overlay.only([path("/new/dir/file"), path("/old/a")]).commit().done();
    assert_eq!(listed(committed), ["/new", "/new/dir", "/new/dir/file", "/old/a"]);
    assert_eq!(host.names("real/old"), ["deep", "link"]);
    overlay.only([path("/kept")]).commit().fails(NotFound);
    overlay.only([path("/to-file/c")]).discard().fails(NotADirectory);
    assert_eq!(overlay.only([]).discard().done(), []);

    assert_eq!(listed(overlay.only([path("/edited")]).discard().done()), ["/edited"]);
    overlay.commit().done();
    assert_eq!(host.read("real/edited"), "theirs\n");
    assert!(!host.at("real/old").exists());
}

#[test]
fn every_conflict_is_told_with_its_cause() {
    let host = project();
    let overlay = Overlay::new(host.disk("real"));
    change_everything(&overlay);
    ["real/old/added", "real/run.sh"].iter().for_each(|file| host.write(file, "theirs"));
    let error = overlay.commit().fails(Changed);
    assert_says(&error, "/old/added: is new below");
    assert_says(&error, "2 paths conflict");
    assert_eq!(overlay.only([path("/")]).conflicts().done(), ["/old/added", "/run.sh"].map(path));
}

#[test]
fn all_or_nothing_a_change_that_has_arrived_by_another_way_is_the_base_of_the_next() {
    let host = project();
    let (disk, overlay) = (host.disk("real"), Overlay::new(host.disk("real")));
    change_everything(&overlay);
    change_everything(&disk);
    assert_eq!(overlay.diff().done(), b"");

    overlay.delete("/new").done();
    overlay.rename("/to-file", "/flat").done();
    overlay.edit("/edited", "better", "best").done();
    overlay.write("/gone", "back").done();
    for removed in ["/new/dir/file", "/to-file"] {
        overlay.read(removed).fails(NotFound);
    }
    assert_says(String::from_utf8(overlay.diff().done()).unwrap(), "-better\n+best\n");
    let seen = tree(&overlay);
    overlay.commit().done();
    assert_eq!(tree(&disk), seen);
}

#[test]
fn a_directory_that_has_gone_below_comes_back_only_for_what_is_new_in_it() {
    let host = project();
    let overlay = Overlay::new(host.disk("real"));
    overlay.write("/old/deep/new", "").done();
    overlay.delete("/to-file/c").done();
    for dir in ["real/old", "real/to-file"] {
        fs::remove_dir_all(host.at(dir)).unwrap();
    }
    overlay.commit().done();
    assert_eq!(host.names("real/old/deep"), ["new"]);
    assert_eq!(tree(&overlay), tree(&host.disk("real")));
    assert!(!host.at("real/to-file").exists());
}

#[test]
fn what_is_taken_back_is_no_change() {
    let host = project();
    let overlay = Overlay::new(host.disk("real"));
    overlay.edit("/old/a", "old", "new").done();
    overlay.edit("/old/a", "new", "old").done();
    overlay.write("/tmp/scratch", "").done();
    overlay.delete("/tmp").done();
    overlay.rename("/to-file", "/away").done();
    overlay.rename("/away", "/to-file").done();
    host.write("real/old/a", "theirs");
    host.write("real/to-file/c", "theirs");
    for file in ["/old/a", "/to-file/c"] {
        assert_eq!(overlay.read_bytes(file).done(), b"theirs");
    }
    assert_eq!(overlay.commit().done(), []);
}

#[test]
fn no_silent_gaps_a_file_taken_back_after_a_change_below_is_still_listed() {
    let host = project();
    let overlay = Overlay::new(host.disk("real"));
    overlay.write("/edited", "ours").done();
    host.write("real/edited", "theirs");
    overlay.write("/edited", "edited\n").done();
    assert_eq!(listed(overlay.changes().done()), ["/edited"]);
    assert_eq!(overlay.diff().done(), b"");
    overlay.commit().fails(Changed);
    assert_eq!(listed(overlay.discard().done()), ["/edited"]);
    assert_eq!(overlay.read_bytes("/edited").done(), b"theirs");
}

#[test]
fn what_an_overlay_cannot_record_is_refused() {
    let host = project();
    fs::write(host.at("real/to-file").join(OsStr::from_bytes(b"caf\xe9")), "").unwrap();
    let overlay = Overlay::new(host.disk("real"));
    assert_says(overlay.rename("/old", "/moved").fails(SpecialFile), "can't move");
    assert_says(overlay.delete("/to-file").fails(InvalidPath), "not UTF-8");
    fs::create_dir(host.at("real/old/deep").join(OsStr::from_bytes(b"caf\xe9"))).unwrap();
    assert_says(overlay.delete("/old/deep").fails(InvalidPath), "not UTF-8");
    assert_says(overlay.rename("/old/deep", "/moved").fails(InvalidPath), "not UTF-8");
    assert_eq!(overlay.changes().done(), []);
}

#[test]
fn the_view_a_guard_hides_the_changes_and_their_database() {
    let host = Host::with(&["open"]);
    let store = Store::open_in("sqlite:changes.db", &host.at("")).unwrap();
    let overlay = Overlay::in_store(host.disk(""), &store);
    plant(&overlay, &["/.env", "/added"]);
    let rules = Policy::new([Rule::deny(RW, ["/.env"]).unwrap()]);
    let fs = Guard::new(overlay, rules).unwrap();
    assert_eq!(paths(&fs.ls("/").done()), ["/added", "/open"]);
    assert_eq!(paths(&fs.grep("hit", "/").done()), ["/added", "/open"]);
    for own in ["/changes.db", "/changes.db-wal", "/changes.db-journal", "/changes.db-locks/x"] {
        fs.write(own, "").fails(Denied);
    }
    assert_eq!(store.ls("/").done().items, []);
}

#[test]
fn confinement_two_folders_share_their_changes_only_in_a_named_namespace() {
    let host = Host::with(&["a/kept", "b/kept"]);
    let store = Store::open_in("sqlite:changes.db", &host.at("")).unwrap();
    for (store, shared) in [(store.clone(), 0), (store.namespace("one").unwrap(), 1)] {
        let changes = |folder| Overlay::in_store(host.disk(folder), &store).changes().done().len();
        Overlay::in_store(host.disk("a"), &store).write("/new", "").done();
        assert_eq!((changes("a"), changes("b")), (1, shared));
    }
}

#[test]
fn a_full_overlay_can_be_discarded() {
    let overlay = Overlay::in_state(State::new(), State::with_quota(3000).into());
    assert!((0..3000).rev().any(|size| overlay.write("/a", vec![0; size]).outcome().is_ok()));
    assert_eq!(listed(overlay.discard().done()), ["/a"]);
}
