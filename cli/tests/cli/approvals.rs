use std::{fs, os::unix::fs::PermissionsExt};

use serde_json::{Value, json};

use crate::{MOUNT, Project, Ran, rule};

const APPROVE: &str = r#"{"decisions": [{"type": "approve"}]}"#;

pub fn gated(more: &str) -> Project {
    Project::with(&[
        (
            "leashfs.toml",
            &format!("{MOUNT}[interrupt_on]\nwrite_file = true\nedit_file = true\n{more}"),
        ),
        ("a", "old\n"),
    ])
}

fn decide(project: &Project, decision: Value) -> Ran {
    project.feed(&["resume", "-"], json!({"decisions": [decision]}).to_string().as_bytes())
}

#[test]
fn the_four_decisions_from_another_process() {
    let edited = json!({"name": "write_file", "args": {"file_path": "/a", "content": "theirs"}});
    for (decision, status, said, content) in [
        (json!({"type": "approve"}), 0, "Wrote 3 bytes", "new"),
        (json!({"type": "edit", "edited_action": edited}), 0, "Wrote 6 bytes", "theirs"),
        (json!({"type": "reject", "message": "not today"}), 1, "not today", "old\n"),
        (json!({"type": "respond", "message": "Leave it."}), 0, "Leave it.", "old\n"),
    ] {
        let project = gated("");
        project.run(&["write", "/a", "new"]).expect(3, "leashfs resume");
        project.run(&["pending"]).expect(0, "│ -old\n  │ +new\n");
        decide(&project, decision).expect(status, said);
        assert_eq!(project.get("a"), content);
        project.run(&["pending"]).expect(0, "Nothing is pending");
    }
}

#[test]
fn no_silent_gaps_pending_names_what_it_cannot_read_and_lists_the_rest() {
    let project = gated("");
    project.run(&["write", "/a", "new"]).expect(3, "leashfs resume");
    let mut folders = fs::read_dir(project.path("../home/.local/state/leashfs")).unwrap();
    fs::write(folders.next().unwrap().unwrap().path().join("torn.json"), "{").unwrap();
    project.run(&["pending"]).expect(1, "│ +new\n").expect(1, "/torn.json can't be read");
    let listed = project.run(&["pending", "--json"]).json();
    assert_eq!([&listed[0]["status"], &listed[1]["status"]], ["pending", "unreadable"]);
}

#[test]
fn a_wrong_answer_leaves_the_request_pending() {
    let project = gated("delete = { allowed_decisions = [\"approve\", \"reject\"] }\n");
    let paused = project.run(&["--thread", "t", "--json", "delete", "/a"]).expect(3, "").json();
    assert_eq!(paused["review_configs"][0]["allowed_decisions"], json!(["approve", "reject"]));
    project.run(&["resume", APPROVE]).expect(1, "`default` has nothing pending");
    let resume = |answer| project.run(&["--thread", "t", "resume", answer]);
    resume(r#"{"decisions": [{"type": "respond", "message": ""}]}"#).expect(1, "not allowed");
    resume(r#"{"decisions": [{"type": "aprove"}]}"#).expect(2, "did you mean `approve`?");
    assert_eq!(project.run(&["pending", "--json"]).json()[0]["id"], paused["id"]);
    resume(APPROVE).expect(0, "Deleted /a.");
}

#[test]
fn the_model_is_told_only_that_the_call_waits() {
    let project = Project::with(&[
        ("leashfs.toml", &(MOUNT.to_owned() + &rule("interrupt", "read", "/priv"))),
        ("priv/k", "hit"),
    ]);
    let paused =
        project.run(&["call", "grep", r#"{"pattern": "hit"}"#]).expect(3, "touches /priv/k");
    assert!(!paused.out.contains("priv"));
    assert_eq!(project.run(&["resume", APPROVE]).out, "/priv/k\n");
}

#[test]
fn paused_calls_are_private_and_hidden_from_a_mount_that_holds_them() {
    let project = gated("");
    project.put("leashfs.toml", project.get("leashfs.toml").replace("\".\"", "\"..\""));
    let run =
        |arguments: &[&str]| project.run(&[&["--config", "leashfs.toml"], arguments].concat());
    run(&["write", "/b", "a needle"]).expect(3, "");
    assert_eq!(run(&["grep", "needle"]).expect(0, "No matches").out, "");
    run(&["delete", "/home"]).expect(1, "");
    let state = project.path("../home/.local/state/leashfs");
    assert_eq!(fs::metadata(state).unwrap().permissions().mode() & 0o777, 0o700);
}

#[test]
fn a_resume_that_is_killed_is_reported_and_not_repeated() {
    let project = gated("");
    project.run(&["write", "/a", "new"]).expect(3, "");
    // Holding the folder's lock stops the resume once it has claimed the request.
    let folder = fs::File::open(project.path("")).unwrap();
    folder.lock().unwrap();
    let mut resume = project.command(&["resume", APPROVE]).spawn().unwrap();
    while project.run(&["pending", "--json"]).json()[0]["status"] != "resuming" {
        assert_eq!(resume.try_wait().unwrap(), None);
    }
    resume.kill().and_then(|()| resume.wait()).and_then(|_| folder.unlock()).unwrap();
    project.run(&["resume", APPROVE]).expect(1, "its resume was killed (write_file: not run)");
    assert_eq!(project.get("a"), "old\n");
    project.run(&["forget"]).expect(0, "default");
    project.run(&["write", "/a", "new"]).expect(3, "");
}

#[test]
fn a_subagent_is_judged_by_its_own_rules_also_on_resume() {
    let own = rule("deny", "write", "/b").replace("[[rule]]", "[[agent.helper.rule]]");
    let project = gated(&format!(
        "{}{own}[agent.free]\nrule = []\ninterrupt_on = {{}}\n",
        rule("deny", "write", "/c")
    ));
    project.run(&["--agent", "helper", "explain", "write", "/b"]).expect(0, "deny by rule 1");
    project.run(&["--agent", "helper", "write", "/c", ""]).expect(3, "");
    let to_b = json!({"name": "write_file", "args": {"file_path": "/b", "content": ""}});
    decide(&project, json!({"type": "edit", "edited_action": to_b})).expect(1, "denied");
    project.run(&["--agent", "free", "write", "/c", ""]).expect(0, "Wrote");
    project.run(&["--agent", "free", "write", "/leashfs.toml", ""]).expect(1, "own files");
    project.run(&["--agent", "helpr", "ls"]).expect(2, "did you mean `helper`?");
    project
        .run(&["check"])
        .expect(0, "the agent `free` calls edit_file without the approval")
        .expect(0, "the agent `helper`")
        .expect(0, "writing /c is");
}

#[test]
fn a_narrowed_subagent_keeps_its_parents_rules_and_gates() {
    let project = gated(&format!(
        "{}[agent.n]\nnarrow = true\nrule = []\ninterrupt_on = {{ write_file = false }}\n",
        rule("deny", "write", "/c")
    ));
    project.run(&["--agent", "n", "write", "/c", ""]).expect(1, "denied");
    project.run(&["--agent", "n", "write", "/b", ""]).expect(3, "");
    project.run(&["check"]).expect(0, "no errors and no warnings");
}

#[test]
fn check_finds_gates_that_would_not_hold() {
    let with = |gates: &str| {
        Project::with(&[("leashfs.toml", &format!("{MOUNT}[interrupt_on]\n{gates}\n"))])
    };
    with("edit_file = true")
        .run(&["check"])
        .expect(0, "write_file can make the same change")
        .expect(0, "leashfs.toml:6");
    for (gates, cause) in [
        ("write = true", "did you mean `write_file`?"),
        ("delete = { allowed_decisions = [] }", "allows no decision"),
        ("delete = { allowed_decisions = [\"aprove\"] }", "did you mean `approve`?"),
        ("delete = \"yes\"", "true, false or"),
    ] {
        for command in ["check", "ls"] {
            with(gates).run(&[command]).expect(2, cause).expect(2, "leashfs.toml");
        }
    }
}

#[test]
fn the_audit_log_has_verdicts_rules_and_decisions_but_no_content() {
    let project = gated(&format!(
        "[audit]\npath = \"audit.jsonl\"\n{}{}",
        rule("deny", "read", "/no"),
        rule("allow", "read", "/a")
    ));
    project.run(&["read", "/a"]).expect(0, "old");
    project.run(&["read", "/no"]).expect(1, "denied");
    project.run(&["edit", "/a", "o ld", "needle"]).expect(1, "old");
    project.run(&["write", "/a", "needle"]).expect(3, "");
    decide(&project, json!({"type": "approve"})).expect(0, "Wrote");
    project.run(&["read", "/audit.jsonl"]).expect(1, "own files");
    let log = project.get("audit.jsonl");
    let brief = log.lines().map(|line| {
        let line: Value = serde_json::from_str(line).unwrap();
        ["operation", "verdict", "rule", "outcome", "decision"]
            .map(|key| line[key].as_str().unwrap_or("-").to_owned())
            .join(" ")
    });
    let expected = [
        "read_file allow rule 2 done -",
        "read_file deny rule 1 denied -",
        "edit_file allow rule 2 no_match -",
        "write_file interrupt interrupt_on approval_required -",
        "write_file interrupt - - approve",
        "write_file allow - done -",
        "read_file deny the rule for leashfs's own files denied -",
    ];
    assert_eq!(brief.collect::<Vec<_>>(), expected);
    assert!(!log.contains("needle") && !log.contains("old"));
}

#[test]
fn a_call_that_cannot_be_logged_is_refused() {
    let with = |path: &str| {
        Project::with(&[
            ("leashfs.toml", &format!("{MOUNT}[audit]\npath = \"{path}\"\n")),
            ("log/x", ""),
        ])
    };
    let project = with("log");
    project.run(&["write", "/a", ""]).expect(1, "audit log can't be written");
    assert!(!project.path("a").exists());
    with("../log").run(&["ls"]).expect(2, "--config");
}
