//! What each command does.

use std::{
    fs,
    io::{self, Read, Write},
    path::Path,
};

use leashfs::{
    Config, Error, ErrorKind, Result, limits,
    tools::{Payload, ToolCall},
    with_nearest_word,
};
use serde::de::DeserializeOwned;
use serde_json::json;

use crate::{
    Status, approval,
    arguments::{Arguments, Command},
    check,
    console::{Audience, Console},
    explain, mcp, overlay,
};

pub async fn run(arguments: Arguments, console: &mut Console) -> Result<Status> {
    let config = || {
        let config = load(&arguments)?;
        config.ensure_gates_fit_the_file_tools()?;
        arguments.branch.iter().try_fold(config, |config, branch| config.on_branch(branch))
    };
    let agent = arguments.agent.as_deref();
    let (tool, json) = match &arguments.command {
        Command::Ls(ls) => ("ls", json!(ls)),
        Command::Read(read) => ("read_file", json!(read)),
        Command::Glob(glob) => ("glob", json!(glob)),
        Command::Grep(grep) => ("grep", json!(grep)),
        Command::Edit(edit) => ("edit_file", json!(edit)),
        Command::Delete(delete) => ("delete", json!(delete)),
        Command::Execute(execute) => ("execute", json!(execute)),
        Command::Mkdir { path } => ("mkdir", json!({"path": path})),
        Command::Copy(transfer) => ("copy", json!(transfer)),
        Command::Move(transfer) => ("move", json!(transfer)),
        Command::Write { file_path, content } => (
            "write_file",
            json!({"file_path": file_path, "content": Payload::from(text_or_input(content.as_deref().unwrap_or("-"))?)}),
        ),
        Command::Call { tool, arguments: json } => {
            let Some(json) = parse_json(json, console)? else { return Ok(Status::BadUsage) };
            return approval::call(
                &config()?,
                &arguments,
                ToolCall::new(tool, json),
                Audience::Model,
                console,
            )
            .await;
        }
        Command::Resume { answer: None } => {
            return approval::resume(&config()?, &arguments, None, console).await;
        }
        Command::Resume { answer: Some(json) } => {
            let Some(answer) = parse_json(json, console)? else { return Ok(Status::BadUsage) };
            return approval::resume(&config()?, &arguments, Some(answer), console).await;
        }
        Command::Pending => return approval::pending(&config()?, &arguments, console).await,
        Command::Forget => return approval::forget(&config()?, &arguments, console).await,
        Command::Overlay(command) => return overlay::run(&config()?, command, console).await,
        Command::Tools => {
            return Ok(
                console.json(&config()?.agent(agent)?.caller_holds_plans().build()?.definitions())
            );
        }
        Command::Mcp { approval_timeout } => {
            return mcp::serve(&config()?, &arguments, *approval_timeout);
        }
        Command::Init => return init(&arguments, console),
        Command::Check { against, strict } => {
            return check::run(&config()?, against.as_deref(), *strict, console).await;
        }
        Command::Explain { operation, path } => {
            return explain::run(&config()?, agent, *operation, &path.parse()?, console).await;
        }
    };
    approval::call(&config()?, &arguments, ToolCall::new(tool, json), Audience::Person, console)
        .await
}

fn load(arguments: &Arguments) -> Result<Config> {
    if let Some(file) = &arguments.config {
        return Config::load(file);
    }
    match (Config::discover("")?, &arguments.root) {
        (Some(_), Some(_)) => Err(bad_usage(
            "there is a leashfs.toml here, so --root would be ignored; set `root` in that file"
                .into(),
        )),
        (Some(config), None) => Ok(config),
        (None, None) => Config::starter("."),
        (None, Some(root)) => {
            let file = root.join(Config::FILE_NAME);
            if file.symlink_metadata().is_ok_and(|found| !found.is_dir()) {
                return Err(bad_usage(format!(
                    "--root would ignore the rules in {}; name that file with --config",
                    file.display()
                )));
            }
            Config::starter(root)
        }
    }
}

fn init(arguments: &Arguments, console: &mut Console) -> Result<Status> {
    let in_root = arguments.root.as_deref().unwrap_or(Path::new("")).join(Config::FILE_NAME);
    let file = arguments.config.as_ref().unwrap_or(&in_root);
    fs::File::create_new(file)
        .and_then(|mut new| new.write_all(Config::STARTER.as_bytes()))
        .map_err(|error| {
            let kind = if error.kind() == io::ErrorKind::AlreadyExists {
                ErrorKind::AlreadyExists
            } else {
                ErrorKind::Io
            };
            Error::new(kind, format!("can't create {}: {error}", file.display()))
        })?;
    Ok(console
        .report(&json!({"path": file.to_string_lossy()}), &format!("Wrote {}.", file.display())))
}

/// `None` once it has said what is wrong with the JSON.
fn parse_json<T: DeserializeOwned>(argument: &str, console: &mut Console) -> Result<Option<T>> {
    let bytes = text_or_input(argument)?;
    let cause = match encoding_rs::UTF_8.decode(&bytes) {
        (_, _, true) => "that JSON is not UTF-8".into(),
        (text, ..) => match serde_json::from_str(&text) {
            Ok(value) => return Ok(Some(value)),
            Err(error) if error.is_data() => with_nearest_word(&error.to_string()),
            Err(error) => format!("that is not JSON: {error}"),
        },
    };
    console.error(&Error::new(ErrorKind::InvalidArgument, cause));
    Ok(None)
}

fn text_or_input(argument: &str) -> Result<Vec<u8>> {
    if argument != "-" {
        return Ok(argument.into());
    }
    let mut bytes = Vec::new();
    io::stdin().take(limits::FILE_BYTES + 1).read_to_end(&mut bytes)?;
    Error::check_file_size(bytes.len() as u64).map(|()| bytes)
}

fn bad_usage(reason: String) -> Error {
    Error::new(ErrorKind::InvalidConfig, reason)
}
