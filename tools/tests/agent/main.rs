//! Pausing and resuming, through the library.
#![allow(clippy::unwrap_used, clippy::panic, reason = "a test fails by panicking")]

mod arrivals;
mod batches;
mod checkpoints;
mod conversation;
mod coverage;
mod decisions;
mod hooks;
mod offers;
mod stale;
mod stepwise;
mod subagents;

use std::sync::Arc;

use futures_lite::future::block_on;
use leashfs_backends::{ErrorKind, Operations, Result, State};
use leashfs_permissions::{Guard, Operation::*, Policy, Rule};
use leashfs_tools::{
    Agent, AgentBuilder, Checkpointer, Decision, Interrupt, Progress, ToolCall, ToolResult,
};
use serde_json::json;

const THREAD: &str = "thread/1";

/// Files that a test can reach behind the agent's back.
struct World {
    files: Arc<State>,
    checkpointer: Checkpointer,
}

impl World {
    fn with(files: &[(&str, &str)]) -> Self {
        let world = Self { files: Arc::default(), checkpointer: Checkpointer::in_memory() };
        files.iter().for_each(|(path, content)| world.put(path, content));
        world
    }

    fn put(&self, path: &str, content: &str) {
        block_on(self.files.write(path, content)).unwrap();
    }

    fn get(&self, path: &str) -> Option<String> {
        block_on(self.files.read_bytes(path)).ok().map(|bytes| String::from_utf8(bytes).unwrap())
    }

    fn under(&self, rules: impl IntoIterator<Item = Result<Rule>>) -> AgentBuilder {
        let policy = Policy::new(rules.into_iter().map(Result::unwrap));
        Agent::builder(Guard::new(self.files.clone(), policy).unwrap())
            .checkpointer(self.checkpointer.clone())
    }

    /// `/no` is denied, and `/ask` needs a person.
    fn builder(&self) -> AgentBuilder {
        self.under([Rule::deny([Read, Write], ["/no"]), Rule::interrupt([Write], ["/ask"])])
    }

    fn agent(&self) -> Agent {
        self.builder().build().unwrap()
    }
}

fn write(path: &str, content: &str) -> ToolCall {
    ToolCall::new("write_file", json!({"file_path": path, "content": content}))
}

fn edit(path: &str, old: &str, new: &str) -> ToolCall {
    ToolCall::new("edit_file", json!({"file_path": path, "old_string": old, "new_string": new}))
}

fn delete(path: &str) -> ToolCall {
    ToolCall::new("delete", json!({"file_path": path}))
}

fn read(path: &str) -> ToolCall {
    ToolCall::new("read_file", json!({"file_path": path}))
}

fn run(agent: &Agent, calls: impl IntoIterator<Item = ToolCall>) -> Result<Progress> {
    block_on(agent.run(THREAD, calls))
}

fn resume(agent: &Agent, decisions: impl IntoIterator<Item = Decision>) -> Result<Progress> {
    block_on(agent.resume(THREAD, decisions))
}

#[track_caller]
fn paused(progress: Result<Progress>) -> Interrupt {
    match progress {
        Ok(Progress::Paused(plan)) => plan.interrupt(),
        other => panic!("did not pause: {other:#?}"),
    }
}

#[track_caller]
fn done(progress: Result<Progress>) -> Vec<ToolResult> {
    match progress {
        Ok(Progress::Done(results)) => results,
        other => panic!("did not finish: {other:#?}"),
    }
}

#[track_caller]
fn errors(progress: Result<Progress>) -> Vec<Option<ErrorKind>> {
    done(progress).iter().map(|result| result.error.as_ref().map(|error| error.kind())).collect()
}

fn preview(interrupt: &Interrupt, request: usize) -> &str {
    interrupt.action_requests[request].preview.as_deref().unwrap()
}
