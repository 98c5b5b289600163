use leashfs::{ErrorKind::TooLarge, Operations, State};
use serde_json::{Value, json};

use crate::support::*;

fn stored() -> Value {
    serde_json::from_str(include_str!("state-v1.json")).unwrap()
}

#[test]
fn all_or_nothing_the_quota_counts_content_and_names() {
    // The directory and the file cost 65 bytes each.
    let fs = State::with_quota(140);
    assert_says(fs.write("/d/f", [0; 11]).fails(TooLarge), "quota of 140 bytes");
    assert_eq!(fs.ls("/").done().items, []);
    for _ in 0..2 {
        fs.write("/d/f", "0123456789").done();
        fs.write("/d/f", "abcdefghij").done();
        fs.edit("/d/f", "a", "aa").fails(TooLarge);
        fs.write("/g", "").fails(TooLarge);
        assert_eq!(fs.read_bytes("/d/f").done(), b"abcdefghij");
        fs.delete("/d").done();
    }
}

#[test]
fn branches_are_independent() {
    let trunk = State::new();
    plant(&trunk, &["/d/edited", "/d/gone"]);
    let branch = trunk.clone();
    branch.edit("/d/edited", "hit", "new").done();
    branch.write("/d/added", "hit").done();
    trunk.delete("/d/gone").done();
    assert_eq!(paths(&trunk.grep("hit", "/").done()), ["/d/edited"]);
    assert_eq!(paths(&branch.grep("hit", "/").done()), ["/d/added", "/d/gone"]);
}

#[test]
fn a_state_stored_by_version_1_opens_and_is_stored_the_same() {
    let fs: State = serde_json::from_value(stored()).unwrap();
    assert_eq!(paths(&fs.ls("/").done()), ["/empty", "/logo.bin", "/notes"]);
    assert_eq!(fs.read_bytes("/logo.bin").done(), [0, 255]);
    assert_eq!(fs.read_bytes("/notes/plan.md").done(), "café\n".as_bytes());
    // This fits the quota only if what was stored is not counted.
    fs.write("/more", [0; 800]).fails(TooLarge);
    assert_eq!(serde_json::to_value(&fs).unwrap(), stored());
}

#[test]
fn the_deepest_tree_survives_storing() {
    let (fs, deepest) = (State::new(), "/d".repeat(leashfs::limits::PATH_DEPTH));
    plant(&fs, &[&deepest]);
    let back: State = serde_json::from_str(&serde_json::to_string(&fs).unwrap()).unwrap();
    assert_eq!(back.read_bytes(&deepest).done(), b"hit");
}

#[test]
fn a_newer_or_damaged_state_is_refused() {
    for (pointer, value, cause) in [
        ("/version", json!(2), "upgrade leashfs"),
        ("/quota", json!(10), "quota"),
        ("/entries/0/directory/path", json!("/notes"), "stored twice"),
        ("/entries/0/directory/path", json!("/../x"), "`..`"),
        ("/entries/2/directory/path", json!("/logo.bin/x"), "not a directory"),
        ("/entries/1/base64/content", json!("!!!!"), "Invalid"),
    ] {
        let mut stored = stored();
        *stored.pointer_mut(pointer).unwrap() = value;
        assert_says(serde_json::from_value::<State>(stored).unwrap_err(), cause);
    }
}
