//! A Rig agent with read-only memories, whose writes to `/secrets` wait for a person.
//! The model is scripted, so it needs no key; any of Rig's models can take its place.
//!
//! `cargo run --manifest-path examples/rig/Cargo.toml`

use std::{error::Error, sync::Arc};

use leashfs::{
    Guard,
    Operation::*,
    Operations, Policy, Rule, State,
    tools::{Agent, Checkpointer, Conversation, Decision, Definition, Interrupt, ToolCall, Turn},
};
use rig_agent::AgentBuilder;
use rig_core::{
    completion::message::{Message, ToolName, UserContent},
    test_utils::{MockCompletionModel, MockTurn},
    tool::{DynamicTool, ToolErrorKind, ToolExecutionError, ToolOutput},
};
use serde_json::json;

/// One of leashfs's tools as one of Rig's.
fn tool(definition: Definition, talk: Conversation) -> Result<DynamicTool, Box<dyn Error>> {
    let Definition { name, description, parameters } = definition;
    Ok(DynamicTool::new(ToolName::new(&name)?, description, parameters.into(), move |arguments| {
        let (talk, call) = (talk.clone(), ToolCall::new(&name, arguments));
        Box::pin(async move {
            // `?` or `from_error` would hide the text, which tells the model what to do next.
            let shown = |error| ToolExecutionError::new(ToolErrorKind::Other, format!("{error}"));
            run(&talk, call).await.map(ToolOutput::text).map_err(shown)
        })
    }))
}

async fn run(talk: &Conversation, call: ToolCall) -> leashfs::Result<String> {
    let mut turn = talk.call(call).await?;
    loop {
        turn = match turn {
            Turn::Done(result) => return result.error.map_or(Ok(result.content), Err),
            Turn::Waits(question) => talk.answer(&question, [review(&question.interrupt)]).await?,
        };
    }
}

/// Stands in for the person.
fn review(interrupt: &Interrupt) -> Decision {
    match &interrupt.action_requests[0].guarded[..] {
        [path] if path.as_str() == "/secrets/review.txt" => Decision::Approve,
        _ => Decision::Reject { message: Some("leave the keys alone".into()) },
    }
}

async fn demonstrate() -> Result<(), Box<dyn Error>> {
    let files = Arc::new(State::new());
    files.write("/memories/style.md", "Be brief.\n").await?;
    let policy = Policy::new([
        Rule::deny([Write], ["/memories/**", "/policies/**"])?,
        Rule::allow([Read], ["/memories/**", "/policies/**"])?,
        Rule::interrupt([Write], ["/secrets/**"])?,
        Rule::allow([Read, Write], ["/workspace/**"])?,
        Rule::deny([Read, Write], ["/**"])?,
    ]);
    let guard = Guard::new(files.clone(), policy)?;
    let leashed = Agent::builder(guard).checkpointer(Checkpointer::in_memory()).build()?;
    let talk = Conversation::new(leashed.clone(), "example");
    let tools = leashed.offers().into_iter().map(|offer| tool(offer.definition, talk.clone()));

    let write = |path: &str| json!({"file_path": path, "content": "Done.\n"});
    let script = [
        ("read_file", json!({"file_path": "/memories/style.md"}), "Be brief."),
        ("write_file", write("/memories/style.md"), "denied by rule 1"),
        ("write_file", write("/workspace/notes.md"), "Wrote 6 bytes"),
        ("write_file", write("/secrets/review.txt"), "Wrote 6 bytes"),
        ("write_file", write("/secrets/key"), "leave the keys alone"),
    ];
    let calls = script.iter().enumerate().map(|(number, (tool, arguments, _))| {
        MockTurn::tool_call(format!("call-{number}"), *tool, arguments.clone())
    });
    let model = MockCompletionModel::from_turns(calls.chain([MockTurn::text("Finished.")]));

    let agent = AgentBuilder::new(model.clone())
        .preamble(leashed.instructions().await)
        .default_max_turns(10)
        .dynamic_tools(tools.collect::<Result<_, _>>()?)
        .build();
    agent.prompt("Write up the review.").run().await?;

    let history = model.requests().pop().ok_or("the model was never asked")?.chat_history;
    let seen: Vec<_> = history.iter().filter_map(tool_result).collect();
    assert_eq!(seen.len(), script.len());
    for ((tool, arguments, expected), seen) in script.iter().zip(seen) {
        println!("> {tool} {arguments}\n{seen}\n");
        assert!(seen.contains(expected));
    }
    let written = files.grep("Done.", "/").await?.items;
    let written: Vec<_> = written.iter().map(|file| file.path.as_str()).collect();
    assert_eq!(written, ["/secrets/review.txt", "/workspace/notes.md"]);
    Ok(())
}

fn tool_result(message: &Message) -> Option<&str> {
    let Message::User { content } = message else { return None };
    let UserContent::ToolResult(result) = content.first()? else { return None };
    result.content.first()?.as_text()
}

fn main() -> Result<(), Box<dyn Error>> {
    leashfs::block_on(demonstrate())
}
