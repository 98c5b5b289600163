use crate::{MOUNT, Project, rule};

#[test]
fn init_writes_the_starter_once() {
    let project = Project::with(&[(".env", "")]);
    project.run(&["init"]).expect(0, "leashfs.toml");
    project.run(&["explain", "read", "/.env"]).expect(0, "deny by rule 1 (leashfs.toml");
    project.put("leashfs.toml", MOUNT);
    project.run(&["init"]).expect(1, "exists");
    assert_eq!(project.get("leashfs.toml"), MOUNT);
}

#[test]
fn a_mistake_gets_its_line_and_its_fix() {
    let with = |rest: &str| MOUNT.to_owned() + rest;
    for (config, line, fix) in [
        (with("[[rules]]\n"), 5, "did you mean `rule`?"),
        (with("[rule]\nmode = \"deny\"\n"), 5, "[[rule]]"),
        (with(&rule("dney", "read", "/a")), 8, "did you mean `deny`?"),
        (with(&rule("deny", "raed", "/a")), 6, "did you mean `read`?"),
        (with(&rule("deny", "read", "./.env")), 7, "must start with `/`"),
        (with(&rule("deny", "read", "/a").replace("\"/a\"", "")), 5, "no paths"),
        (with(MOUNT), 6, "mounted twice"),
        (MOUNT.replace("disk", "dsik"), 3, "did you mean `disk`?"),
        (MOUNT.replace("\".\"", "\"gone\""), 4, "can't mount"),
        (MOUNT.replace("root = \".\"", ""), 1, "needs `root`"),
        (String::new(), 1, "no [[mount]]"),
    ] {
        Project::with(&[("leashfs.toml", &config)])
            .run(&["ls"])
            .expect(2, &format!("line {line}:"))
            .expect(2, fix);
    }
}

#[test]
fn a_file_saved_on_windows_works() {
    let (project, config) = (
        Project::with(&[]),
        format!("\u{feff}{MOUNT}{}", rule("deny", "read", "/é")).replace('\n', "\r\n"),
    );
    for bytes in [config.encode_utf16().flat_map(u16::to_le_bytes).collect(), config.into_bytes()] {
        project.put("leashfs.toml", bytes);
        project.run(&["explain", "read", "/é"]).expect(0, "deny by rule 1 (leashfs.toml, line 5)");
    }
}

#[test]
fn confinement_of_a_file_that_was_only_found() {
    let project = Project::with(&[("leashfs.toml", &MOUNT.replace("\".\"", "\"up\""))]);
    std::os::unix::fs::symlink("..", project.path("up")).unwrap();
    project.run(&["ls"]).expect(2, "--config");
    project.run(&["ls", "--config", "leashfs.toml"]).expect(0, "/project/");
    project.put("leashfs.toml", MOUNT);
    project.run(&["ls", "--root", ".."]).expect(2, "--root would be ignored");
}

#[test]
fn the_configuration_can_be_read_but_not_changed() {
    let project = Project::with(&[("conf/agent.toml", &MOUNT.replace("\".\"", "\"..\""))]);
    let run =
        |arguments: &[&str]| project.run(&[&["--config", "conf/agent.toml"], arguments].concat());
    run(&["read", "/conf/agent.toml"]).expect(0, "[[mount]]");
    for change in [
        &["write", "/CONF/Agent.toml", ""][..],
        &["delete", "/conf"],
        &["write", "/leashfs.toml", ""],
    ] {
        run(change).expect(1, "leashfs's own files");
    }
}

#[test]
fn a_root_with_rules_of_its_own_is_not_used_without_them() {
    let project = Project::with(&[("inner/leashfs.toml", MOUNT)]);
    for command in ["ls", "check", "pending", "mcp"] {
        project.run(&[command, "--root", "inner"]).expect(2, "--config");
    }
    project.run(&["mcp", "--config", "inner/leashfs.toml"]).expect(0, "");
}

#[test]
fn no_file_is_moved_into_a_state_mount_that_ends_with_the_command() {
    let config = MOUNT.replace("\"/\"", "\"/w\"") + "[[mount]]\npath = \"/\"\ntype = \"state\"\n";
    let project = Project::with(&[("leashfs.toml", &config), ("a", "only copy")]);
    project.run(&["move", "/w/a", "/a"]).expect(1, "would be lost");
    project.run(&["move", "/w/a", "/w/b"]).expect(0, "Moved");
    assert_eq!(project.get("b"), "only copy");
}
