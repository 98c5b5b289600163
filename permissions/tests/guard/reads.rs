//! What a guard shows, hides and pauses of stat, open and walk.

use std::sync::Arc;

use futures_lite::future::block_on;
use leashfs_backends::{Call, Error, ErrorKind, Found, Kind, VPath, Visitor, Want};

use crate::support::*;

#[test]
fn the_view_hides_an_entry_by_its_kind() {
    check(
        "d/a f",
        &[
            ("deny r /f", "read /f", "/f: reading is denied by rule 1"),
            ("deny r /f", "read /d/a", "hit"),
            ("deny r /f", "read /d", "IsADirectory /d"),
            ("deny r /f", "ls /", "/d"),
            ("deny r /f", "stat /missing", "NotFound /missing"),
            ("deny r /d/**", "ls /", "/f"),
            ("deny r /d/**", "glob /", "/f"),
            ("deny r /d/**", "stat /d", "/d: reading is denied by rule 1"),
            ("deny r /d/**", "ls /d", "/d: reading is denied by rule 1"),
            ("deny r /d/**", "read /d", "NotFound /d"),
            ("deny r /f/**", "stat /f", "File"),
            ("deny r /f/**", "ls /f", "NotADirectory /f"),
            ("deny r /missing/**", "stat /missing", "/missing: reading is denied by rule 1"),
            ("allow r /f/x; deny r /f", "ls /f", "NotFound /f"),
        ],
    );
}

#[test]
fn the_view_keeps_a_directory_that_leads_to_something() {
    check(
        "d/a d/b e/a",
        &[
            ("allow r /d/a; deny r /**", "ls /", "/d"),
            ("allow r /d/a; deny r /**", "grep /", "/d/a"),
            ("allow r /d/a; deny r /**", "read /d", "IsADirectory /d"),
            ("interrupt r /d/a; deny r /**", "ls /", "/d"),
            ("deny r /d; allow r /d/a", "ls /", "/e"),
            ("allow w /d/a; deny r /d", "ls /", "/e"),
            ("deny r /*", "ls /", "/d /e"),
            ("allow r /d/a/x; deny r /d/a", "ls /d", "/d/b"),
        ],
    );
}

#[test]
fn the_strictest_hop_holds_and_a_hidden_link_leads_nowhere() {
    check(
        "d/a links/l->../d",
        &[
            ("deny r /other", "read /links/l/a", "hit"),
            ("deny r /d", "read /links/l/a", "/links/l/a: reading is denied by rule 1"),
            ("deny r /links/*", "read /links/l/a", "NotFound /links/l/a"),
            ("deny r /links/l/a", "ls /links/l", ""),
            ("interrupt r /links/l/a", "read /links/l/a", "paused /d/a"),
        ],
    );
}

#[test]
fn a_read_pauses_only_when_it_touches_something_guarded() {
    check(
        "d/a d/b f",
        &[
            ("interrupt r /f", "read /f", "paused /f"),
            ("interrupt r /f", "read /f /f", "hit"),
            ("interrupt r /f", "stat /f", "paused /f"),
            ("interrupt r /f", "grep /", "paused /f"),
            ("interrupt r /f", "grep / /f", "/d/a /d/b /f"),
            ("interrupt r /f", "ls /", "paused /f"),
            ("interrupt r /f", "glob /d", "/d/a /d/b"),
            ("interrupt r /missing", "read /missing", "paused /missing"),
            ("interrupt r /d", "stat /d", "Directory"),
            ("interrupt r /d", "ls /", "/d /f"),
            ("interrupt r /d", "ls /d", "paused /d /d/a /d/b"),
            ("interrupt r /d/a | interrupt r /f", "grep /", "paused /d/a /f"),
            ("deny r /f | interrupt r /f", "grep /", "/d/a /d/b"),
        ],
    );
}

#[test]
fn only_a_readable_ignore_file_applies() {
    check(
        ".gitignore=a a b",
        &[("deny r /other", "grep /", "/b"), ("deny r /.gitignore", "grep /", "/a /b")],
    );
}

#[test]
fn no_silent_gaps_an_unreadable_entry_is_reported_through_a_guard() {
    let walk = |visitor: &dyn Visitor| {
        visitor.miss("a", Error::new(ErrorKind::Io, "is broken"));
        Ok(())
    };
    assert_eq!(reply(&*guard(Fake { walk, ..Fake::default() }, "deny r /b"), "ls /"), "gap:/a");
}

#[test]
fn a_late_walk_still_asks_for_approval() {
    let walk = |visitor: &dyn Visitor| {
        visitor.take("a", Found::Entry(Kind::File.into()));
        Err(Error::new(ErrorKind::TimedOut, "is late"))
    };
    let fs = guard(Fake { walk, ..Fake::default() }, "interrupt r /a");
    assert_eq!(reply(&*fs, "ls /"), "paused /a");
}

/// Like a search that has reached its cap.
struct Sated;

impl Visitor for Sated {
    fn begin(&self) -> bool {
        false
    }

    fn want(&self, _: &str, _: Kind) -> Want {
        Want::Nothing
    }

    fn take(&self, _: &str, _: Found<'_>) {}

    fn miss(&self, _: &str, _: Error) {}
}

#[test]
fn a_directory_that_nobody_wants_is_read_only_for_what_is_guarded() {
    let walk = |visitor: &dyn Visitor| match visitor.begin() {
        true => Err(Error::new(ErrorKind::Io, "was read")),
        false => Ok(()),
    };
    for (rules, is_read) in [("deny r /a", false), ("interrupt r /a", true)] {
        let fs = guard(Fake { walk, ..Fake::default() }, rules);
        let walked = block_on(fs.walk(&Call::new(), &VPath::root(), Arc::new(Sated)));
        assert_eq!(walked.is_err(), is_read, "{rules}");
    }
}

#[test]
fn the_view_never_lists_a_hidden_directory() {
    let walk = |visitor: &dyn Visitor| {
        assert!(!visitor.begin());
        Ok(())
    };
    let fs = guard(Fake { walk, ..Fake::default() }, "deny r /d/**");
    assert_eq!(reply(&*fs, "ls /d"), "/d: reading is denied by rule 1");
}
