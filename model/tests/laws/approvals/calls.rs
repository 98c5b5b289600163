//! Operations as tool calls, and their outcomes as the model's replies.

use leashfs::{
    strategies::Action,
    tools::{Outcome, ToolCall},
};
use leashfs_model::Reply;
use serde_json::json;

pub const TOOLS: &[&str] = &[
    "ls",
    "read_file",
    "glob",
    "grep",
    "write_file",
    "edit_file",
    "delete",
    "multi_edit",
    "mkdir",
    "copy",
    "move",
];

/// The tools `ls` and `glob` take no cap.
pub fn uncapped(mut action: Action) -> Action {
    match &mut action {
        Action::Ls(ls) => ls.max_count = usize::MAX,
        Action::Glob(glob) => glob.max_count = usize::MAX,
        _ => {}
    }
    action
}

pub fn tool(action: &Action) -> &'static str {
    let name = tool_call(action).name;
    TOOLS.iter().find(|tool| **tool == name).unwrap()
}

pub fn tool_call(action: &Action) -> ToolCall {
    let path = action.path();
    let (tool, arguments) = match action {
        Action::Ls(it) => ("ls", json!({"path": path, "depth": it.depth})),
        Action::Read(_) => ("read_file", json!({"file_path": path})),
        Action::Glob(it) => (
            "glob",
            json!({"path": path, "pattern": it.pattern, "include_ignored": it.include_ignored}),
        ),
        Action::Grep(it) => (
            "grep",
            json!({
                "path": path, "pattern": it.pattern, "glob": it.glob, "output_mode": it.mode,
                "max_count": it.max_count, "ignore_case": it.ignore_case,
                "include_ignored": it.include_ignored,
            }),
        ),
        Action::Write(it) => {
            ("write_file", json!({"file_path": path, "content": str::from_utf8(&it.content).ok()}))
        }
        Action::Edit(it) => (
            "edit_file",
            json!({
                "file_path": path, "old_string": it.old, "new_string": it.new,
                "replace_all": it.replace_all,
            }),
        ),
        Action::Delete(_) => ("delete", json!({"file_path": path})),
        Action::MultiEdit(it) => {
            let edits = it.edits.iter().map(|it| json!({"old_string": it.old, "new_string": it.new, "replace_all": it.replace_all}));
            (
                "multi_edit",
                json!({"file_path": path, "edits": Vec::from_iter(edits), "dry_run": it.dry_run}),
            )
        }
        Action::Mkdir(_) => ("mkdir", json!({"path": path})),
        Action::Copy(it) => (
            "copy",
            json!({"source": path, "destination": it.destination, "overwrite": it.overwrite}),
        ),
        Action::Move(it) => (
            "move",
            json!({"source": path, "destination": it.destination, "overwrite": it.overwrite}),
        ),
    };
    ToolCall::new(tool, arguments)
}

pub fn reply(outcome: Outcome) -> Reply {
    let reply = match outcome {
        Outcome::Listed(listed) => Reply::Ls(listed),
        Outcome::Read(content) => Reply::Read(content),
        Outcome::Found(found) => Reply::Glob(found),
        Outcome::Matched(matched) => Reply::Grep(matched),
        Outcome::Written(written) => Reply::Write(written),
        Outcome::Edited(edited) => Reply::Edit(edited),
        Outcome::Deleted(deleted) => Reply::Delete(deleted),
        Outcome::Made(made) => Reply::Mkdir(made),
        Outcome::Copied(copied) => Reply::Copy(copied),
        Outcome::Moved(moved) => Reply::Move(moved),
        other => panic!("no file tool gives {other:?}"),
    };
    reply.comparable()
}
