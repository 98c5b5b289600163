//! Asking in one place, and running in another.

use std::sync::Arc;

use futures_lite::future::block_on;
use leashfs_backends::{Operations, State};
use leashfs_permissions::Guard;
use leashfs_tools::{Agent, Decision, Progress, ToolCall};
use serde_json::json;

fn write(path: &str) -> ToolCall {
    ToolCall::new("write_file", json!({"file_path": path, "content": "new"}))
}

#[test]
fn nothing_runs_until_the_plan_is_applied() {
    block_on(async {
        let fs = Arc::new(State::new());
        let agent = Agent::builder(Guard::builder(fs.clone())).gate("write_file", true);
        let agent = agent.caller_holds_plans().build().unwrap();
        let free = agent.without_gates().ask([write("/a")]).await.unwrap();
        assert!(free.interrupt().action_requests.is_empty());

        let asked = agent.ask([write("/a")]).await.unwrap();
        assert!(agent.check_answer(&asked, &[].into()).is_err());
        fs.write("/a", "meanwhile").await.unwrap();
        let again = agent.record(&asked, [Decision::Approve]).await.unwrap();
        assert_ne!(again.interrupt().id, asked.interrupt().id);
        let approved = agent.record(&again, [Decision::Approve]).await.unwrap();
        assert_eq!(fs.read_bytes("/a").await.unwrap(), b"meanwhile");

        assert!(matches!(agent.apply(&approved, []).await, Ok(Progress::Done(_))));
        assert_eq!(fs.read_bytes("/a").await.unwrap(), b"new");
    });
}

#[test]
fn changes_collide_where_one_could_undo_the_other() {
    let agent = Agent::builder(Guard::builder(State::new())).build().unwrap();
    let mkdir = |path| ToolCall::new("mkdir", json!({"path": path}));
    let carry = |tool, to| ToolCall::new(tool, json!({"source": "/a", "destination": to}));
    for (a, b, collide) in [
        (write("/a"), write("a/"), true),
        (write("/a"), write("/ab"), false),
        (write("/a"), ToolCall::new("read_file", json!({"file_path": "/a"})), false),
        (write("/a/b"), carry("move", "/c"), true),
        (carry("copy", "/b"), carry("copy", "/c"), false),
        (carry("copy", "/b"), write("/b/c"), true),
        (mkdir("/a"), write("/a/b"), false),
        (mkdir("/a/b"), write("/a"), true),
    ] {
        assert_eq!([agent.collide([&a, &b]), agent.collide([&b, &a])], [collide; 2], "{a:?} {b:?}");
    }
}
