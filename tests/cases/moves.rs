//! Moving and copying on a real disk, and under rules.

use std::fs;

use leashfs::{Call, Composite, ErrorKind::*, Operations, Rule, State, ops::Move};

use crate::support::*;

#[test]
fn the_view_a_copy_leaves_out_what_is_hidden_and_a_move_is_refused_by_it() {
    let host = Host::with(&["/w/app.py", "/w/.env"]);
    let fs = guard(host.disk(""), [Rule::deny(R, ["/w/.env"])]);
    let copied = fs.copy("/w", "/copy").done();
    assert_eq!(
        (copied.entries, copied.left_out, host.names("/copy")),
        (2, vec![], vec!["app.py".into()])
    );
    assert!(!fs.rename("/w", "/moved").fails(Denied).to_string().contains(".env"));
    fs.rename("/w/.env", "/open").fails(Denied);
    fs.copy("/w/.env", "/open").fails(Denied);
    assert_eq!(host.names(""), ["copy", "w"]);
}

#[test]
fn every_entry_is_judged_where_it_would_land() {
    let host = Host::with(&["/d/hooks/pre-commit"]);
    let fs = guard(host.disk(""), [Rule::deny(W, ["/.git/hooks/*"])]);
    assert_says(fs.rename("/d", "/.git").fails(Denied), "/.git/hooks/pre-commit");
    assert_says(fs.copy("/d", "/.GIT").fails(Denied), "/.GIT/hooks/pre-commit");
    // Nor can a link give the protected path its content.
    host.link("/link", "d");
    fs.rename("/link", "/.git").fails(Denied);
    fs.rename("/link", "/other").done();
    assert_eq!(host.names(""), ["d", "other"]);
}

#[test]
fn modes_stay_so_a_script_still_runs_and_a_private_file_stays_private() {
    let host = Host::with(&["/a/d/run", "/a/d/key", "/b/keep"]);
    let modes = [("", 0o700), ("/run", 0o755), ("/key", 0o600)];
    modes.iter().for_each(|(name, mode)| host.set_mode(&format!("/a/d{name}"), *mode));
    let fs = Composite::new()
        .mount("/a", host.disk("/a"))
        .unwrap()
        .mount("/b", host.disk("/b"))
        .unwrap();
    fs.copy("/a/d", "/a/copy").done();
    fs.rename("/a/d", "/b/moved").done();
    for top in ["/a/copy", "/b/moved"] {
        assert_eq!(modes.map(|(name, _)| (name, host.mode(&format!("{top}{name}")))), modes);
    }
}

#[test]
fn no_silent_gaps_a_link_moves_within_its_mount_and_is_never_lost() {
    let host = Host::with(&["/d/f"]);
    host.link("/d/link", "f");
    let fs =
        Composite::new().mount("/", host.disk("")).unwrap().mount("/mem", State::new()).unwrap();
    assert_eq!(fs.copy("/d", "/mem/copy").done().left_out, [path("/d/link")]);
    fs.rename("/d", "/mem/moved").fails(SpecialFile);
    fs.rename("/d", "/e").done();
    assert!(host.at("/e/link").is_symlink() && paths(&fs.ls("/mem").done()) == ["/mem/copy"]);
}

#[test]
fn a_move_onto_a_hard_link_of_itself_is_refused() {
    let host = Host::with(&["/a"]);
    fs::hard_link(host.at("/a"), host.at("/b")).unwrap();
    let replace = Move { overwrite: true, ..Move::new(path("/a"), path("/b")) };
    assert_says(replace.run(&host.disk(""), &Call::new()).fails(InvalidArgument), "same file");
}

#[test]
fn a_name_that_is_not_utf8_moves_but_is_not_copied_under_another() {
    use std::{ffi::OsStr, os::unix::ffi::OsStrExt};
    let (host, name) = (Host::with(&["/d/f"]), OsStr::from_bytes(b"caf\xe9"));
    fs::write(host.at("/d").join(name), "").unwrap();
    assert_says(host.disk("").copy("/d", "/copy").fails(InvalidPath), "not UTF-8");
    host.disk("").rename("/d", "/e").done();
    assert!(host.at("/e").join(name).exists() && host.names("") == ["e"]);
}

#[test]
fn a_copy_past_the_limit_is_refused_unread() {
    let host = Host::with(&["/d/f"]);
    for name in 0..5 {
        fs::File::create(host.at(&format!("/d/{name}"))).unwrap().set_len(250 << 20).unwrap();
    }
    assert_says(host.disk("").copy("/d", "/copy").fails(TooLarge), "1 GiB");
}
