//! An agent with read-only memories, whose writes to `/secrets` wait for a person. The first run
//! pauses. The second, in a process of its own, approves:
//!
//! ```text
//! cargo run --example memory_and_approval -- FOLDER
//! cargo run --example memory_and_approval -- FOLDER approve
//! ```

mod two_runs;

use std::path::Path;

use leashfs::{
    Disk, Guard,
    Operation::*,
    Policy, Result, Rule,
    tools::{Agent, Checkpointer, Progress, ToolCall},
};
use serde_json::json;

fn agent(folder: &Path) -> Result<Agent> {
    let policy = Policy::new([
        Rule::deny([Write], ["/memories/**", "/policies/**"])?,
        Rule::allow([Read], ["/memories/**", "/policies/**"])?,
        Rule::interrupt([Write], ["/secrets/**"])?,
        Rule::allow([Read, Write], ["/workspace/**"])?,
        Rule::deny([Read, Write], ["/**"])?,
    ]);
    let checkpointer = Checkpointer::in_folder(folder.join("approvals"))?;
    Agent::builder(Guard::new(Disk::new(folder)?, policy)?).checkpointer(checkpointer).build()
}

async fn work(agent: &Agent, thread: &str) -> Result<Progress> {
    let write = |path: &str| {
        ToolCall::new("write_file", json!({"file_path": path, "content": "Reviewed.\n"}))
    };
    two_runs::show(
        &agent.run(thread, [write("/workspace/draft.txt"), write("/memories/notes.md")]).await?,
    );
    agent.run(thread, [write("/secrets/review.txt")]).await
}

fn main() -> Result<()> {
    two_runs::main(agent, work)
}

#[test]
fn survives_a_kill_between_pause_and_resume() {
    let folder = two_runs::pause_in_a_killed_process(agent, work);
    let exists = |path: &str| folder.path().join(path).exists();
    assert_eq!(["workspace/draft.txt", "memories", "secrets"].map(exists), [true, false, false]);
    leashfs::block_on(two_runs::approve(&agent(folder.path()).unwrap())).unwrap();
    assert_eq!(
        std::fs::read_to_string(folder.path().join("secrets/review.txt")).unwrap(),
        "Reviewed.\n"
    );
}
