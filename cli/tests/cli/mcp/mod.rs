//! `leashfs mcp`, spoken to line by line.

mod approvals;
mod messages;
mod stores;
mod tools;

use std::{
    io::{BufRead, BufReader, Write},
    process::{Child, ChildStdin, Command},
    sync::mpsc::{self, Receiver},
    time::Duration,
};

use serde_json::{Value, json};

use crate::Project;

/// The server asks with a request of its own.
const OLD: &str = "2025-11-25";
/// The server returns its question, and the client calls again.
const NEW: &str = "2026-07-28";

struct Client {
    server: Child,
    input: Option<ChildStdin>,
    lines: Receiver<String>,
    /// What each request carries where there is no handshake.
    meta: Option<Value>,
    sent: u64,
}

impl Client {
    /// Starts a server, and says nothing yet.
    fn spawn(mut command: Command) -> Self {
        let mut server = command.spawn().unwrap();
        let (output, (sender, lines)) = (server.stdout.take().unwrap(), mpsc::channel());
        std::thread::spawn(move || {
            BufReader::new(output).lines().try_for_each(|line| sender.send(line.unwrap()))
        });
        Self { input: server.stdin.take(), server, lines, meta: None, sent: 0 }
    }

    fn of(project: &Project) -> Self {
        let mut client = Self::spawn(project.command(&["mcp"]));
        client.greet(OLD, json!({}));
        client
    }

    fn greet(&mut self, version: &str, capabilities: Value) -> Value {
        let info = json!({"name": "test", "version": "1"});
        if version == NEW {
            self.meta = Some(json!({
                "io.modelcontextprotocol/protocolVersion": version,
                "io.modelcontextprotocol/clientInfo": info,
                "io.modelcontextprotocol/clientCapabilities": capabilities,
            }));
            return self.request("server/discover", json!({}));
        }
        let hello =
            json!({"protocolVersion": version, "clientInfo": info, "capabilities": capabilities});
        let greeting = self.request("initialize", hello);
        self.notify("notifications/initialized", json!({}));
        greeting
    }

    fn send(&mut self, line: impl ToString) {
        self.input.as_mut().unwrap().write_all((line.to_string() + "\n").as_bytes()).unwrap();
    }

    #[track_caller]
    fn receive(&mut self) -> Value {
        serde_json::from_str(&self.lines.recv_timeout(Duration::from_secs(60)).unwrap()).unwrap()
    }

    fn notify(&mut self, method: &str, params: Value) {
        self.send(json!({"jsonrpc": "2.0", "method": method, "params": params}));
    }

    /// Returns the request's id. It comes last, as from the TypeScript client.
    fn begin(&mut self, method: &str, mut params: Value) -> u64 {
        self.sent += 1;
        self.meta.iter().for_each(|meta| params["_meta"] = meta.clone());
        self.send(json!({"method": method, "params": params, "jsonrpc": "2.0", "id": self.sent}));
        self.sent
    }

    #[track_caller]
    fn result(&mut self, id: u64) -> Value {
        let mut reply = self.receive();
        assert!(reply["id"] == id && reply["result"].is_object(), "{reply:#}");
        reply["result"].take()
    }

    #[track_caller]
    fn request(&mut self, method: &str, params: Value) -> Value {
        let id = self.begin(method, params);
        self.result(id)
    }

    #[track_caller]
    fn call(&mut self, tool: &str, arguments: Value) -> Value {
        self.request("tools/call", call(tool, arguments))
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        _ = (self.server.kill(), self.server.wait());
    }
}

fn call(tool: &str, arguments: Value) -> Value {
    json!({"name": tool, "arguments": arguments})
}

/// All the text of a result that is an error, or is none.
#[track_caller]
fn text(result: &Value, is_error: bool) -> String {
    assert_eq!(result["isError"], is_error, "{result:#}");
    let texts = result["content"].as_array().unwrap().iter().filter_map(|it| it["text"].as_str());
    Vec::from_iter(texts).join("\n")
}

#[track_caller]
fn expect(result: &Value, is_error: bool, part: &str) {
    assert!(text(result, is_error).contains(part), "{result:#}");
}
