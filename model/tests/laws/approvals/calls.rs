//! Operations as tool calls, and their outcomes as the model's replies.

use leashfs::{
    strategies::Action,
    tools::{Outcome, ToolCall},
};
use leashfs_model::Reply;
use serde_json::json;

pub const TOOLS: &[&str] =
    &["ls", "read_file", "glob", "grep", "write_file", "edit_file", "delete"];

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
        Action::Ls(_) => ("ls", json!({"path": path})),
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
    };
    ToolCall::new(tool, arguments)
}

pub fn reply(outcome: Outcome) -> Reply {
    match outcome {
        Outcome::Listed(mut listed) => {
            listed.items.iter_mut().for_each(|entry| entry.metadata.modified = None);
            Reply::Ls(listed)
        }
        Outcome::Read(content) => Reply::Read(content),
        Outcome::Found(found) => Reply::Glob(found),
        Outcome::Matched(matched) => Reply::Grep(matched),
        Outcome::Written(written) => Reply::Write(written),
        Outcome::Edited(edited) => Reply::Edit(edited),
        Outcome::Deleted(deleted) => Reply::Delete(deleted),
        other => panic!("no file tool gives {other:?}"),
    }
}
