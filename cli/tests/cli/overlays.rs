use serde_json::json;

use crate::{Project, rule};

pub const OVERLAY: &str = "[[mount]]\npath = \"/w\"\ntype = \"overlay\"\nroot = \".\"\n";

fn project(more: &str) -> Project {
    Project::with(&[("leashfs.toml", &format!("{OVERLAY}{more}")), ("a", "old\n"), ("b", "b\n")])
}

#[test]
fn changes_wait_between_commands_until_they_are_committed() {
    for url in ["", "url = \"sqlite:changes.db\"\n"] {
        let project = project(&format!("{url}{}", rule("deny", "write", "/w/b")));
        project.run(&["edit", "/w/a", "old", "new"]).expect(0, "");
        project.run(&["write", "/w/c", "c"]).expect(0, "");
        project.run(&["mkdir", "/w/empty"]).expect(0, "");
        project.run(&["delete", "/w/b"]).expect(1, "denied");
        assert_eq!(project.run(&["glob", "*"]).out, "/w/a\n/w/b\n/w/c\n/w/leashfs.toml\n");
        assert_eq!(project.get("a"), "old\n");

        let patch = "diff --git a/a b/a\n--- a/a\n+++ b/a\n@@ -1 +1 @@\n-old\n+new\n";
        assert_eq!(project.run(&["diff", "/w/a"]).out, patch);
        project.run(&["diff"]).expect(0, "A patch can't show this: added   /w/empty/");
        let changes = json!([{"path": "/w/a", "was": "file", "now": "file"}]);
        assert_eq!(
            project.run(&["--json", "diff", "w/a"]).json(),
            json!({"changes": changes, "patch": patch})
        );

        for path in ["", "/elsewhere", "/w/../a"] {
            project.run(&["discard", path]).expect(1, "no path in the overlay at /w");
        }
        project.run(&["discard", "/w/b"]).expect(1, "/w/b: has no changes");
        project.run(&["discard", "/w/c"]).expect(0, "added   /w/c\nDiscarded 1 change.");
        project.put("a", "theirs");
        project.run(&["commit"]).expect(1, "/w/a: has changed below");
        project.put("a", "old\n");
        project.run(&["commit"]).expect(0, "Committed 2 changes.");
        assert!(project.get("a") == "new\n" && !project.path("c").exists());
        project.run(&["commit"]).expect(0, "There are no changes.");
    }
}

#[test]
fn snapshots_and_branches() {
    let project = project("");
    project.run(&["snapshot", "start"]).expect(0, "Took the snapshot `start`.");
    project.run(&["branch", "fix"]).expect(2, "--from");
    project.run(&["branch", "fix", "--from", "start"]).expect(0, "Started");
    project.run(&["write", "/w/a", "main"]).expect(0, "");
    project.run(&["--branch", "fix", "write", "/w/a", "fix"]).expect(0, "");
    project.run(&["--branch", "fox", "read", "/w/a"]).expect(1, "there are: `fix`, `main`");
    assert_eq!(project.run(&["branch"]).out, "fix\nmain\n");
    assert_eq!(project.run(&["--json", "snapshot"]).json(), json!(["start"]));

    project.run(&["rewind", "start"]).expect(0, "Rewound");
    project.run(&["read", "/w/a"]).expect(0, "old");
    project.run(&["--branch", "fix", "commit"]).expect(0, "changed /w/a");
    assert_eq!(project.get("a"), "fix");
    project.run(&["branch", "fix", "--delete"]).expect(0, "Deleted");
    project.run(&["snapshot", "start", "--delete"]).expect(0, "Deleted");
    assert_eq!(project.run(&["snapshot"]).out, "");
}

#[test]
fn an_approval_on_one_branch_never_runs_on_another() {
    for checkpointer in ["", "[checkpointer]\nurl = \"sqlite:paused.db\"\n"] {
        let project = project(&format!("{checkpointer}[interrupt_on]\nwrite_file = true\n"));
        let approve = r#"{"decisions": [{"type": "approve"}]}"#;
        project.run(&["snapshot", "start"]).expect(0, "");
        project.run(&["branch", "fix", "--from", "start"]).expect(0, "");
        project.run(&["--branch", "fix", "write", "/w/a", "new"]).expect(3, "Paused");
        project.run(&["resume", approve]).expect(1, "nothing pending");
        project.run(&["--branch", "fix", "resume", approve]).expect(0, "Wrote");
        assert_eq!(project.run(&["diff"]).out, "");
    }
}

#[test]
fn overlays_that_share_a_database_are_apart_and_must_be_named() {
    let mount =
        |name| OVERLAY.replace("/w", name).replace('.', &name[1..]) + "url = \"sqlite:db\"\n";
    let project =
        Project::with(&[("leashfs.toml", &(mount("/x") + &mount("/y"))), ("x/a", ""), ("y/a", "")]);
    project.run(&["write", "/x/b", ""]).expect(0, "");
    project.run(&["diff"]).expect(2, "name the mount of an overlay: /x, /y");
    project.run(&["commit", "--mount", "/y"]).expect(0, "no changes");
    // The changes move with the project.
    let moved = project.0.path().join("moved");
    std::fs::rename(project.path(""), &moved).unwrap();
    std::os::unix::fs::symlink("moved", moved.with_file_name("project")).unwrap();
    project.run(&["commit", "--mount", "/x"]).expect(0, "added   /x/b");
}

#[test]
fn two_overlays_cannot_have_one_namespace() {
    let named = "namespace = \"team\"\n";
    let project = project(&format!("{named}{}{named}", OVERLAY.replace("/w", "/x")));
    project.run(&["ls"]).expect(2, "line 10: another overlay has this namespace");
}

#[test]
fn a_refused_commit_lists_every_conflict() {
    let project = project("");
    for name in ["a", "b"] {
        project.run(&["write", &format!("/w/{name}"), "ours"]).expect(0, "");
        project.put(name, "theirs");
    }
    project.run(&["commit"]).expect(1, "conflict /w/a\nconflict /w/b\nerror: /w/a: has changed");
}

#[test]
fn the_commands_need_an_overlay_that_outlives_them() {
    project("url = \"state\"\n").run(&["diff"]).expect(2, "no other process sees");
    for arguments in [&["commit"][..], &["--branch", "fix", "ls"]] {
        Project::with(&[])
            .run(arguments)
            .expect(2, "there is no [[mount]] with type = \"overlay\"");
    }
}
