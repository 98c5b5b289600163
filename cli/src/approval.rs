//! Running tool calls that may pause, and answering them.

use leashfs::{
    Config, Error, ErrorKind, Result, VPath,
    tools::{Agent, Answer, Checkpoint, Progress, Status as Stored, ToolCall},
};
use serde_json::json;

use crate::{
    Status,
    arguments::Arguments,
    console::{Audience, Console},
    prompt::{self, Keyboard},
};

const DEFAULT_THREAD: &str = "default";
/// People get whole listings. This only keeps a file of one endless line out of memory.
const BUDGET_FOR_PEOPLE: usize = 256 << 20;

pub async fn call(
    config: &Config,
    arguments: &Arguments,
    call: ToolCall,
    audience: Audience,
    console: &mut Console,
) -> Result<Status> {
    let mut agent = config.agent(arguments.agent.as_deref())?;
    if agent.can_pause() {
        agent = agent.checkpointer(config.checkpointer()?);
    }
    // A person who names no thread reads and writes as with any other command.
    if (audience == Audience::Model || arguments.thread.is_some())
        && let Ok(checkpointer) = config.checkpointer()
    {
        agent = agent.remember_reads_in(&checkpointer);
    }
    if audience == Audience::Person {
        agent = agent.budget(BUDGET_FOR_PEOPLE);
    }
    let (agent, thread) =
        (agent.build()?.with_call(leashfs::Call::new().last()), thread(arguments));
    if call.name == "move" {
        // It would take the only copy of the files with it.
        ensure_lasting(config, &agent.paths(&call), "nothing was moved")?;
    }
    let progress = agent.run(thread, [call]).await?;
    see_through(config, &agent, thread, progress, audience, console).await
}

/// With no answer, asks at the terminal.
pub async fn resume(
    config: &Config,
    arguments: &Arguments,
    answer: Option<Answer>,
    console: &mut Console,
) -> Result<Status> {
    let (checkpointer, thread) = (config.checkpointer()?, thread(arguments));
    let stored = checkpointer.get(thread).await?;
    // The rules of the agent that paused must judge the call.
    let name =
        arguments.agent.as_deref().or(stored.as_ref().and_then(|stored| stored.plan.agent()));
    let agent =
        config.agent(name)?.remember_reads_in(&checkpointer).checkpointer(checkpointer).build()?;
    let progress = match (answer, stored) {
        (None, Some(Checkpoint { status: Stored::Pending, plan, .. })) => Progress::Paused(plan),
        (answer, _) => carry_out(config, &agent, thread, answer.unwrap_or([].into())).await?,
    };
    see_through(config, &agent, thread, progress, Audience::Model, console).await
}

pub async fn pending(
    config: &Config,
    arguments: &Arguments,
    console: &mut Console,
) -> Result<Status> {
    let checkpointer = config.checkpointer()?;
    let mut all = match &arguments.thread {
        Some(thread) => {
            let stored = checkpointer.get(thread).await?;
            Vec::from_iter(stored.filter(|it| it.status != Stored::Finished).map(Ok))
        }
        None => checkpointer.pending().await?,
    };
    if let Some(agent) = arguments.agent.as_deref() {
        all.retain(|stored| stored.as_ref().ok().is_none_or(|it| it.plan.agent() == Some(agent)));
    }
    let described = Vec::from_iter(all.iter().map(describe));
    console.drawing(&described, |in_colour| prompt::draw_all(&all, in_colour));
    Ok(if all.iter().all(Result::is_ok) { Status::Done } else { Status::Failed })
}

fn describe(stored: &Result<Checkpoint>) -> serde_json::Value {
    let Checkpoint { plan, thread, status, since } = match stored {
        Ok(checkpoint) => checkpoint,
        Err(error) => return json!({"status": "unreadable", "message": error.to_string()}),
    };
    let mut json =
        json!({"thread": thread, "agent": plan.agent(), "status": status, "since": since});
    match status {
        Stored::Pending => extend(&mut json, json!(plan.interrupt())),
        _ => json["outcomes"] = json!(plan.outcomes().collect::<Vec<_>>()),
    }
    json
}

pub async fn forget(
    config: &Config,
    arguments: &Arguments,
    console: &mut Console,
) -> Result<Status> {
    let thread = thread(arguments);
    config.checkpointer()?.forget(thread).await?;
    Ok(console.report(&json!({"thread": thread}), &format!("Forgot the thread `{thread}`.")))
}

/// Asks for as long as the batch pauses and a person at the terminal answers.
async fn see_through(
    config: &Config,
    agent: &Agent,
    thread: &str,
    mut progress: Progress,
    audience: Audience,
    console: &mut Console,
) -> Result<Status> {
    let mut keyboard = None;
    loop {
        let interrupt = match &progress {
            Progress::Paused(plan) => plan.interrupt(),
            Progress::Done(results) => return Ok(console.results(results, audience)),
        };
        if keyboard.is_none() && console.can_ask() {
            keyboard = Keyboard::open();
        }
        let Some(answer) =
            keyboard.as_mut().map(|keyboard| keyboard.ask(&interrupt)).transpose()?.flatten()
        else {
            let mut json = json!({"thread": thread, "status": Stored::Pending});
            extend(&mut json, json!(interrupt));
            return Ok(console.paused(&json, &interrupt, thread));
        };
        match carry_out(config, agent, thread, answer).await {
            // An answer that can't be carried out: the same question stands.
            Err(error)
                if error.kind() == ErrorKind::InvalidArgument
                    && agent.pending(thread).await?.as_ref() == Some(&interrupt) =>
            {
                console.error(&error);
            }
            resumed => progress = resumed?,
        }
    }
}

async fn carry_out(
    config: &Config,
    agent: &Agent,
    thread: &str,
    answer: Answer,
) -> Result<Progress> {
    let standing =
        "the request is still pending: approve it in the program that made it, or reject it";
    ensure_lasting(config, &agent.would_change(thread, &answer).await?, standing)?;
    agent.resume(thread, answer).await
}

/// This command's `state` mounts start empty, and end with it.
fn ensure_lasting(config: &Config, changed: &[VPath], standing: &str) -> Result<()> {
    for path in changed {
        if let Some(mount) = config.state_mount_at(path) {
            let reason = format!(
                "{mount} is kept in `state`, which lives in the memory of one process, so a change \
                 that is made from the command line would be lost; {standing}"
            );
            return Err(Error::new(ErrorKind::InvalidArgument, reason));
        }
    }
    Ok(())
}

fn thread(arguments: &Arguments) -> &str {
    arguments.thread.as_deref().unwrap_or(DEFAULT_THREAD)
}

pub fn extend(object: &mut serde_json::Value, more: serde_json::Value) {
    if let (Some(object), serde_json::Value::Object(more)) = (object.as_object_mut(), more) {
        object.extend(more);
    }
}
