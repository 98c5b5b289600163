//! Times a pause and a resume with ten requests pending, and with ten thousand.

use std::time::{Duration, Instant};

use leashfs::{
    Guard, Result, State,
    tools::{Agent, Checkpointer, Decision, Progress, ToolCall},
};
use serde_json::json;

const ROUNDS: usize = 500;

async fn pause(agent: &Agent, thread: &str) -> Result<()> {
    let write = ToolCall::new(
        "write_file",
        json!({"file_path": thread, "content": "a line\n".repeat(100)}),
    );
    assert!(matches!(agent.run(thread, [write]).await?, Progress::Paused(_)));
    Ok(())
}

async fn agent_with(pending: usize, checkpointer: Checkpointer) -> Result<Agent> {
    let agent = Agent::builder(Guard::builder(State::new()))
        .gate("write_file", true)
        .checkpointer(checkpointer)
        .build()?;
    for number in 0..pending {
        pause(&agent, &format!("waiting-{number}")).await?;
    }
    Ok(agent)
}

async fn compare(name: &str, [few, many]: [Checkpointer; 2]) -> Result<()> {
    let agents = [
        (agent_with(10, few.clone()).await?, few),
        (agent_with(10_000, many.clone()).await?, many),
    ];
    let mut times: [Vec<Duration>; 4] = Default::default();
    for thread in (0..ROUNDS).map(|round| format!("timed-{round}")) {
        // The two take turns, so a slow spell hits both alike.
        for (index, (agent, checkpointer)) in agents.iter().enumerate() {
            let start = Instant::now();
            pause(agent, &thread).await?;
            times[index].push(start.elapsed());
            let start = Instant::now();
            assert!(matches!(agent.resume(&thread, [Decision::Approve]).await?, Progress::Done(_)));
            times[2 + index].push(start.elapsed());
            checkpointer.forget(&thread).await?;
        }
    }
    let medians = times.map(|mut taken| {
        format!("{:.3} ms", taken.select_nth_unstable(ROUNDS / 2).1.as_secs_f64() * 1000.0)
    });
    println!("| {name} | {} |", medians.join(" | "));
    Ok(())
}

fn main() -> Result<()> {
    println!(
        "| checkpointer | pause, 10 pending | pause, 10,000 | resume, 10 pending | resume, 10,000 |\n|---|--:|--:|--:|--:|"
    );
    let folder = tempfile::tempdir()?;
    let in_folder = |name| Checkpointer::in_folder(folder.path().join(name));
    leashfs::block_on(compare(
        "in memory",
        [Checkpointer::in_memory(), Checkpointer::in_memory()],
    ))?;
    leashfs::block_on(compare("in a folder", [in_folder("few")?, in_folder("many")?]))
}
