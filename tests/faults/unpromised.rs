//! What `docs/security.md` says is not promised. When one of these fails, that page can promise more.

use std::{
    fs,
    sync::{Arc, Barrier, Mutex},
    thread,
};

use leashfs::{
    Call, Change, Error, ErrorKind::*, Filesystem, Found, Kind, Operations, Put, Rule, Visitor,
    Want,
};

use crate::{
    hook::{self, SECOND},
    support::*,
};

#[test]
fn a_hard_link_is_read_under_its_own_name() {
    let host = Host::with(&["outside", "root/denied"]);
    fs::hard_link(host.at("outside"), host.at("root/a")).unwrap();
    fs::hard_link(host.at("root/denied"), host.at("root/b")).unwrap();
    let fs = guard(host.disk("root"), [Rule::deny(RW, ["/denied"])]);
    assert_eq!(paths(&fs.grep("hit", "/").done()), ["/a", "/b"]);
}

#[test]
fn an_edit_overwrites_what_another_program_writes_meanwhile() {
    let host = Arc::new(Host::with(&["f"]));
    let other = host.clone();
    let append = Put::new(true, move |before| {
        other.write("f", "theirs");
        Ok([before.file.unwrap(), b" ours"].concat().into())
    });
    host.disk("").apply(&Call::new(), &path("/f"), Change::Put(append)).done();
    assert_eq!(host.read("f"), "hit ours");
}

/// Collects the names of files, and lets another thread act before it enters a directory.
#[derive(Clone)]
struct Hesitant {
    turn: Arc<Barrier>,
    files: Arc<Mutex<Vec<String>>>,
}

impl Visitor for Hesitant {
    fn want(&self, _: &str, kind: Kind) -> Want {
        if kind != Kind::Directory {
            return Want::Name;
        }
        self.turn.wait();
        self.turn.wait();
        Want::Enter(Arc::new(self.clone()))
    }

    fn take(&self, name: &str, _: Found<'_>) {
        self.files.lock().unwrap().push(name.into());
    }

    fn miss(&self, name: &str, error: Error) {
        panic!("{name}: {error}");
    }
}

#[test]
fn a_search_can_miss_a_directory_whose_delete_is_then_refused() {
    let host = Host::with(&["d/inside", "beside"]);
    let reader = Hesitant { turn: Arc::new(Barrier::new(2)), files: Arc::default() };
    let turn = reader.turn.clone();
    let refuse_late = move |check| {
        if check != SECOND {
            return Ok(());
        }
        turn.wait();
        turn.wait();
        Err(Error::new(Denied, "refused late"))
    };
    thread::scope(|scope| {
        scope.spawn(|| {
            reader.turn.wait();
            hook::delete(&host.disk(""), "/d", refuse_late).0.unwrap_err();
        });
        host.disk("").walk(&Call::new(), &path("/"), Arc::new(reader.clone())).done();
        reader.turn.wait();
    });
    assert_eq!(*reader.files.lock().unwrap(), ["beside"]);
    assert_eq!(host.read("d/inside"), "hit");
}
