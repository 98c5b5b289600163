//! Things change during a move.

use std::sync::Arc;

use leashfs::{Call, Composite, ErrorKind::*, Operations, Rule};

use crate::{
    hook::{self, FIRST, SECOND},
    support::*,
};

fn two_mounts(host: &Host) -> Composite {
    Composite::new().mount("/a", host.disk("a")).unwrap().mount("/b", host.disk("b")).unwrap()
}

#[test]
fn all_or_nothing_a_protected_file_that_appears_after_the_first_check_stops_a_move() {
    for rule in
        [Rule::deny(W, ["/d/keep"]), Rule::deny(R, ["/d/keep"]), Rule::deny(W, ["/new/e/keep"])]
    {
        let host = Arc::new(Host::with(&["d/a"]));
        let (fs, writer) = (guard(host.disk(""), [rule]), host.clone());
        let appear = hook::at(FIRST, move || writer.write("d/keep", "hit"));
        let moved = hook::rename(&fs, [&Call::new(); 2], ["/d", "/new/e"], appear);
        assert_eq!(moved.unwrap_err().kind(), Denied);
        assert_eq!(Vec::from_iter(host.snapshot("").into_keys()), ["/d", "/d/a", "/d/keep"]);
    }
}

#[test]
fn a_protected_file_that_appears_during_a_move_between_mounts_is_not_carried_or_deleted() {
    for moment in [FIRST, SECOND] {
        let host = Arc::new(Host::with(&["a/d/f", "b/f"]));
        let (fs, writer) =
            (guard(two_mounts(&host), [Rule::deny(RW, ["/a/d/keep"])]), host.clone());
        let appear = hook::at(moment, move || writer.write("a/d/keep", "hit"));
        let error = hook::rename(&fs, [&Call::new(); 2], ["/a/d", "/b/d"], appear).unwrap_err();
        assert_says(&error, "was copied, but stays here too");
        assert!(!error.to_string().contains("keep"), "{error}");
        assert_eq!(host.names("a/d"), ["f", "keep"]);
        assert_eq!(paths(&two_mounts(&host).ls("/b/d").done()), ["/b/d/f"]);
    }
}

#[test]
fn all_or_nothing_a_move_between_mounts_that_is_cancelled_as_it_lands_is_finished() {
    let host = Host::with(&["a/d/f", "b/f"]);
    let (fs, call) = (two_mounts(&host), Call::new());
    // Only the destination's own call goes on, as when the copy has just landed.
    let running = call.clone();
    let cancel = hook::at(SECOND, move || running.cancel());
    hook::rename(&fs, [&call, &Call::new()], ["/a/d", "/b/d"], cancel).unwrap();
    assert!(host.names("a").is_empty() && host.read("b/d/f") == "hit");
}
