use std::sync::Arc;

use leashfs::{ErrorKind::*, Operations, Overlay, State, Tag};

use crate::{change_everything, listed, project, support::*, tree};

fn names(tags: Vec<Tag>) -> Vec<String> {
    tags.iter().map(Tag::to_string).collect()
}

#[test]
fn branches_are_independent_and_see_each_others_commits_as_changes_below() {
    let host = project();
    let main = Overlay::new(host.disk("real"));
    main.write("/notes", "shared").done();
    main.snapshot("start").done();
    let [left, right] = ["left", "right"].map(|name| main.branch("start", name).done());
    left.edit("/edited", "edited", "left").done();
    right.edit("/edited", "edited", "right").done();
    left.delete("/notes").done();
    assert_eq!(listed(main.changes().done()), ["/notes"]);
    assert_eq!(main.on_branch("left").unwrap().read_bytes("/edited").done(), b"left\n");

    right.commit().done();
    left.commit().fails(Changed);
    left.rewind("start").done();
    assert_eq!(tree(&left), tree(&host.disk("real")));
    assert_says(right.rewind("start").fails(Changed), "before a commit");
}

#[test]
fn a_name_is_never_silently_taken_over_or_missed() {
    let overlay = Overlay::new(State::new());
    overlay.snapshot("caf\u{e9} 1").done();
    let branch = overlay.branch("caf\u{e9} 1", "fix").done();
    overlay.snapshot("caf\u{e9} 1").fails(AlreadyExists);
    assert_says(overlay.rewind("cafe").fails(NotFound), "there are: `caf\u{e9} 1`");
    for name in ["fix", "main"] {
        overlay.branch("caf\u{e9} 1", name).fails(AlreadyExists);
        branch.delete_branch(name).fails(InvalidArgument);
    }
    for name in ["", ".", "..", "a/b", "a\0"] {
        overlay.snapshot(name).fails(InvalidArgument);
    }
    assert_eq!(names(overlay.branches().done()), ["fix", "main"]);
    overlay.delete_branch("fix").done();
    assert_says(branch.write("/a", "").fails(InvalidArgument), "there is no branch `fix`");
}

#[test]
fn snapshots_and_branches_share_contents_and_free_them() {
    // It has room for three such files, so neither a copy nor a leftover fits.
    let big = |byte| vec![byte; 100_000];
    let overlay = Overlay::in_state(State::new(), State::with_quota(350_000).into());
    for round in 0..5 {
        (0..5).for_each(|byte| _ = overlay.write("/big", big(byte)).done());
        (0..5).for_each(|name| overlay.snapshot(&name.to_string()).done());
        overlay.branch("0", "other").done().write("/big", big(round)).done();
        overlay.delete("/big").done();
        overlay.delete_branch("other").done();
        (0..5).for_each(|name| overlay.delete_snapshot(&name.to_string()).done());
    }
    // This one outlives its snapshot, so it waits for the next commit, even an empty one.
    overlay.write("/big", [0; 300_000]).done();
    overlay.snapshot("last").done();
    overlay.delete_snapshot("last").done();
    overlay.delete("/big").done();
    overlay.commit().done();
    overlay.write("/big", big(0)).done();
    let error = overlay.write("/big", [0; 350_000]).fails(TooLarge);
    assert_eq!(error.path(), Some(&path("/big")));
}

#[test]
fn a_state_offers_the_same_calls_and_stores_its_snapshots() {
    let state = State::new();
    state.write("/a", "first").done();
    state.snapshot("start").unwrap();
    state.write("/a", "second").done();
    assert_eq!(state.snapshot("start").unwrap_err().kind(), AlreadyExists);

    let state: State = serde_json::from_value(serde_json::to_value(&state).unwrap()).unwrap();
    let branch = state.branch("start").unwrap();
    branch.edit("/a", "first", "third").done();
    assert_eq!(state.read_bytes("/a").done(), b"second");
    state.rewind("start").unwrap();
    assert_eq!(state.read_bytes("/a").done(), b"first");
    state.delete_snapshot("start").unwrap();
    assert_eq!(state.rewind("start").unwrap_err().kind(), NotFound);
    assert_eq!(names(branch.snapshots()), ["start"]);
}

const STORED: &str = include_str!("overlay-v1.json");

#[test]
fn an_overlay_stored_by_version_1_opens() {
    let (host, changed) = (project(), project());
    let overlay =
        Overlay::in_state(host.disk("real"), Arc::new(serde_json::from_str(STORED).unwrap()));
    assert_eq!(overlay.read_bytes("/edited").done(), b"later\n");
    assert_eq!(listed(overlay.on_branch("other").unwrap().discard().done()).len(), 17);
    overlay.rewind("start").done();
    overlay.commit().done();
    change_everything(&changed.disk("real"));
    assert_eq!(tree(&host.disk("real")), tree(&changed.disk("real")));
}

#[test]
fn a_newer_overlay_is_refused_untouched() {
    let state = Arc::new(serde_json::from_str::<State>(STORED).unwrap());
    state.edit("/head", r#""version":1"#, r#""version":2,"more":[]"#).done();
    let (before, overlay) = (tree(&state), Overlay::in_state(State::new(), state.clone()));
    assert_says(overlay.ls("/").fails(InvalidConfig), "upgrade leashfs");
    overlay.write("/a", "").fails(InvalidConfig);
    assert_eq!(tree(&state), before);
}
