use std::fs;

use crate::{MOUNT, Project, rule};

#[test]
fn the_seven_commands() {
    let project = Project::with(&[]);
    project.feed(&["write", "src/a.txt"], b"one\r\ntwo\r\n").expect(0, "Wrote 10 bytes");
    project.run(&["edit", "/src/a.txt", "one\ntwo", "-1\n-2"]).expect(0, "Replaced 1 occurrence");
    assert_eq!(project.get("src/a.txt"), "-1\r\n-2\r\n");
    assert_eq!(project.run(&["ls"]).out, "/src/\n");
    assert_eq!(project.run(&["read", "/src/a.txt", "--offset", "1"]).out, "     2\t-2\n");
    assert_eq!(project.run(&["glob", "*.txt"]).out, "/src/a.txt\n");
    assert_eq!(project.run(&["grep", "-E", "2$", "-o", "content"]).out, "/src/a.txt:2:-2\n");
    project.run(&["delete", "/src"]).expect(0, "2 entries");
    assert!(!project.path("src").exists());
}

#[test]
fn any_bytes_can_be_written() {
    let project = Project::with(&[]);
    project.feed(&["write", "/blob"], b"\xff\0\xfe").expect(0, "3 bytes");
    assert_eq!(fs::read(project.path("blob")).unwrap(), b"\xff\0\xfe");
}

#[test]
fn the_starter_rules_hide_secrets_and_keep_git_read_only() {
    let files = [
        ".env",
        "prod.env",
        ".env~",
        "id_rsa.bak",
        "app/.env.local",
        ".env.example",
        "tls/server.KEY",
        ".git/config",
    ];
    let project = Project::with(&files.map(|path| (path, "token")));
    assert_eq!(project.run(&["grep", "token"]).out, "/.env.example\n");
    project.run(&["read", "/.env"]).expect(1, "denied by rule 1");
    project.run(&["read", "/.git/config"]).expect(0, "token");
    project.run(&["write", "/.git/hooks/pre-commit", "x"]).expect(1, "denied");
    project.run(&["write", "/leashfs.toml", "x"]).expect(1, "denied");
}

#[test]
fn call_prints_what_the_model_would_get() {
    let project = Project::with(&[("a", "hi\n")]);
    let read = br#"{"file_path": "/a"}"#;
    assert_eq!(
        project.feed(&["call", "read_file", "-"], read).out,
        "     1\thi\n[Lines 1-1 of 1.]\n"
    );
    project
        .feed(&["call", "read_file", "-"], &[b"\xEF\xBB\xBF", &read[..]].concat())
        .expect(0, "hi");
    assert!(
        project
            .run(&["call", "read_file", r#"{"file_path": "/b"}"#])
            .expect(1, "/b")
            .out
            .starts_with("Error: ")
    );
    project.run(&["call", "read_file", "{"]).expect(2, "not JSON");
}

#[test]
fn json_carries_results_and_errors() {
    let project = Project::with(&[("a", "hi")]);
    assert_eq!(project.run(&["--json", "ls"]).json()["items"][0]["size"], 2);
    assert_eq!(project.run(&["read", "/.env", "--json"]).json()["error"]["kind"], "denied");
    assert_eq!(project.run(&["tools"]).json()[1]["parameters"]["required"][0], "file_path");
}

#[test]
fn an_interrupt_changes_nothing_and_exits_with_3() {
    let project = Project::with(&[(
        "leashfs.toml",
        &(MOUNT.to_owned() + &rule("interrupt", "write", "/prod")),
    )]);
    project.run(&["write", "/prod/a", "x"]).expect(3, "/prod/a");
    assert!(!project.path("prod").exists());
}

#[test]
fn explain_starts_with_the_verdict() {
    let project = Project::with(&[
        ("leashfs.toml", &(MOUNT.to_owned() + &rule("deny", "read", "/priv"))),
        ("priv/k", ""),
    ]);
    std::os::unix::fs::symlink("priv/k", project.path("link")).unwrap();
    let explain = |operation, path| project.run(&["explain", operation, path]).expect(0, "").out;
    assert!(
        explain("read", "/link")
            .starts_with("deny by rule 1 (leashfs.toml, line 5): deny read /priv\n")
    );
    for (operation, path, verdict) in [
        ("write", "/priv/k", "allow "),
        ("edit", "/priv/k", "deny "),
        ("delete", "/link", "allow "),
        ("write", "/leashfs.toml", "deny "),
    ] {
        assert!(explain(operation, path).starts_with(verdict), "{operation} {path}");
    }
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let project = Project::with(&[("a", &"a line of some length\n".repeat(100_000))]);
    let mut child = project.command(&["read", "/a", "--limit", "90000"]).spawn().unwrap();
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}

#[test]
fn colour_never_lets_a_file_steer_the_terminal() {
    let project = Project::with(&[("a", "hit \x1b[2J")]);
    let output = project
        .command(&["grep", "hit", "-o", "content"])
        .env("CLICOLOR_FORCE", "1")
        .output()
        .unwrap();
    assert_eq!(
        String::from_utf8(output.stdout).unwrap(),
        "\x1b[35m/a\x1b[0m:\x1b[32m1\x1b[0m:hit \\u{1b}[2J\n"
    );
}

#[test]
fn no_silent_gaps_when_a_glob_names_a_link() {
    let project = Project::with(&[("v2/a.py", "")]);
    std::os::unix::fs::symlink("v2", project.path("current")).unwrap();
    project.run(&["glob", "current/*.py"]).expect(0, "/current: is a link");
    assert_eq!(project.run(&["glob", "*.py", "current"]).out, "/current/a.py\n");
}
