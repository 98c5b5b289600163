use std::sync::Arc;

use leashfs::{Composite, ErrorKind::*, Filesystem, Operations, State};

use crate::{
    backends::{Fs, Odd, on_each},
    support::*,
};

fn mounted(default: &Fs, at: &str, fs: impl Filesystem + 'static) -> Composite {
    Composite::new().mount("/", default.clone()).unwrap().mount(at, fs).unwrap()
}

#[test]
fn a_mount_takes_whole_names() {
    on_each(&[], |default| {
        let memory = Arc::new(State::new());
        plant(&mounted(&default, "/mem", memory.clone()), &["/memo/a", "/mem/b"]);
        assert_eq!(paths(&default.glob("*", "/").done()), ["/memo/a"]);
        assert_eq!(paths(&memory.glob("*", "/").done()), ["/b"]);
    });
}

#[test]
fn one_meaning_mounts_are_one_tree() {
    on_each(&["/w/a.md", "/w/z.md"], |default| {
        on_each(&["/in.md", "/deep/er.md"], |sub| {
            let fs = mounted(&default, "/w/sub", sub);
            assert_eq!(paths(&fs.ls("/w").done()), ["/w/a.md", "/w/sub", "/w/z.md"]);
            let all = ["/w/a.md", "/w/sub/deep/er.md", "/w/sub/in.md", "/w/z.md"];
            assert_eq!(paths(&fs.grep("hit", "/w").done()), all);
            assert_eq!(paths(&fs.glob("w/sub/*.md", "/").done()), ["/w/sub/in.md"]);
        });
    });
}

#[test]
fn a_mount_hides_what_lies_under_it() {
    on_each(&["/mem/old"], |default| {
        let fs = mounted(&default, "/mem", State::new());
        plant(&fs, &["/mem/new"]);
        assert_eq!(paths(&fs.ls("/").done()), ["/mem"]);
        assert_eq!(paths(&fs.ls("/mem").done()), ["/mem/new"]);
        assert_eq!(paths(&fs.grep("hit", "/").done()), ["/mem/new"]);
        assert_eq!(paths(&fs.glob("*", "/").done()), ["/mem/new"]);
        fs.read("/mem/old").fails(NotFound);
    });
}

#[test]
fn no_link_leads_under_a_mount() {
    let host = Host::with(&["mem/old"]);
    host.link("link", "mem/old");
    mounted(&(Arc::new(host.disk("")) as Fs), "/mem", State::new()).read("/link").fails(Link);
}

#[test]
fn a_mount_and_its_parents_stay() {
    on_each(&["/w/f"], |default| {
        let fs = mounted(&default, "/w/sub", State::new());
        for path in ["/", "/w", "/w/sub"] {
            assert_says(fs.delete(path).fails(Denied), "mount");
        }
        fs.read("/w/f").done();
    });
}

#[test]
fn no_silent_gaps_a_mount_that_fails_is_named() {
    on_each(&["/a", "/z"], |default| {
        let fs = mounted(&default, "/m/remote", Odd::Down(Arc::new(State::new())));
        let found = fs.grep("hit", "/").done();
        assert_eq!((paths(&found), gaps(&found)), (vec!["/a", "/z"], vec!["/m/remote"]));
        assert_says(&found.gaps[0].reason, "the server is down");
        assert_says(fs.grep("hit", "/m/remote").fails(Io), "the server is down");
    });
}
