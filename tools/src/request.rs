//! From a tool's name and JSON to the operation that it stands for.

use std::time::Duration;

use leashfs_backends::{
    Call, Error, ErrorKind, Event, Filesystem, Result, VPath, ops, with_nearest_word,
};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{Definition, Outcome, arguments, reply::NOTICE_BYTES};

/// No row of a reply is much shorter, so a search need not gather more rows than would fit.
const ROW_BYTES: usize = 8;

#[derive(Debug, Clone)]
pub(crate) enum Request {
    Ls(ops::Ls),
    Read(ops::ReadFile),
    Write(ops::WriteFile),
    Edit(ops::EditFile),
    Delete(ops::Delete),
    Glob(ops::Glob),
    Grep(ops::Grep),
    MultiEdit(ops::MultiEdit),
    Mkdir(ops::MakeDirectory),
    Copy(ops::Copy),
    Move(ops::Move),
    Execute(ops::Execute),
}

pub(crate) struct FileTool {
    pub name: &'static str,
    pub define: fn(&str) -> Definition,
    /// Asks for no more than a reply of that many bytes can show.
    pub parse: fn(&Value, usize) -> Result<Request>,
}

pub(crate) const FILE_TOOLS: &[FileTool] = &[
    FileTool { name: "ls", define: Definition::of::<arguments::Ls>, parse: ls },
    FileTool { name: "read_file", define: Definition::of::<arguments::ReadFile>, parse: read_file },
    FileTool {
        name: "write_file",
        define: Definition::of::<arguments::WriteFile>,
        parse: write_file,
    },
    FileTool { name: "edit_file", define: Definition::of::<arguments::EditFile>, parse: edit_file },
    FileTool { name: "delete", define: Definition::of::<arguments::Delete>, parse: delete },
    FileTool { name: "glob", define: Definition::of::<arguments::Glob>, parse: glob },
    FileTool { name: "grep", define: Definition::of::<arguments::Grep>, parse: grep },
    FileTool {
        name: "multi_edit",
        define: Definition::of::<arguments::MultiEdit>,
        parse: multi_edit,
    },
    FileTool { name: "mkdir", define: Definition::of::<arguments::Mkdir>, parse: mkdir },
    FileTool { name: "copy", define: Definition::of::<arguments::Copy>, parse: copy },
    FileTool { name: "move", define: Definition::of::<arguments::Move>, parse: move_entry },
    FileTool { name: "execute", define: Definition::of::<arguments::Execute>, parse: execute },
];

impl Request {
    pub fn event(&self) -> Event {
        match self {
            Self::Ls(ls) => ls.event(),
            Self::Read(read) => read.event(),
            Self::Write(write) => write.event(),
            Self::Edit(edit) => edit.event(),
            Self::Delete(delete) => delete.event(),
            Self::Glob(glob) => glob.event(),
            Self::Grep(grep) => grep.event(),
            Self::MultiEdit(edits) => edits.event(),
            Self::Mkdir(mkdir) => mkdir.event(),
            Self::Copy(copy) => copy.event(),
            Self::Move(rename) => rename.event(),
            Self::Execute(execute) => execute.event(),
        }
    }

    pub fn is_a_change(&self) -> bool {
        !matches!(self, Self::Ls(_) | Self::Read(_) | Self::Glob(_) | Self::Grep(_))
    }

    /// Touches what [`run`](Self::run) would. A search does so with no results and no file read.
    pub async fn rehearse(&self, fs: &dyn Filesystem, call: &Call) -> Result<()> {
        let (pattern, path, include_ignored) = match self {
            Self::Glob(glob) => (glob.pattern.as_str(), &glob.path, glob.include_ignored),
            Self::Grep(grep) => {
                (grep.glob.as_deref().unwrap_or("**"), &grep.path, grep.include_ignored)
            }
            _ => return self.run(fs, call).await.map(drop),
        };
        let selection =
            ops::Glob { include_ignored, max_count: 0, ..ops::Glob::new(pattern, path.clone()) };
        match selection.run(fs, call).await {
            Err(error)
                if error.kind() == ErrorKind::NotADirectory && matches!(self, Self::Grep(_)) =>
            {
                ops::ReadBytes { length: 0, ..ops::ReadBytes::new(path.clone()) }
                    .run(fs, call)
                    .await
                    .map(drop)
            }
            selected => selected.map(drop),
        }
    }

    pub async fn run(&self, fs: &dyn Filesystem, call: &Call) -> Result<Outcome> {
        match self {
            Self::Ls(ls) => ls.run(fs, call).await.map(Outcome::Listed),
            Self::Read(read) => read.run(fs, call).await.map(Outcome::Read),
            Self::Write(write) => write.run(fs, call).await.map(Outcome::Written),
            Self::Edit(edit) => edit.run(fs, call).await.map(Outcome::Edited),
            Self::Delete(delete) => delete.run(fs, call).await.map(Outcome::Deleted),
            Self::Glob(glob) => glob.run(fs, call).await.map(Outcome::Found),
            Self::Grep(grep) => grep.run(fs, call).await.map(Outcome::Matched),
            Self::MultiEdit(edits) => edits.run(fs, call).await.map(Outcome::Edited),
            Self::Mkdir(mkdir) => mkdir.run(fs, call).await.map(Outcome::Made),
            Self::Copy(copy) => copy.run(fs, call).await.map(Outcome::Copied),
            Self::Move(rename) => rename.run(fs, call).await.map(Outcome::Moved),
            Self::Execute(execute) => execute.run(fs, call).await.map(Outcome::Executed),
        }
    }
}

fn ls(json: &Value, budget: usize) -> Result<Request> {
    let arguments::Ls { path, depth } = parse(json)?;
    let (path, depth) = (path_or_root(path)?, depth.unwrap_or(1));
    Ok(Request::Ls(ops::Ls { path, depth, max_count: budget / ROW_BYTES }))
}

fn read_file(json: &Value, budget: usize) -> Result<Request> {
    let arguments::ReadFile { file_path, offset, limit, column, encoding } = parse(json)?;
    Ok(Request::Read(ops::ReadFile {
        path: file_path.parse()?,
        start: ops::Position { offset: offset.unwrap_or(0), column: column.unwrap_or(0) },
        limit: limit.unwrap_or(ops::ReadFile::DEFAULT_LIMIT),
        max_bytes: budget - NOTICE_BYTES,
        encoding: given(encoding).map(|label| label.parse()).transpose()?,
    }))
}

fn write_file(json: &Value, _: usize) -> Result<Request> {
    let arguments::WriteFile { file_path, content } = parse(json)?;
    let content =
        content.into_bytes().map_err(|error| invalid(format!("content: not Base64: {error}")))?;
    Ok(Request::Write(ops::WriteFile::new(file_path.parse()?, content)))
}

fn edit_file(json: &Value, _: usize) -> Result<Request> {
    let arguments::EditFile { file_path, old_string, new_string, replace_all, encoding } =
        parse(json)?;
    Ok(Request::Edit(ops::EditFile {
        replace_all: replace_all.unwrap_or_default(),
        encoding: given(encoding).map(|label| label.parse()).transpose()?,
        ..ops::EditFile::new(file_path.parse()?, old_string, new_string)
    }))
}

fn multi_edit(json: &Value, _: usize) -> Result<Request> {
    let arguments::MultiEdit { file_path, edits, dry_run, encoding } = parse(json)?;
    let edits = edits.into_iter().map(|edit| ops::Replacement {
        replace_all: edit.replace_all.unwrap_or_default(),
        ..ops::Replacement::new(edit.old_string, edit.new_string)
    });
    Ok(Request::MultiEdit(ops::MultiEdit {
        dry_run: dry_run.unwrap_or_default(),
        encoding: given(encoding).map(|label| label.parse()).transpose()?,
        ..ops::MultiEdit::new(file_path.parse()?, edits)
    }))
}

fn mkdir(json: &Value, _: usize) -> Result<Request> {
    let arguments::Mkdir { path } = parse(json)?;
    Ok(Request::Mkdir(ops::MakeDirectory::new(path.parse()?)))
}

fn copy(json: &Value, _: usize) -> Result<Request> {
    let arguments::Copy { source, destination, overwrite } = parse(json)?;
    let copy = ops::Copy::new(source.parse()?, destination.parse()?);
    Ok(Request::Copy(ops::Copy { overwrite: overwrite.unwrap_or_default(), ..copy }))
}

fn move_entry(json: &Value, _: usize) -> Result<Request> {
    let arguments::Move { source, destination, overwrite } = parse(json)?;
    let rename = ops::Move::new(source.parse()?, destination.parse()?);
    Ok(Request::Move(ops::Move { overwrite: overwrite.unwrap_or_default(), ..rename }))
}

fn execute(json: &Value, budget: usize) -> Result<Request> {
    let arguments::Execute { command, timeout, side_effects } = parse(json)?;
    Ok(Request::Execute(ops::Execute {
        command,
        timeout: timeout.map_or(ops::Execute::DEFAULT_TIMEOUT, Duration::from_secs),
        side_effects: side_effects.unwrap_or_default(),
        max_bytes: budget / 2,
    }))
}

fn delete(json: &Value, _: usize) -> Result<Request> {
    let arguments::Delete { file_path } = parse(json)?;
    Ok(Request::Delete(ops::Delete::new(file_path.parse()?)))
}

fn glob(json: &Value, budget: usize) -> Result<Request> {
    let arguments::Glob { pattern, path, include_ignored } = parse(json)?;
    let include_ignored = include_ignored.unwrap_or_default();
    Ok(Request::Glob(ops::Glob {
        pattern,
        path: path_or_root(path)?,
        include_ignored,
        max_count: budget / ROW_BYTES,
    }))
}

fn grep(json: &Value, budget: usize) -> Result<Request> {
    let grep: arguments::Grep = parse(json)?;
    Ok(Request::Grep(ops::Grep {
        pattern: grep.pattern,
        path: path_or_root(grep.path)?,
        glob: given(grep.glob),
        mode: grep
            .output_mode
            .or((grep.context > Some(0)).then_some(ops::GrepMode::Content))
            .unwrap_or_default(),
        max_count: grep.max_count.unwrap_or(ops::Grep::DEFAULT_MAX_COUNT).min(budget / ROW_BYTES),
        regex: grep.regex.unwrap_or_default(),
        ignore_case: grep.ignore_case.unwrap_or_default(),
        context: grep.context.unwrap_or_default(),
        include_ignored: grep.include_ignored.unwrap_or_default(),
    }))
}

fn parse<T: DeserializeOwned>(json: &Value) -> Result<T> {
    if !json.is_object() {
        return Err(invalid(
            "the arguments must be a JSON object, such as {\"path\": \"/\"}".into(),
        ));
    }
    serde_path_to_error::deserialize(json).map_err(|error| {
        let (argument, cause) =
            (error.path().to_string(), with_nearest_word(&error.inner().to_string()));
        let cause = cause
            .replace("expected usize", "expected a whole number from 0")
            .replace("expected u64", "expected a whole number from 0");
        invalid(if argument == "." || cause.starts_with("unknown field") {
            cause
        } else {
            format!("{argument}: {cause}")
        })
    })
}

/// Models fill the options that they don't need with an empty string.
fn given(option: Option<String>) -> Option<String> {
    option.filter(|text| !text.is_empty())
}

fn path_or_root(path: Option<String>) -> Result<VPath> {
    path.unwrap_or_default().parse()
}

fn invalid(reason: String) -> Error {
    Error::new(ErrorKind::InvalidArgument, reason)
}
