use serde_json::json;

use super::{Client, OLD, expect, text};
use crate::{
    Project,
    overlays::OVERLAY,
    stores::{STORE, on_postgres},
};

/// A server and an operator work on one store and one overlay at once.
fn serve(keys: &str) {
    let project =
        Project::with(&[("own.toml", &format!("{STORE}{keys}{OVERLAY}{keys}")), ("a", "old")]);
    let mut client = Client::spawn(project.command(&["--config", "own.toml", "mcp"]));
    let operator = |command| project.run(&["--config", "own.toml", command]);
    client.greet(OLD, json!({}));
    // Longer than one part of a stored file.
    let content = "line\n".repeat(300_000) + "new";
    for file in ["/m/a", "/w/a"] {
        expect(
            &client.call("write_file", json!({"file_path": file, "content": content})),
            false,
            "Wrote",
        );
        expect(
            &client.call("read_file", json!({"file_path": file, "offset": 300_000})),
            false,
            "new",
        );
    }
    assert_eq!(text(&client.call("grep", json!({"pattern": "new"})), false), "/m/a\n/w/a");

    operator("discard").expect(0, "/w/a");
    expect(&client.call("read_file", json!({"file_path": "/w/a"})), false, "old");
    text(&client.call("move", json!({"source": "/m/a", "destination": "/w/b"})), false);
    operator("commit").expect(0, "/w/b");
    assert!(project.get("b") == content);
    let offered = client.request("tools/list", json!({}))["tools"].take();
    assert!(offered.as_array().unwrap().iter().all(|tool| tool["name"] != "commit"));
}

#[test]
fn a_store_and_an_overlay_in_sqlite() {
    serve("url = \"sqlite:db\"\n");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_store_and_an_overlay_in_postgres() {
    serve(&on_postgres());
}
