use super::*;
use crate::{MOUNT, rule};

const APPROVE: &str = r#"{"decisions": [{"type": "approve"}]}"#;

/// A question that the server put, in either generation's way.
struct Asked {
    call: Value,
    id: u64,
    form: Value,
    /// The id of the server's request, or the `requestState`.
    handle: Value,
}

impl Client {
    fn that_asks(project: &Project, version: &str, seconds: &str) -> Self {
        let mut client = Self::spawn(project.command(&["mcp", "--approval-timeout", seconds]));
        client.greet(version, json!({"elicitation": {}}));
        client
    }

    fn ask(&mut self, call: Value) -> Asked {
        let id = self.begin("tools/call", call.clone());
        self.question(call, id)
    }

    fn question(&mut self, call: Value, id: u64) -> Asked {
        let message = self.receive();
        let (request, handle) = match self.meta {
            Some(_) => (
                &message["result"]["inputRequests"]["approval"],
                &message["result"]["requestState"],
            ),
            None => (&message, &message["id"]),
        };
        assert_eq!(request["method"], "elicitation/create", "{message:#}");
        Asked { call, id, form: request["params"].clone(), handle: handle.clone() }
    }

    /// Returns the id under which the result will come.
    fn reply(&mut self, asked: &Asked, answer: Value) -> u64 {
        if self.meta.is_none() {
            self.send(json!({"jsonrpc": "2.0", "id": asked.handle, "result": answer}));
            return asked.id;
        }
        let mut again = asked.call.clone();
        again["requestState"] = asked.handle.clone();
        again["inputResponses"] = json!({"approval": answer});
        self.begin("tools/call", again)
    }

    fn answer(&mut self, asked: &Asked, answer: Value) -> Value {
        let id = self.reply(asked, answer);
        self.result(id)
    }
}

fn project() -> Project {
    let config = format!("{MOUNT}{}", rule("interrupt", "write", "/ask/**"));
    Project::with(&[("leashfs.toml", &config), ("ask/a", "old\n")])
}

fn write(path: &str) -> Value {
    call("write_file", json!({"file_path": path, "content": "new\n"}))
}

fn filled(content: Value) -> Value {
    json!({"action": "accept", "content": content})
}

fn approval() -> Value {
    filled(json!({"decision": "approve"}))
}

fn pending(project: &Project) -> Vec<String> {
    let all = project.run(&["--json", "pending"]).json();
    all.as_array().unwrap().iter().map(|it| it["thread"].as_str().unwrap().into()).collect()
}

/// The model was told where the write of `/ask/a` waits, and it can be approved there.
#[track_caller]
fn assert_left_for_resume(project: &Project, told: &str) {
    let [thread] = pending(project).try_into().unwrap();
    assert!(told.contains(&format!("`leashfs --thread {thread} resume`")), "{told}");
    assert_eq!(project.get("ask/a"), "old\n");
    project.run(&["--thread", &thread, "resume", APPROVE]).expect(0, "Wrote 4 bytes");
    assert_eq!(project.get("ask/a"), "new\n");
}

#[test]
fn each_decision_has_its_effect() {
    for version in [OLD, NEW] {
        for (answer, is_error, told, content) in [
            (approval(), false, "Wrote 4 bytes", "new\n"),
            (json!({"action": "decline"}), true, "rejected", "old\n"),
            (filled(json!({"decision": "reject", "message": "not now"})), true, "not now", "old\n"),
            (filled(json!({"decision": "respond", "message": "mine"})), false, "mine", "old\n"),
            (
                filled(json!({"decision": "edit", "arguments": r#"{"content": "x"}"#})),
                false,
                "1 byte",
                "x",
            ),
        ] {
            let project = project();
            let mut client = Client::that_asks(&project, version, "60");
            let asked = client.ask(write("/ask/a"));
            assert!(asked.form["message"].as_str().unwrap().contains("│ -old\n  │ +new"));
            assert_eq!(project.get("ask/a"), "old\n");
            expect(&client.answer(&asked, answer), is_error, told);
            assert_eq!((project.get("ask/a"), pending(&project)), (content.into(), vec![]));
        }
    }
}

#[test]
fn an_answer_that_decides_nothing_leaves_the_call_pending() {
    for version in [OLD, NEW] {
        let project = project();
        let gate = "[interrupt_on]\nwrite_file = { allowed_decisions = [\"approve\", \"edit\"] }\n";
        project.put("leashfs.toml", project.get("leashfs.toml") + gate);
        let (mut client, mut told) = (Client::that_asks(&project, version, "60"), String::new());
        for answer in [
            json!({"action": "cancel"}),
            json!({"action": "accept"}),
            json!({"action": "cancel", "content": {"decision": "approve"}}),
            json!({"nonsense": true}),
            filled(json!({})),
            filled(json!({"decision": "reject"})),
            filled(json!({"decision": "approve", "arguments": r#"{"content": "x"}"#})),
            filled(json!({"decision": "edit", "arguments": "{"})),
            filled(json!({"decision": "edit", "arguments": r#"{"content": 5}"#})),
        ] {
            let asked = client.ask(write("/ask/a"));
            let decisions = &asked.form["requestedSchema"]["properties"]["decision"]["enum"];
            assert_eq!(*decisions, json!(["approve", "edit"]));
            told = text(&client.answer(&asked, answer), true);
            assert!(told.contains("stays pending"), "{told}");
        }
        assert_left_for_resume(&project, &told);
    }
}

#[test]
fn a_client_that_cannot_ask_leaves_the_call_pending() {
    for version in [OLD, NEW] {
        for capabilities in [json!({}), json!({"elicitation": {"url": {}}})] {
            let project = project();
            let mut client = Client::spawn(project.command(&["mcp"]));
            client.greet(version, capabilities);
            let told = text(&client.request("tools/call", write("/ask/a")), true);
            assert!(told.contains("can't ask") && !told.contains("old"), "{told}");
            assert_left_for_resume(&project, &told);
        }
    }
}

#[test]
fn a_question_is_withdrawn_when_its_time_is_up() {
    let project = project();
    let mut client = Client::that_asks(&project, OLD, "1");
    let asked = client.ask(write("/ask/a"));
    let mut messages = [client.receive(), client.receive()];
    messages.sort_by_key(|message| message["id"].is_null());
    assert_eq!(messages[1]["params"]["requestId"], asked.handle);
    client.reply(&asked, approval());
    client.request("ping", json!({}));
    assert_left_for_resume(&project, &text(&messages[0]["result"], true));
}

#[test]
fn a_late_ticket_is_void_and_an_unused_one_is_told_of_once() {
    let project = project();
    let mut client = Client::that_asks(&project, NEW, "0");
    let late = client.ask(write("/ask/a"));
    expect(&client.answer(&late, approval()), true, "no answer came in time");

    client.ask(write("/ask/a"));
    let [first, second] =
        [(); 2].map(|()| text(&client.call("glob", json!({"pattern": "a"})), false));
    assert!(
        first.contains("earlier call: write_file /ask/a needs") && second == "/ask/a",
        "{first}"
    );
    assert_left_for_resume(&project, &first);
}

#[test]
fn a_call_that_is_cancelled_while_it_asks_stays_pending() {
    let project = project();
    let mut client = Client::that_asks(&project, OLD, "60");
    let asked = client.ask(write("/ask/a"));
    client.notify("notifications/cancelled", json!({"requestId": asked.id}));
    assert_eq!(client.receive()["method"], "notifications/cancelled");
    client.reply(&asked, approval());
    assert_left_for_resume(&project, &text(&client.call("ls", json!({})), false));
}

#[test]
fn a_ticket_works_once_and_for_its_own_call() {
    let project = project();
    let mut client = Client::that_asks(&project, NEW, "60");
    let asked = client.ask(write("/ask/a"));
    expect(&client.answer(&asked, approval()), false, "Wrote");
    project.put("ask/a", "old\n");
    let mut restarted = Client::that_asks(&project, NEW, "60");
    let anew = restarted.ask(write("/ask/a"));
    expect(&client.answer(&asked, approval()), true, "not used");
    expect(&restarted.answer(&asked, approval()), true, "not used");
    let swapped = Asked { call: write("/ask/b"), ..anew };
    expect(&restarted.answer(&swapped, approval()), true, "another call");
    assert!(project.get("ask/a") == "old\n" && !project.path("ask/b").exists());
}

#[test]
fn the_model_cannot_approve_its_own_call() {
    let project = project();
    let mut client = Client::that_asks(&project, NEW, "60");
    let asked = client.ask(write("/ask/a"));
    let mut in_arguments = write("/ask/a");
    in_arguments["arguments"]["requestState"] = asked.handle;
    in_arguments["arguments"]["inputResponses"] = json!({"approval": approval()});
    expect(&client.request("tools/call", in_arguments), true, "unknown field");

    let mut unasked = write("/ask/a");
    unasked["inputResponses"] = json!({"approval": approval()});
    client.ask(unasked);
    assert_eq!(project.get("ask/a"), "old\n");
}

#[test]
fn a_file_that_changed_meanwhile_is_shown_again() {
    for version in [OLD, NEW] {
        let project = project();
        let mut client = Client::that_asks(&project, version, "60");
        let first = client.ask(write("/ask/a"));
        project.put("ask/a", "other\n");
        let id = client.reply(&first, approval());
        let second = client.question(first.call, id);
        assert!(second.form["message"].as_str().unwrap().contains("-other"));
        assert_eq!(project.get("ask/a"), "other\n");
        expect(&client.answer(&second, approval()), false, "Wrote");
    }
}

#[test]
fn many_calls_wait_at_once_and_hold_up_no_other() {
    for version in [OLD, NEW] {
        let project = project();
        let mut client = Client::that_asks(&project, version, "60");
        let asked = Vec::from_iter((0..40).map(|n| client.ask(write(&format!("/ask/{n}")))));
        assert_eq!(pending(&project).len(), 40);
        expect(&client.request("tools/call", write("/free")), false, "Wrote");
        for (n, asked) in asked.iter().enumerate().rev() {
            let answer = if n % 2 == 0 { approval() } else { json!({"action": "decline"}) };
            text(&client.answer(asked, answer), n % 2 == 1);
            assert_eq!(project.path(&format!("ask/{n}")).exists(), n % 2 == 0);
        }
    }
}

#[test]
fn a_call_that_was_decided_at_the_command_line_does_not_run_again() {
    for version in [OLD, NEW] {
        let project = project();
        let mut client = Client::that_asks(&project, version, "60");
        let asked = client.ask(write("/ask/a"));
        project.run(&["--thread", &pending(&project)[0], "resume", APPROVE]).expect(0, "Wrote");
        project.put("ask/a", "old\n");
        expect(&client.answer(&asked, approval()), true, "elsewhere (write_file: succeeded)");
        assert_eq!(project.get("ask/a"), "old\n");
    }
}

#[test]
fn a_write_needs_a_fresh_read_and_an_approved_one_counts_as_such() {
    let project = project();
    let mut client = Client::that_asks(&project, NEW, "60");
    let read = json!({"file_path": "/ask/a"});
    client.call("read_file", read.clone());
    project.put("ask/a", "other\n");
    expect(&client.request("tools/call", write("/ask/a")), true, "read it again");
    client.call("read_file", read);
    for _ in 0..2 {
        let asked = client.ask(write("/ask/a"));
        expect(&client.answer(&asked, approval()), false, "Wrote");
    }
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_command_asks_for_its_scopes_until_they_are_always_allowed() {
    for version in [OLD, NEW] {
        let project = crate::scopes::scoped();
        let mut client = Client::that_asks(&project, version, "60");
        let arguments = json!({"command": "cat a", "side_effects": ["mutate-git-log"]});
        let asked = client.ask(call("execute", arguments.clone()));
        assert_eq!(asked.form["requestedSchema"]["properties"]["always"]["default"], false);
        let always =
            json!({"action": "accept", "content": {"decision": "approve", "always": true}});
        expect(&client.answer(&asked, always), false, "one");
        expect(&client.call("execute", arguments), false, "one");
    }
}

#[test]
fn a_change_to_the_servers_memory_is_not_approved_from_another_process() {
    let project = project();
    let state = "[[mount]]\npath = \"/ask/mem\"\ntype = \"state\"\n";
    project.put("leashfs.toml", project.get("leashfs.toml") + state);
    let mut client = Client::that_asks(&project, NEW, "60");
    let asked = client.ask(write("/ask/mem/a"));
    expect(&client.answer(&asked, json!({"action": "cancel"})), true, "can only reject");
    let [thread] = pending(&project).try_into().unwrap();
    let resume = |answer: &str| project.run(&["--thread", &thread, "resume", answer]);
    resume(APPROVE).expect(1, "/ask/mem is kept in `state`").expect(1, "still pending");
    let copy = json!({"name": "copy", "args": {"source": "/ask", "destination": "/backup"}});
    let edit = json!({"decisions": [{"type": "edit", "edited_action": copy}]});
    resume(&edit.to_string()).expect(1, "is kept in `state`");
    assert_eq!(pending(&project), [&*thread]);

    let asked = client.ask(write("/ask/mem/a"));
    expect(&client.answer(&asked, approval()), false, "Wrote");
    expect(&client.call("read_file", json!({"file_path": "/ask/mem/a"})), false, "new");

    client.ask(write("/ask/mem/b"));
    let reject = r#"{"decisions": [{"type": "reject"}]}"#;
    project.run(&["--thread", &pending(&project)[0], "resume", reject]).expect(1, "rejected");
    let asked = client.ask(write("/ask/a"));
    let told = text(&client.answer(&asked, json!({"action": "cancel"})), true);
    assert!(!told.contains("can only reject"), "{told}");
    assert_left_for_resume(&project, &told);
}
