//! What leashfs adds to a command: `execute` through an agent with scopes, beside bare bubblewrap.

use std::{
    error::Error,
    process::Command,
    time::{Duration, Instant},
};

use leashfs::{
    Guard, Sandbox, Scopes, block_on,
    tools::{Agent, Checkpointer, Progress, ToolCall},
};
use serde_json::json;

const ROUNDS: usize = 300;
const BARE: &str = "--unshare-all --die-with-parent --new-session --ro-bind /usr /usr --ro-bind-try /bin /bin \
                    --ro-bind-try /lib /lib --ro-bind-try /lib64 /lib64 --proc /proc --dev /dev --tmpfs /tmp --bind";

fn main() -> Result<(), Box<dyn Error>> {
    let (project, home) = (tempfile::tempdir()?, tempfile::tempdir()?);
    let guard = Guard::builder(Sandbox::new(&project)?).scopes(Scopes::with_home(&project, &home)?);
    let agent = Agent::builder(guard.protect(project.path().join("leashfs.toml")))
        .checkpointer(Checkpointer::in_memory())
        .build()?;
    let mut bare = Command::new("bwrap");
    bare.args(BARE.split_whitespace()).arg(project.path()).args([
        "/workspace",
        "/bin/bash",
        "-c",
        "echo hi",
    ]);

    println!("| declares | bare bubblewrap | leashfs | added |\n|---|--:|--:|--:|");
    for effect in ["read-in-cwd", "write-in-cwd"] {
        let call =
            ToolCall::new("execute", json!({"command": "echo hi", "side_effects": [effect]}));
        let (mut theirs, mut ours) = (Vec::new(), Vec::new());
        for _ in 0..ROUNDS {
            let start = Instant::now();
            assert_eq!(bare.output()?.stdout, b"hi\n");
            theirs.push(start.elapsed());
            let start = Instant::now();
            let progress = block_on(agent.run("bench", [call.clone()]))?;
            ours.push(start.elapsed());
            assert!(
                matches!(&progress, Progress::Done(it) if it[0].content.starts_with("hi\n")),
                "{progress:?}"
            );
        }
        let [theirs, ours] = [theirs, ours].map(median_ms);
        println!("| `{effect}` | {theirs:.1} ms | {ours:.1} ms | {:.1} ms |", ours - theirs);
    }
    Ok(())
}

fn median_ms(mut times: Vec<Duration>) -> f64 {
    times.sort();
    times[times.len() / 2].as_secs_f64() * 1000.0
}
