//! What the examples that pause in one process and resume in another share.

use std::path::Path;

use leashfs::{
    Error, ErrorKind, Result,
    tools::{Agent, Decision, Progress},
};

const THREAD: &str = "example";

pub fn main(
    agent: fn(&Path) -> Result<Agent>,
    work: impl AsyncFn(&Agent, &str) -> Result<Progress>,
) -> Result<()> {
    let mut arguments = std::env::args_os().skip(1);
    let folder = arguments
        .next()
        .ok_or_else(|| Error::new(ErrorKind::InvalidArgument, "give a folder to work in"))?;
    let agent = agent(folder.as_ref())?;
    show(&match arguments.next() {
        Some(word) if word == "approve" => leashfs::block_on(approve(&agent))?,
        _ => leashfs::block_on(work(&agent, THREAD))?,
    });
    Ok(())
}

pub async fn approve(agent: &Agent) -> Result<Progress> {
    let requests =
        agent.pending(THREAD).await?.map_or(0, |interrupt| interrupt.action_requests.len());
    agent.resume(THREAD, vec![Decision::Approve; requests]).await
}

pub fn show(progress: &Progress) {
    match progress {
        Progress::Done(results) => {
            results.iter().for_each(|result| println!("{}: {}", result.name, result.content))
        }
        Progress::Paused(plan) => {
            for request in plan.interrupt().action_requests {
                println!("{}\n{}", request.description, request.preview.unwrap_or_default());
            }
        }
    }
}

/// Runs the calling test again in a child process, which pauses and is then killed.
#[cfg(test)]
pub fn pause_in_a_killed_process(
    agent: fn(&Path) -> Result<Agent>,
    work: impl AsyncFn(&Agent, &str) -> Result<Progress>,
) -> tempfile::TempDir {
    use std::os::unix::process::ExitStatusExt;

    use rustix::process::{Signal, getpid, kill_process};

    if let Some(folder) = std::env::var_os("PAUSE_IN") {
        let progress = leashfs::block_on(work(&agent(folder.as_ref()).unwrap(), THREAD)).unwrap();
        assert!(matches!(progress, Progress::Paused(_)));
        kill_process(getpid(), Signal::KILL).unwrap();
    }
    let folder = tempfile::tempdir().unwrap();
    let child = std::process::Command::new(std::env::current_exe().unwrap())
        .env("PAUSE_IN", folder.path())
        .output()
        .unwrap();
    assert_eq!(child.status.signal(), Some(Signal::KILL.as_raw()), "{child:?}");
    folder
}
