//! Deep Code's scopes and the sandbox.

use std::os::unix::fs::PermissionsExt;

use crate::{Project, Ran};

const ALWAYS: &str = r#"{"decisions": [{"type": "approve", "always": true}]}"#;
pub const SETTINGS: &str = ".deepcode/settings.json";

/// A sandbox on the project's own folder, in which only work inside runs unasked. `/beside` is no part of it.
pub fn scoped() -> Project {
    let config = "[deepcode]\nproject = 'app'\n[[mount]]\npath = '/'\ntype = 'sandbox'\nroot = 'app'\n\
                  [[mount]]\npath = '/beside'\ntype = 'disk'\nroot = 'beside'\n";
    let settings = r#"{"permissions": {"allow": ["read-in-cwd", "write-in-cwd", "query-git-log"], "defaultMode": "askAll"}}"#;
    Project::with(&[
        ("leashfs.toml", config),
        (&format!("app/{SETTINGS}"), settings),
        ("app/a", "one\n"),
        ("beside/b", "two\n"),
    ])
}

impl Project {
    fn pauses(&self, arguments: &[&str]) -> Ran {
        let ran = self.run(arguments).expect(3, "needs approval");
        self.run(&["forget"]).expect(0, "");
        ran
    }
}

#[test]
fn work_inside_runs_all_else_pauses_and_one_always_holds_for_a_new_process() {
    let project = scoped();
    project.run(&["edit", "/a", "one", "1"]).expect(0, "Replaced");
    project.run(&["grep", "1", "/a"]).expect(0, "/a");
    project.pauses(&["delete", "/a"]).expect(3, "the scope delete-in-cwd");
    project.pauses(&["read", "/beside/b"]);
    project.pauses(&["execute", "true", "-s", "network"]).expect(3, "would allow network");
    project.pauses(&["execute", "true"]).expect(3, "not offered: a call whose effects are unknown");
    project.run(&["explain", "delete", "/a"]).expect(0, "interrupt").expect(0, "delete-in-cwd");

    project.run(&["write", "/beside/c", "first"]).expect(3, "\"Always\" would allow write-");
    project.run(&["resume", ALWAYS]).expect(0, "Wrote");
    project.run(&["write", "/beside/d", "second"]).expect(0, "Wrote");
    project.pauses(&["delete", "/beside/d"]);
}

#[test]
fn a_misspelt_scope_stops_every_command() {
    let project = scoped();
    project.put(
        "../home/.deepcode/settings.json",
        "\u{feff}{\"permissions\": {\r\n\"deny\": [\"netwerk\"]}}",
    );
    project
        .run(&["ls"])
        .expect(2, "~/.deepcode/settings.json, line 2")
        .expect(2, "did you mean `network`?");
}

#[test]
fn the_settings_are_out_of_reach_also_where_they_are_not_obeyed() {
    let project = Project::with(&[(SETTINGS, "{}")]);
    project.run(&["read", SETTINGS]).expect(1, "own files");
    project.run(&["write", SETTINGS, "{}"]).expect(1, "own files");
}

#[test]
fn a_link_that_a_command_could_have_made_chooses_no_folder() {
    let sandbox = "[[mount]]\npath = '/'\ntype = 'sandbox'\nroot = 'app'\n";
    for table in [
        "[[mount]]\npath = '/data'\ntype = 'disk'\nroot = 'app/link'",
        "[deepcode]\nproject = 'app/link'",
        "[audit]\npath = 'app/link/log'",
    ] {
        let project = scoped();
        std::os::unix::fs::symlink("../beside", project.path("app/link")).unwrap();
        project.put("leashfs.toml", format!("{sandbox}{table}"));
        project.run(&["ls"]).expect(2, "a command could replace");
    }
}

#[test]
fn a_comparison_tells_of_lost_settings() {
    let project = scoped();
    project.put("plain.toml", "[[mount]]\npath = '/'\ntype = 'sandbox'\nroot = 'app'\n");
    project.run(&["check", "--strict", "--against", "plain.toml"]).expect(0, "no warnings");
    project
        .run(&["--config", "plain.toml", "check", "--strict", "--against", "leashfs.toml"])
        .expect(2, "obeys Deep Code's settings");
}

#[test]
fn without_a_working_bubblewrap_nothing_runs() {
    let project = scoped();
    for folder in ["app", "broken"] {
        project.put(
            &format!("{folder}/bwrap"),
            "#!/bin/sh\necho 'bwrap: no user namespaces' >&2; exit 1\n",
        );
        std::fs::set_permissions(
            project.path(&format!("{folder}/bwrap")),
            PermissionsExt::from_mode(0o755),
        )
        .unwrap();
    }
    for (path, cause) in [("app", "`bwrap` is not on the PATH"), ("broken", "no user namespaces")] {
        let mut command = project.command(&["execute", "touch ran", "-s", "write-in-cwd"]);
        let output = command.env("PATH", project.path(path)).output().unwrap();
        assert!(
            output.status.code() == Some(1)
                && String::from_utf8_lossy(&output.stderr).contains(cause),
            "{output:?}"
        );
    }
    assert!(!project.path("app/ran").exists());
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_sandbox_on_the_project_folder_works() {
    let project = scoped();
    project.run(&["execute", "cp a b; cat b", "-s", "write-in-cwd"]).expect(0, "one");
    project.run(&["execute", "cp a c", "-s", "read-in-cwd"]).expect(1, "without write-in-cwd");
    project
        .run(&["execute", &format!("cat {SETTINGS}"), "-s", "read-in-cwd"])
        .expect(1, "No such file");
    project.run(&["execute", "echo approved"]).expect(3, "unknown");
    project.run(&["resume", r#"{"decisions": [{"type": "approve"}]}"#]).expect(0, "approved");
}
