use std::{collections::BTreeMap, fs, process::Stdio, time::Instant};

use super::*;
use crate::{MOUNT, rule};

fn tools(client: &mut Client) -> BTreeMap<String, Value> {
    let listed = client.request("tools/list", json!({}));
    let named = |tool: &Value| (tool["name"].as_str().unwrap().into(), tool.clone());
    listed["tools"].as_array().unwrap().iter().map(named).collect()
}

/// Only the keywords that every client and model provider knows, and a type on everything.
fn assert_plain(schema: &Value) {
    assert!(schema["type"].is_string(), "{schema:#}");
    for (keyword, value) in schema.as_object().unwrap() {
        match keyword.as_str() {
            "properties" => value.as_object().unwrap().values().for_each(assert_plain),
            "items" => assert_plain(value),
            other => {
                let plain = "type description required additionalProperties enum minimum maximum minItems maxItems";
                assert!(plain.split(' ').any(|known| known == other), "{other} in {schema:#}");
            }
        }
    }
}

#[test]
fn every_tool_is_offered_with_a_plain_schema_and_all_four_hints() {
    let project = Project::with(&[]);
    let offered = tools(&mut Client::of(&project));
    let defined = project.run(&["tools"]).json();
    assert_eq!(offered.len(), defined.as_array().unwrap().len());
    offered.values().for_each(|tool| assert_plain(&tool["inputSchema"]));
    let hints = |tool: &str| {
        ["readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint"]
            .map(|hint| offered[tool]["annotations"][hint].as_bool().unwrap())
    };
    assert_eq!(hints("grep"), [true, false, true, false]);
    assert_eq!(hints("write_file"), [false, true, true, false]);
    assert_eq!(hints("edit_file"), [false, true, false, false]);
}

#[test]
fn a_read_only_agent_is_offered_no_change_and_refused_one() {
    let auditor = rule("deny", "write", "/**").replace("[[rule]]", "[[agent.auditor.rule]]");
    let project = Project::with(&[("leashfs.toml", &format!("{MOUNT}{auditor}"))]);
    for version in [OLD, NEW] {
        let mut client = Client::spawn(project.command(&["--agent", "auditor", "mcp"]));
        let told = client.greet(version, json!({}))["instructions"].to_string();
        assert!(told.contains("- /: a folder on disk, read-only") && !told.contains("project"));
        assert_eq!(Vec::from_iter(tools(&mut client).keys()), ["glob", "grep", "ls", "read_file"]);
        expect(
            &client.call("write_file", json!({"file_path": "/a", "content": ""})),
            true,
            "denied",
        );
    }
}

#[test]
fn replies_are_those_of_the_command_and_an_image_is_an_image() {
    let project = Project::with(&[("a.txt", "é\r\nTOKEN\n"), (".env", "TOKEN")]);
    project.put("shot", b"GIF89a\x01\0\x01\0");
    let mut client = Client::of(&project);
    for (tool, arguments, is_error) in [
        ("read_file", json!({"file_path": "/a.txt"}), false),
        ("grep", json!({"pattern": "TOKEN"}), false),
        ("read_file", json!({"file_path": "/.env"}), true),
        ("read_file", json!({"path": "/a.txt"}), true),
    ] {
        let printed = project.run(&["call", tool, &arguments.to_string()]);
        assert_eq!(
            text(&client.call(tool, arguments), is_error) + "\n",
            printed.out + &printed.err
        );
    }
    assert_eq!(
        client.call("read_file", json!({"file_path": "/shot"}))["content"][1],
        json!({"type": "image", "data": "R0lGODlhAQABAA==", "mimeType": "image/gif"})
    );
}

#[test]
fn confinement_holds_whatever_roots_the_client_has() {
    let project = Project::with(&[("../outside.txt", "outside")]);
    let mut client = Client::spawn(project.command(&["mcp"]));
    client.greet(OLD, json!({"roots": {"listChanged": true}}));
    client.notify("notifications/roots/list_changed", json!({}));
    // A request for the roots would arrive in place of one of these results.
    for path in [project.0.path().join("outside.txt").to_str().unwrap(), "/../outside.txt"] {
        text(&client.call("read_file", json!({"file_path": path})), true);
    }
    expect(
        &client.call("write_file", json!({"file_path": "/leashfs.toml", "content": ""})),
        true,
        "denied",
    );
}

#[test]
fn the_root_and_the_home_folder_are_served_only_when_named() {
    let project = Project::with(&[]);
    let from_home = |arguments: &[&str]| {
        let mut command = project.command(arguments);
        command.env("HOME", project.path("")).output().unwrap()
    };
    let refused = from_home(&["mcp"]);
    assert_eq!(refused.status.code(), Some(2));
    assert!(String::from_utf8(refused.stderr).unwrap().contains("--root"));
    assert!(from_home(&["mcp", "--root", "."]).status.success());
}

#[test]
fn a_thousand_calls_in_flight_get_their_own_answers() {
    let project = Project::with(&[]);
    project.put("shared", String::from_iter((0..250).map(|n| format!("<{}>\n", 4 * n + 3))));
    (0..1000).step_by(4).for_each(|n| project.put(&format!("in/{n}"), format!("text {n}.")));
    let mut limited = Command::new("/bin/sh");
    limited.args(["-c", "ulimit -n 256; exec \"$0\" mcp", env!("CARGO_BIN_EXE_leashfs")]);
    limited.current_dir(project.path("")).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut client = Client::spawn(limited);
    client.greet(OLD, json!({}));

    let mut expected = BTreeMap::new();
    for n in 0..1000 {
        let (request, answer) = match n % 4 {
            0 => {
                (call("read_file", json!({"file_path": format!("/in/{n}")})), format!("text {n}."))
            }
            1 => (
                call("glob", json!({"pattern": format!("in/{}", n - 1)})),
                format!("/in/{}", n - 1),
            ),
            2 => (
                call("write_file", json!({"file_path": format!("/out/{n}"), "content": "x"})),
                format!("to /out/{n}."),
            ),
            _ => (
                call(
                    "edit_file",
                    json!({"file_path": "/shared", "old_string": format!("<{n}>"), "new_string": "done"}),
                ),
                "Replaced 1".into(),
            ),
        };
        expected.insert(client.begin("tools/call", request), answer);
    }
    while !expected.is_empty() {
        let reply = client.receive();
        expect(&reply["result"], false, &expected.remove(&reply["id"].as_u64().unwrap()).unwrap());
    }
    assert_eq!(project.get("shared"), "done\n".repeat(250));
    assert_eq!(fs::read_dir(project.path("out")).unwrap().count(), 250);
}

#[test]
fn a_cancelled_search_stops() {
    let audit = "[audit]\npath = \"audit.jsonl\"\n";
    let project = Project::with(&[("leashfs.toml", &format!("{MOUNT}{audit}"))]);
    // Gigabytes of text in a few megabytes of disk.
    project.put("0", "some text\n".repeat(400_000));
    (1..5000).for_each(|n| fs::hard_link(project.path("0"), project.path(&n.to_string())).unwrap());
    let mut client = Client::of(&project);
    let search = call("grep", json!({"pattern": r"\w+\s\w{5}", "regex": true}));
    let (id, started) = (client.begin("tools/call", search), Instant::now());
    // The log is created as the search starts, and gets its line when the search ends.
    let log_once = |holds: &str| loop {
        std::thread::sleep(Duration::from_millis(100));
        match fs::read_to_string(project.path("audit.jsonl")) {
            Ok(log) if log.contains(holds) => break log,
            _ => assert!(started.elapsed() < Duration::from_secs(120)),
        }
    };
    log_once("");
    client.notify("notifications/cancelled", json!({"requestId": id}));
    assert!(log_once("grep").contains(r#""outcome":"cancelled""#));
    client.request("ping", json!({}));
}

#[test]
fn a_queued_call_can_be_cancelled_and_the_others_outlast_the_input() {
    let project = Project::with(&[]);
    let mut client = Client::of(&project);
    // No change lands while the folder is locked.
    let lock = fs::File::open(project.path("")).unwrap();
    lock.lock().unwrap();
    let make = |n| call("mkdir", json!({"path": format!("/{n}")}));
    let ids = Vec::from_iter((0..100).map(|n| client.begin("tools/call", make(n))));
    client.notify("notifications/cancelled", json!({"requestId": ids[70]}));
    client.request("ping", json!({}));
    client.input = None;
    lock.unlock().unwrap();
    (0..99).for_each(|_| expect(&client.receive()["result"], false, "Created"));
    assert!(client.server.wait().unwrap().success());
    assert!(project.path("99").exists() && !project.path("70").exists());
}
