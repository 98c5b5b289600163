use std::{
    fs::File,
    io::{self, Read},
    net::Shutdown,
    os::{fd::OwnedFd, unix::net::UnixStream},
    process::Stdio,
};

use super::*;

#[test]
fn a_malformed_message_gets_an_error_and_the_server_goes_on() {
    let project = Project::with(&[]);
    let mut client = Client::spawn(project.command(&["mcp"]));
    let deep = "[".repeat(100_000);
    for is_greeted in [false, true] {
        for (line, code, id) in [
            ("not json", -32700, Value::Null),
            (r#"{"jsonrpc": "2.0", "id": 7, "method": "pi"#, -32700, Value::Null),
            (&deep, -32700, Value::Null),
            ("[]", -32600, Value::Null),
            ("7", -32600, Value::Null),
            (r#"{"id": 7, "method": "ping"}"#, -32600, json!(7)),
            (r#"{"jsonrpc": "2.0", "id": "x", "method": 5}"#, -32600, json!("x")),
            (r#"{"jsonrpc": "2.0", "id": 7}"#, -32600, Value::Null),
            (
                r#"{"jsonrpc": "2.0", "id": 7, "method": "tools/call", "params": {"name": 5}}"#,
                -32602,
                json!(7),
            ),
        ] {
            client.send(line);
            let reply = client.receive();
            assert_eq!((&reply["error"]["code"], &reply["id"]), (&json!(code), &id), "{line:.80}");
        }
        client.input.as_mut().unwrap().write_all(b"\"\xff\"\n").unwrap();
        assert_eq!(client.receive()["error"]["code"], -32700);
        for unanswered in ["", " \r", r#"{"jsonrpc": "2.0", "id": 99, "result": {}}"#] {
            client.send(unanswered);
        }
        client.send("\u{feff}{\"jsonrpc\": \"2.0\", \"id\": 0, \"method\": \"ping\"}\r");
        client.result(0);
        if !is_greeted {
            client.greet(OLD, json!({}));
        }
    }
    expect(&client.call("ls", json!({})), false, "empty");
}

#[test]
fn an_oversized_call_gets_an_error_under_its_own_id() {
    let project = Project::with(&[]);
    let mut client = Client::of(&project);
    let write = json!({"file_path": "/big", "content": "x".repeat(17 << 20)});
    let id = client.begin("tools/call", call("write_file", write));
    let reply = client.receive();
    assert!(
        reply["id"] == id && reply["error"]["message"].to_string().contains("16 MiB"),
        "{reply}"
    );

    client.send("x".repeat(17 << 20));
    assert_eq!(client.receive()["error"]["code"], -32600);
    expect(&client.call("ls", json!({})), false, "empty");
}

#[test]
fn an_unknown_tool_is_a_protocol_error_that_names_the_tools() {
    let project = Project::with(&[]);
    let mut client = Client::of(&project);
    client.begin("tools/call", call("read_text_file", json!({})));
    let error = client.receive()["error"].take();
    assert!(error["code"] == -32602 && error["message"].to_string().contains("`read_file`"));
}

#[test]
fn the_end_of_input_lets_calls_finish_and_ends_the_server() {
    let project = Project::with(&[]);
    let mut client = Client::of(&project);
    let id =
        client.begin("tools/call", call("write_file", json!({"file_path": "/a", "content": "a"})));
    client.input = None;
    expect(&client.result(id), false, "Wrote 1 byte");
    assert!(client.server.wait().unwrap().success());
}

#[test]
fn half_a_message_holds_up_no_answer() {
    let project = Project::with(&[]);
    let mut client = Client::of(&project);
    let make = request(7, call("mkdir", json!({"path": "/a"})));
    let list = request(8, call("ls", json!({})));
    let (start, end) = list.split_at(20);
    client.input.as_mut().unwrap().write_all((make + start).as_bytes()).unwrap();
    expect(&client.result(7), false, "Created");
    client.send(end);
    expect(&client.result(8), false, "/a/");
}

#[test]
fn a_client_may_send_all_before_it_reads_on_pipes_a_socket_or_from_a_file() {
    let project = Project::with(&[("a", &"some text\n".repeat(300))]);
    let hello = json!({"protocolVersion": OLD, "clientInfo": {"name": "test", "version": "1"}, "capabilities": {}});
    let hello = json!({"jsonrpc": "2.0", "id": "hello", "method": "initialize", "params": hello});
    // More than any buffer holds, in both directions.
    let read = |id| " ".repeat(3000) + &request(id, call("read_file", json!({"file_path": "/a"})));
    let requests = format!("{hello}\n{}", String::from_iter((0..500).map(read)));
    project.put("requests", &requests);
    let serve = |input: Stdio, output: Stdio| {
        project.command(&["mcp"]).stdin(input).stdout(output).spawn().unwrap()
    };
    let check = |mut server: Child, output: &mut dyn Read| {
        assert_eq!(io::read_to_string(output).unwrap().matches("Lines 1-300 of 300").count(), 500);
        assert!(server.wait().unwrap().success());
    };

    let mut server = serve(Stdio::piped(), Stdio::piped());
    server.stdin.take().unwrap().write_all(requests.as_bytes()).unwrap();
    let mut output = server.stdout.take().unwrap();
    check(server, &mut output);

    let (mut ours, theirs) = UnixStream::pair().unwrap();
    let theirs = OwnedFd::from(theirs);
    let server = serve(theirs.try_clone().unwrap().into(), theirs.into());
    ours.write_all(requests.as_bytes()).unwrap();
    ours.shutdown(Shutdown::Write).unwrap();
    check(server, &mut ours);

    let mut server = serve(File::open(project.path("requests")).unwrap().into(), Stdio::piped());
    let mut output = server.stdout.take().unwrap();
    check(server, &mut output);
}

fn request(id: u64, call: Value) -> String {
    format!("{}\n", json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": call}))
}
