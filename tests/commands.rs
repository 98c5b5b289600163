//! Commands in a real sandbox.
#![allow(clippy::unwrap_used, clippy::panic, reason = "a test fails by panicking")]

#[allow(dead_code, reason = "the cases use the rest")]
#[path = "cases/support/mod.rs"]
mod support;

use std::{fs, net::TcpListener, thread, time::Duration};

use futures_lite::future;
use leashfs::{
    Call, Composite, Disk,
    ErrorKind::*,
    Executed, Filesystem, Guard, Operations, Policy, Rule, Sandbox,
    Scope::{self, *},
    Scopes, State, VPath, block_on, conformance,
    ops::Execute,
    tools::{Agent, Checkpointer, Decision, Progress, ToolCall, Toolbox},
};
use serde_json::json;
use support::*;

fn sandbox(host: &Host, folder: &str) -> Sandbox {
    Sandbox::new(host.at(folder)).unwrap()
}

fn run(fs: &impl Filesystem, command: &str, effects: &[Scope]) -> Executed {
    let approved = Call::new().approving([VPath::root()]);
    Execute::new(command, effects.to_vec()).run(fs, &approved).done()
}

#[track_caller]
fn assert_fails(fs: &impl Filesystem, command: &str, effects: &[Scope]) {
    let ended = run(fs, command, effects);
    assert!(ended.exit_code == Some(1) && !ended.output.contains("hit"), "{command}: {ended:?}");
}

/// Whether a process on the host has `word` among its arguments.
fn is_running(word: &str) -> bool {
    let lines = fs::read_dir("/proc")
        .unwrap()
        .filter_map(|it| fs::read(it.ok()?.path().join("cmdline")).ok());
    lines.into_iter().any(|line| line.split(|&byte| byte == 0).any(|it| it == word.as_bytes()))
}

fn wait_until(holds: impl Fn() -> bool) {
    assert!((0..3000).any(|_| holds() || (thread::sleep(Duration::from_millis(10)), false).1));
}

#[test]
fn one_meaning_a_sandbox_is_a_disk() {
    let (host, made) = (Host::with(&[]), std::cell::Cell::new(0));
    let report = block_on(conformance::run(|| async {
        let folder = host.at(&made.replace(made.get() + 1).to_string());
        fs::create_dir(&folder)?;
        Sandbox::new(folder)
    }));
    assert!(report.passed(), "{report}");
}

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
fn no_file_tool_takes_a_directory_from_under_a_mask() {
    let host = Host::with(&["other/a"]);
    fs::create_dir(host.at(".deepcode")).unwrap();
    let scopes = Scopes::with_home(host.at(""), host.at("home")).unwrap();
    let tools = Toolbox::new(Guard::builder(sandbox(&host, "")).scopes(scopes).build().unwrap());
    tools.call("delete", &json!({"file_path": "/.deepcode"})).fails(Denied);
    for (source, destination) in
        [("/.deepcode", "/x"), ("/other", "/.deepcode"), ("/other/a", "/.deepcode")]
    {
        for tool in ["move", "copy"].into_iter().filter(|&it| it == "move" || destination != "/x") {
            let carry = json!({"source": source, "destination": destination, "overwrite": true});
            assert!(tools.call(tool, &carry).outcome().is_err(), "{tool} {carry}");
        }
    }
    tools.call("write_file", &json!({"file_path": "/.deepcode/notes", "content": ""})).done();
    tools.call("delete", &json!({"file_path": "/.deepcode/notes"})).done();
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_link_is_found_wherever_it_lies_on_the_way_to_an_own_file() {
    let host = Host::with(&["box/real/log"]);
    host.link("box/turnable", "real");
    host.link("outer", "box/turnable");
    let fs = Guard::builder(sandbox(&host, "box")).conceal(host.at("outer/log")).build().unwrap();
    let refused = Execute::new("true", [WriteInCwd]).run(&fs, &Call::new()).fails(Denied);
    assert_says(refused, "/workspace/turnable is a link");
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_command_finds_its_own_loopback_by_name() {
    let host = Host::with(&[]);
    assert_eq!(run(&sandbox(&host, ""), "getent hosts localhost", &[ReadInCwd]).exit_code, Some(0));
}

#[test]
fn a_forged_leftover_brings_no_settings() {
    let host = Host::with(&["sub/a"]);
    let aside = format!(".leashfs-tmp-{}-aside", rustix::process::geteuid().as_raw());
    for planted in ["leashfs.toml", ".deepcode/settings.json", "sub/.deepcode/settings.json"] {
        host.write(&format!("{aside}/{planted}"), "{}");
        assert_eq!(paths(&sandbox(&host, "").glob("**", "/").done()), ["/sub/a"]);
    }
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_command_sees_its_folder_and_gives_its_output_in_order() {
    let host = Host::with(&["a"]);
    let ended = run(
        &sandbox(&host, ""),
        "cat a; echo ' é' >&2; pwd; echo x > /tmp/x; cat /tmp/x -; exit 7",
        &[ReadInCwd],
    );
    assert_eq!((&*ended.output, ended.exit_code), ("hit é\n/workspace\nx\n", Some(7)));
    assert_fails(&sandbox(&host, ""), "cat /tmp/x", &[ReadInCwd]);
    assert_says(
        run(&sandbox(&host, ""), "echo $#\nmissing", &[ReadInCwd]).output,
        "0\n/bin/bash: line 2:",
    );
    assert_eq!(run(&sandbox(&host, ""), "if (", &[ReadInCwd]).exit_code, Some(2));
    assert_eq!(run(&sandbox(&host, ""), "-x", &[ReadInCwd]).exit_code, Some(127));
    assert_eq!(run(&sandbox(&host, ""), "kill -9 $$", &[ReadInCwd]).exit_code, Some(137));
}

#[test]
#[ignore = "needs bubblewrap"]
fn confinement_a_command_has_no_host_files_environment_or_powers() {
    let host = Host::with(&["box/a", "beside"]);
    let fs = sandbox(&host, "box");
    host.link("box/out", host.at("beside"));
    for command in [
        "cat out",
        "cat ../beside",
        "cat /etc/shadow",
        "touch /usr/x",
        "touch /x",
        "grep -qa CARGO /proc/*/environ && exit 0; exit 1",
        "grep 'CapEff:.*[1-9a-f]' /proc/self/status",
    ] {
        assert_fails(&fs, command, &[WriteInCwd, WriteOutCwd]);
    }
}

#[test]
#[ignore = "needs bubblewrap"]
fn confinement_a_command_inherits_no_descriptor() {
    let host = Host::with(&["box/a", "beside"]);
    let folder = fs::File::open(host.at("")).unwrap();
    // Past 9, which is as far as some shells count.
    let inherited = rustix::io::fcntl_dupfd_cloexec(&folder, 100).unwrap();
    rustix::io::fcntl_setfd(&inherited, rustix::io::FdFlags::empty()).unwrap();
    assert_fails(&sandbox(&host, "box"), "cat /proc/*/fd/*/beside", &[ReadInCwd]);
}

#[test]
#[ignore = "needs bubblewrap"]
fn the_folder_is_read_only_unless_a_change_is_declared() {
    let host = Host::with(&["a"]);
    let fs = guard(sandbox(&host, ""), []);
    for effects in [&[ReadInCwd][..], &[], &[WriteInTmp, MutateGitLog]] {
        assert_fails(&fs, "touch b || rm a", effects);
    }
    run(&fs, "touch b", &[WriteInCwd]);
    run(&fs, "rm a", &[DeleteInCwd]);
    assert_eq!(host.names(""), ["b"]);
}

#[test]
#[ignore = "needs bubblewrap"]
fn there_is_a_network_only_once_it_is_declared_and_granted() {
    let (host, listener) = (Host::with(&[]), TcpListener::bind("127.0.0.1:0").unwrap());
    listener.set_nonblocking(true).unwrap();
    let connect = format!("echo > /dev/tcp/127.0.0.1/{}", listener.local_addr().unwrap().port());
    let fs = guard(sandbox(&host, ""), []);
    assert_fails(&fs, &connect, &[ReadInCwd, Unknown]);
    assert_fails(&sandbox(&host, ""), &connect, &[Network]);
    Execute::new(&connect, [Network]).run(&fs, &Call::new()).fails(ApprovalRequired);
    assert!(listener.accept().is_err());
    assert_eq!(run(&fs, &connect, &[Network]).exit_code, Some(0));
    listener.accept().unwrap();
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_command_cannot_reach_another_mount_by_any_path() {
    let host = Host::with(&["box/deep/inner/key", "data/key"]);
    let mounts = Composite::new()
        .mount("/", sandbox(&host, "box"))
        .unwrap()
        .mount("/data", host.disk("data"))
        .unwrap();
    let mounts = mounts
        .mount("/inner", host.disk("box/deep/inner"))
        .unwrap()
        .mount("/doc", Disk::new("/usr/share").unwrap())
        .unwrap();
    let refused =
        Guard::new(mounts.clone(), Policy::new([Rule::deny(RW, ["/**"]).unwrap()])).err().unwrap();
    assert_says(refused, "/data");
    let fs = guard(mounts, [Rule::deny(W, ["/data/**"])]);
    assert_eq!(fs.read_bytes("/data/key").done(), b"hit");
    let by_host = format!("cat {}", host.at("data/key").display());
    for effects in [[ReadOutCwd], [WriteInCwd]] {
        for command in [
            "cat /data/key",
            "cat data/key",
            &by_host,
            "cat deep/inner/key",
            "mv deep x",
            "ls /usr/share | grep .",
        ] {
            assert_fails(&fs, command, &effects);
        }
    }
}

#[test]
#[ignore = "needs bubblewrap"]
fn own_files_are_masked_even_before_they_exist() {
    let host = Host::with(&["conf/rules.toml", "audit.log"]);
    let fs = Guard::builder(sandbox(&host, ""))
        .protect(host.at("conf/rules.toml"))
        .protect(host.at("leashfs.toml"));
    let fs = fs.conceal(host.at("audit.log")).conceal(host.at("state/leashfs")).build().unwrap();
    let before = host.snapshot("");
    for command in [
        "mkdir -p .deepcode && echo {} > .deepcode/settings.json",
        "rmdir .deepcode",
        "mv .deepcode x",
        "echo > leashfs.toml",
        "echo > conf/rules.toml",
        "rm conf/rules.toml",
        "mv conf x",
        "ln conf/rules.toml x",
        "cat audit.log",
        "echo > audit.log",
        "mkdir -p state/leashfs",
    ] {
        assert_fails(&fs, command, &[WriteInCwd]);
    }
    assert_eq!(
        (host.snapshot(""), run(&fs, "cat conf/rules.toml", &[WriteInCwd]).output),
        (before, "hit".into())
    );
    host.write(".deepcode/settings.json", "hit");
    [ReadInCwd, WriteInCwd]
        .iter()
        .for_each(|&it| assert_fails(&fs, "cat .deepcode/settings.json audit.log", &[it]));
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_mask_outlasts_a_command_that_ends_meanwhile() {
    let host = Host::with(&[]);
    let fs = sandbox(&host, "");
    thread::scope(|threads| {
        let slow = "touch ready; until [ -e go ]; do sleep 0.01; done; mkdir -p .deepcode && touch .deepcode/x";
        threads.spawn(|| assert_fails(&fs, slow, &[WriteInCwd]));
        wait_until(|| host.at("ready").exists());
        run(&fs, "true", &[WriteInCwd]);
        host.write("go", "");
    });
    assert_eq!(host.names(""), ["go", "ready"]);
}

#[test]
#[ignore = "needs bubblewrap"]
fn what_cannot_be_masked_is_refused() {
    let host = Host::with(&["real/settings.json"]);
    host.link(".deepcode", "real");
    assert_says(
        Execute::new("true", [WriteInCwd]).run(&sandbox(&host, ""), &Call::new()).fails(Denied),
        "is a link",
    );
    assert_fails(&sandbox(&host, ""), "cat .deepcode/settings.json", &[ReadInCwd]);
}

#[test]
#[ignore = "needs bubblewrap"]
fn output_keeps_its_start_and_its_end() {
    let host = Host::with(&[]);
    let tools = Toolbox::new(sandbox(&host, ""));
    let reply = tools.call("execute", &json!({"command": "seq 1000000"})).done().to_string();
    assert!(
        reply.starts_with("1\n2\n")
            && reply.ends_with("\n1000000\n[Exit status 0.]")
            && reply.len() < Toolbox::DEFAULT_BUDGET
    );
    assert_says(reply, "bytes are left out here");
}

#[test]
#[ignore = "needs bubblewrap"]
fn every_process_ends_with_the_command_its_time_or_its_call() {
    let host = Host::with(&[]);
    let (fs, word) = (sandbox(&host, ""), format!("1000.{}", std::process::id()));
    let start = format!("setsid sleep {word} >/dev/null 2>&1 & echo started");
    let endless = Execute::new(format!("trap '' TERM; {start}; wait"), [ReadInCwd]);
    let gone = || wait_until(|| !is_running(&word));

    assert_eq!(run(&fs, &start, &[ReadInCwd]).exit_code, Some(0));
    gone();
    let late = Execute { timeout: Duration::from_secs(1), ..endless.clone() }
        .run(&fs, &Call::new())
        .done();
    assert_eq!((&*late.output, late.exit_code), ("started\n", None));
    gone();
    let call = Call::new();
    thread::scope(|threads| {
        threads.spawn(|| endless.run(&fs, &call).fails(Cancelled));
        wait_until(|| is_running(&word));
        call.cancel();
    });
    gone();
    let call = Call::new();
    let mut dropped = Box::pin(endless.run(&fs, &call));
    assert!(block_on(future::poll_once(&mut dropped)).is_none());
    wait_until(|| is_running(&word));
    drop(dropped);
    gone();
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
