//! Which commands are offered, refused or held for a person.

use crate::*;

#[test]
fn only_a_default_sandbox_takes_commands_and_only_sound_ones() {
    let host = Host::with(&[]);
    let offers = |tools: Toolbox| tools.definitions().iter().any(|tool| tool.name == "execute");
    let routed = Composite::new()
        .mount("/", State::new())
        .unwrap()
        .mount("/box", sandbox(&host, ""))
        .unwrap();
    Execute::new("true", []).run(&routed, &Call::new()).fails(Denied);
    assert!(!offers(Toolbox::new(routed)) && offers(Toolbox::new(sandbox(&host, ""))));
    for (arguments, cause) in [
        (json!({"command": " "}), "empty"),
        (json!({"command": "a\0"}), "NUL"),
        (json!({"command": "a".repeat(100_001)}), "100000 bytes"),
        (json!({"command": "a", "timeout": 3601}), "3600 seconds"),
        (json!({"command": "a", "side_effects": ["netwrok"]}), "did you mean `network`?"),
    ] {
        assert_says(
            Toolbox::new(sandbox(&host, "")).call("execute", &arguments).fails(InvalidArgument),
            cause,
        );
    }
}

#[test]
fn a_command_is_judged_by_its_folders_own_scopes_too() {
    let host = Host::within("/tmp", &["project/a", "elsewhere/a"]);
    host.write(
        "project/.deepcode/settings.json",
        r#"{"permissions": {"deny": ["write-in-tmp"], "ask": ["read-in-tmp"]}}"#,
    );
    let scopes = Scopes::with_home(host.at("project"), host.at("home")).unwrap();
    let fs = Guard::builder(sandbox(&host, "elsewhere")).scopes(scopes).build().unwrap();
    assert_says(
        Execute::new("touch b", [WriteInCwd]).run(&fs, &Call::new()).fails(Denied),
        "write-in-tmp",
    );
    let paused =
        Execute::new("cat a", [QueryGitLog]).run(&fs, &Call::new()).fails(ApprovalRequired);
    assert_eq!(paused.guarded()[0].scopes, [ReadInTmp]);
}

#[test]
fn a_command_is_judged_by_the_scopes_of_a_project_inside_its_folder() {
    let host = Host::within("/tmp", &[]);
    host.write("project/.deepcode/settings.json", r#"{"permissions": {"deny": ["write-in-cwd"]}}"#);
    let scopes = Scopes::with_home(host.at("project"), host.at("home")).unwrap();
    let fs = Guard::builder(sandbox(&host, "")).scopes(scopes).build().unwrap();
    let touch = Execute::new("touch project/b", [WriteInTmp]);
    assert_says(touch.run(&fs, &Call::new()).fails(Denied), "write-in-cwd");
}

#[test]
fn without_commands_any_rule_holds_on_a_sandbox() {
    let host = Host::with(&["a"]);
    let fs = Guard::builder(sandbox(&host, "")).without_commands();
    let fs = fs.policy(Policy::new([Rule::deny(W, ["/**"]).unwrap()])).build().unwrap();
    Execute::new("rm a", [DeleteInCwd]).run(&fs, &Call::new()).fails(Denied);
    assert!(Toolbox::new(fs).definitions().iter().all(|tool| tool.name != "execute"));
}

#[test]
fn the_instructions_say_where_commands_run() {
    let host = Host::with(&[]);
    let agent = Agent::builder(guard(sandbox(&host, ""), [])).caller_holds_plans().build().unwrap();
    assert_says(
        block_on(agent.instructions()),
        "/: a folder on disk, which commands see as /workspace",
    );
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_command_that_waits_for_a_person_runs_once_and_only_then() {
    let host = Host::with(&[]);
    let agent =
        Agent::builder(guard(sandbox(&host, ""), [])).checkpointer(Checkpointer::in_memory());
    let agent = agent.gate("write_file", true).build().unwrap();
    let append = ToolCall::new(
        "execute",
        json!({"command": "echo x >> log", "side_effects": ["write-in-cwd"]}),
    );
    assert!(
        matches!(agent.run("t", [append]).done(), Progress::Paused(_)) && host.names("").is_empty()
    );
    agent.resume("t", [Decision::Approve]).done();
    assert_eq!(host.read("log"), "x\n");
}
