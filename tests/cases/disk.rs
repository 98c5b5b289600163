use std::{
    ffi::OsStr,
    fs,
    os::unix::{ffi::OsStrExt, net::UnixListener},
    sync::{Arc, Mutex},
    thread,
};

use leashfs::{
    Call, Error, ErrorKind::*, Filesystem, Found, Kind, Operations, Rule, Visitor, Want,
};
use rustix::{
    fs::{CWD, FileType, Mode, mknodat},
    process::Resource,
};
use signal_hook::{consts::SIGXFSZ, flag::register_conditional_shutdown};

use crate::support::{child::Child, *};

#[test]
fn special_files_are_refused_by_read_and_passed_by_searches() {
    let host = Host::with(&["z"]);
    mknodat(CWD, host.at("pipe"), FileType::Fifo, Mode::RWXU, 0).unwrap();
    mknodat(CWD, host.at(".gitignore"), FileType::Fifo, Mode::RWXU, 0).unwrap();
    let _listener = UnixListener::bind(host.at("socket")).unwrap();
    host.link("loop", "loop");
    for disk in host.disks("") {
        for (path, kind) in [("/pipe", SpecialFile), ("/socket", SpecialFile), ("/loop", Link)] {
            disk.read(path).fails(kind);
            disk.grep("hit", path).fails(kind);
            disk.write(path, "").fails(kind);
        }
        let kinds = Vec::from_iter(disk.ls("/").done().items.iter().map(|e| e.metadata.kind));
        assert_eq!(kinds, [Kind::Special, Kind::Link, Kind::Special, Kind::Special, Kind::File]);
        let found = disk.grep("hit", "/").done();
        assert_eq!((paths(&found), found.is_complete()), (vec!["/z"], true));
    }
}

#[test]
fn deleting_a_link_leaves_its_target() {
    let host = Host::with(&["v2/f", "old/f"]);
    host.link("current", "v2");
    host.link("old/current", "../v2");
    host.disk("").delete("/current").done();
    host.disk("").delete("/old").done();
    assert_eq!(host.names(""), ["v2"]);
    assert_eq!(host.read("v2/f"), "hit");
}

#[test]
fn editing_a_link_changes_its_target() {
    let host = Host::with(&["AGENTS.md"]);
    host.link("NOTES.md", "AGENTS.md");
    host.disk("").edit("/NOTES.md", "hit", "new").done();
    assert_eq!(host.read("AGENTS.md"), "new");
    assert!(host.at("NOTES.md").is_symlink());
}

#[test]
fn confinement_no_link_leads_out_and_no_reply_shows_the_host() {
    let host = Host::with(&["root/in", "root-beside/f"]);
    host.link("root/relative", "../root-beside");
    host.link("root/absolute", host.at("root-beside"));
    host.link("root/here", ".");
    host.link("root/climbing", "here/../root-beside");
    let outside = host.snapshot("root-beside");
    for disk in host.disks("root") {
        for link in ["/relative", "/absolute", "/climbing"] {
            let (file, new) = (format!("{link}/f"), format!("{link}/new/f"));
            for error in [
                disk.ls(link).fails(Link),
                disk.grep("hit", link).fails(Link),
                disk.read(&file).fails(Link),
                disk.edit(&file, "hit", "x").fails(Link),
                disk.write(&new, "").fails(Link),
                disk.delete(&file).fails(Link),
            ] {
                assert!(!format!("{error} {error:?}").contains("root"), "{error:?}");
            }
        }
        assert_eq!(paths(&disk.grep("hit", "/").done()), ["/in"]);
    }
    assert_eq!(host.snapshot("root-beside"), outside);
}

#[test]
fn confinement_writing_a_hard_link_leaves_the_outside_file() {
    let host = Host::with(&["outside", "root/other"]);
    for name in ["root/written", "root/edited"] {
        fs::hard_link(host.at("outside"), host.at(name)).unwrap();
    }
    host.disk("root").write("/written", "new").done();
    host.disk("root").edit("/edited", "hit", "new").done();
    let contents = ["outside", "root/written", "root/edited"].map(|path| host.read(path));
    assert_eq!(contents, ["hit", "new", "new"]);
}

#[test]
fn an_edit_keeps_the_mode() {
    let host = Host::with(&["f"]);
    for mode in [0o755, 0o600, 0o640, 0o666] {
        host.set_mode("f", mode);
        host.disk("").edit("/f", "hit", "hit!").done();
        assert_eq!(host.mode("f"), mode);
    }
}

/// The size limit's signal stops the writer in the middle of the new content.
#[test]
fn the_mode_is_never_wider_during_an_edit() {
    let editor = Child::new(|root| {
        rustix::process::umask(Mode::empty());
        register_conditional_shutdown(SIGXFSZ, 1, Arc::new(true.into())).unwrap();
        let disk = leashfs::Disk::new(root).unwrap();
        child::limited(Resource::Fsize, 5, || disk.edit("/f", "hit", "a new secret").done());
    });
    let host = Host::with(&["f"]);
    host.set_mode("f", 0o600);
    editor.command(host.at("").to_str().unwrap()).output().unwrap();
    let files = Vec::from_iter(host.snapshot("").into_values());
    assert_eq!(files, [(0o600, Some("a new".into())), (0o600, Some("hit".into()))]);
}

/// The fault tests do the same with processes.
#[test]
fn all_or_nothing_edits_from_several_threads_all_land() {
    let host = Host::with(&[]);
    host.write("d/f", "<0><1><2><3>");
    let shared = host.disk("");
    let writers =
        [(&shared, "/d/f"), (&shared, "/d/f"), (&host.disk(""), "/d/f"), (&host.disk("d"), "/f")];
    thread::scope(|scope| {
        for (n, (disk, file)) in writers.into_iter().enumerate() {
            let (old, new) = (format!("<{n}"), format!("+<{n}"));
            scope.spawn(move || (0..25).for_each(|_| _ = disk.edit(file, &old, &new).done()));
        }
    });
    assert_eq!(host.read("d/f"), "<0><1><2><3>".replace('<', &("+".repeat(25) + "<")));
}

#[test]
fn all_or_nothing_a_write_that_runs_out_of_room_leaves_no_trace() {
    child::unprivileged(|| {
        let host = Host::with(&["f"]);
        let (before, disk, large) = (host.snapshot(""), host.disk(""), "x".repeat(10_000));
        child::limited(Resource::Fsize, 4096, || {
            for result in [
                disk.write("/f", &large).fails(TooLarge),
                disk.edit("/f", "hit", &large).fails(TooLarge),
                disk.write("/new/parents/f", &large).fails(TooLarge),
            ] {
                assert_says(result, "no room");
            }
        });
        assert_eq!(host.snapshot(""), before);
    });
}

#[test]
fn no_silent_gaps_an_unreadable_folder_or_file_is_named() {
    child::unprivileged(|| {
        let host = Host::with(&["a", "closed/f", "private", "z/f"]);
        host.set_mode("closed", 0);
        host.set_mode("private", 0);
        for disk in host.disks("") {
            let found = disk.grep("hit", "/").done();
            assert_eq!(paths(&found), ["/a", "/z/f"]);
            assert_eq!(gaps(&found), ["/closed", "/private"]);
            assert_eq!(gaps(&disk.glob("*", "/").done()), ["/closed"]);
            disk.grep("hit", "/closed").fails(Io);
        }
        host.set_mode("closed", 0o700);
    });
}

/// Removes each entry named `gone` after the listing has shown it, and before it is opened.
struct Remover {
    host: Arc<Host>,
    told: Arc<Mutex<Vec<String>>>,
}

impl Visitor for Remover {
    fn want(&self, name: &str, kind: Kind) -> Want {
        match (name, kind) {
            ("gone", _) => fs::remove_file(self.host.at(name)).unwrap(),
            ("gone.d", _) => fs::remove_dir_all(self.host.at(name)).unwrap(),
            _ => {}
        }
        let again = || Self { host: self.host.clone(), told: self.told.clone() };
        if kind == Kind::File { Want::Bytes } else { Want::Enter(Arc::new(again())) }
    }

    fn take(&self, name: &str, _: Found<'_>) {
        self.told.lock().unwrap().push(name.into());
    }

    fn miss(&self, _: &str, error: Error) {
        self.told.lock().unwrap().push(error.to_string());
    }
}

#[test]
fn what_vanishes_during_a_search_is_left_out() {
    let host = Arc::new(Host::with(&["stays"]));
    for disk in host.disks("") {
        plant(&disk, &["/gone", "/gone.d/f"]);
        let remover = Arc::new(Remover { host: host.clone(), told: Arc::default() });
        disk.walk(&Call::new(), &path("/"), remover.clone()).done();
        assert_eq!(*remover.told.lock().unwrap(), ["stays"]);
        assert_eq!(host.names(""), ["stays"]);
    }
}

#[test]
fn temporary_names_are_never_listed_or_reachable() {
    let host = Host::with(&["f", ".leashfs-tmp-x", ".LEASHFS-TMP-y/f", ".lea\u{17f}hfs-tmp-z"]);
    host.link("link", ".leashfs-tmp-x");
    for disk in host.disks("") {
        assert_eq!(paths(&disk.ls("/").done()), ["/f", "/link"]);
        assert_eq!(paths(&disk.grep("hit", "/").done()), ["/f"]);
        assert_eq!(disk.glob(".leashfs-tmp-x", "/").done().items, []);
        disk.read("/link").fails(Link);
        for name in ["/.leashfs-tmp-x", "/.LEASHFS-TMP-y/f", "/.lea\u{17f}hfs-tmp-z"] {
            disk.read(name).fails(InvalidPath);
            disk.write(name, "").fails(InvalidPath);
            disk.delete(name).fails(InvalidPath);
        }
    }
}

#[test]
fn a_name_that_is_not_utf8_breaks_no_listing_and_dodges_no_rule() {
    let host = Host::with(&["d/z"]);
    let raw = |name: &[u8]| host.at("d").join(OsStr::from_bytes(name));
    fs::create_dir(raw(b"\xfe")).unwrap();
    for name in [&b"caf\xe9.txt"[..], b"\xfe/\xff.key"] {
        fs::write(raw(name), "hit").unwrap();
    }
    for disk in host.disks("") {
        assert_eq!(paths(&disk.ls("/d").done()), ["/d/caf\u{fffd}.txt", "/d/z", "/d/\u{fffd}"]);
        assert_eq!(disk.grep("hit", "/").done().items.len(), 3);
        let guarded = guard(disk, [Rule::deny(RW, ["/**/*.key"])]);
        assert_eq!(paths(&guarded.grep("hit", "/").done()), ["/d/caf\u{fffd}.txt", "/d/z"]);
        guarded.delete("/d").fails(Denied);
    }
    assert_eq!(host.disk("").delete("/d").done().entries, 5);
    assert!(host.names("").is_empty());
}
