//! The guards that are refused, and the rules that a guard adds for leashfs's own files.

use leashfs_backends::{Filesystem, Mount, State};
use leashfs_permissions::Guard;

use crate::support::*;

fn mount(path: &str, host: &str, executes: bool) -> Mount {
    Mount { path: path.parse().unwrap(), host: Some(host.into()), executes, ..Mount::default() }
}

fn refusal(mounts: &[Mount], rules: &str) -> Option<String> {
    let fs = Fake { mounts: mounts.into(), ..Fake::default() };
    Guard::new(fs, policy(rules)).err().map(|error| error.to_string())
}

#[test]
fn a_hole_is_refused_unless_holes_are_allowed() {
    let rules = "allow r /**; deny r /.env";
    assert!(refusal(&[], rules).unwrap().contains("hole"));
    check(".env", &[(rules, "read /.env", "hit")]);
}

#[test]
fn a_pattern_must_lie_where_the_shell_cannot_reach() {
    let mounts = [
        mount("/", "/host/shell", true),
        mount("/above", "/host", false),
        mount("/below", "/host/shell/below", false),
        mount("/safe", "/host/safe", false),
        mount("/safe/box", "/host/box", true),
    ];
    for rules in ["deny r /a", "deny r /above/a", "deny r /below/a", "deny r /safe/box/a"] {
        assert!(refusal(&mounts, rules).unwrap().ends_with("no sandbox: /safe"), "{rules}");
    }
    assert_eq!(refusal(&mounts, "deny r /safe/a"), None);
    assert_eq!(refusal(&mounts[1..], "deny r /**"), None);
    assert_eq!(refusal(&[mount("/", "/host", false)], "deny r /**"), None);
}

#[test]
fn a_guard_shows_the_mounts_below_it() {
    let mounts = vec![mount("/a", "/host", true)];
    assert_eq!(guard(Fake { mounts: mounts.clone(), ..Fake::default() }, "").mounts(), mounts);
}

#[test]
fn a_guard_can_pause_if_it_or_one_below_has_an_interrupt() {
    for (layers, pauses) in [
        ("deny r /a | allow r /a", false),
        ("deny r /a | interrupt r /a", true),
        ("interrupt r /a | deny r /a", true),
    ] {
        assert_eq!(guard(State::new(), layers).mounts()[0].pauses, pauses, "{layers}");
    }
}

#[test]
fn an_own_file_is_guarded_under_each_name_and_so_are_the_links_to_it() {
    let tree = Tree::with("real/file real/other real/log real/link->file dir->real");
    let builder = Guard::builder(tree.disk()).protect(tree.at("dir/link"));
    let fs = builder.conceal(tree.at("real/log")).build().unwrap();
    for command in ["write /real/file", "delete /real/link", "delete /dir", "read /real/log"] {
        assert!(reply(&fs, command).ends_with("leashfs's own files"), "{command}");
    }
    assert_eq!(reply(&fs, "read /real/file"), "hit");
    assert_eq!(reply(&fs, "write /real/other"), "written");
}

#[test]
fn an_own_file_may_lie_behind_a_loop_of_links() {
    let tree = Tree::with("a->b/x b->a/y");
    let fs = Guard::builder(tree.disk()).protect(tree.at("a/file")).build().unwrap();
    for command in ["delete /a", "delete /b"] {
        assert!(reply(&fs, command).ends_with("leashfs's own files"), "{command}");
    }
}
