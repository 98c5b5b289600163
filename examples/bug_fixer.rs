//! An agent that investigates freely, and whose every change waits for a person. The first run
//! pauses. The second, in a process of its own, approves:
//!
//! ```text
//! cargo run --example bug_fixer -- FOLDER
//! cargo run --example bug_fixer -- FOLDER approve
//! ```

mod two_runs;

use std::{fs, path::Path};

use leashfs::{
    Disk, Guard,
    Operation::*,
    Policy, Result, Rule,
    tools::{Agent, Checkpointer, Progress, ToolCall},
};
use serde_json::json;

const BUG: &str = "def add(a, b):\n    return a - b\n";

fn agent(folder: &Path) -> Result<Agent> {
    if !folder.join("repo").exists() {
        fs::create_dir_all(folder.join("repo"))?;
        fs::write(folder.join("repo/calc.py"), BUG)?;
    }
    let policy = Policy::new([
        Rule::deny([Write], ["/memories/**"])?,
        Rule::allow([Read, Write], ["/repo/**"])?,
        Rule::deny([Read, Write], ["/**"])?,
    ]);
    Agent::builder(Guard::new(Disk::new(folder)?, policy)?)
        .gate("edit_file", true)
        .gate("write_file", true)
        .checkpointer(Checkpointer::in_folder(folder.join("approvals"))?)
        .build()
}

async fn work(agent: &Agent, thread: &str) -> Result<Progress> {
    let search = ToolCall::new("grep", json!({"pattern": "return", "output_mode": "content"}));
    two_runs::show(&agent.run(thread, [search]).await?);
    let fix = json!({"file_path": "/repo/calc.py", "old_string": "a - b", "new_string": "a + b"});
    let test = json!({"file_path": "/repo/test_calc.py", "content": "from calc import add\n\nassert add(1, 2) == 3\n"});
    agent.run(thread, [ToolCall::new("edit_file", fix), ToolCall::new("write_file", test)]).await
}

fn main() -> Result<()> {
    two_runs::main(agent, work)
}

#[test]
fn survives_a_kill_between_pause_and_resume() {
    let folder = two_runs::pause_in_a_killed_process(agent, work);
    let repo = || {
        ["calc.py", "test_calc.py"]
            .map(|name| fs::read_to_string(folder.path().join("repo").join(name)).ok())
    };
    assert_eq!(repo(), [Some(BUG.into()), None]);
    leashfs::block_on(two_runs::approve(&agent(folder.path()).unwrap())).unwrap();
    assert!(matches!(repo(), [Some(calc), Some(_)] if calc.contains("a + b")));
}
