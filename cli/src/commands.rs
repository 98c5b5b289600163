//! What each command does.

use std::{
    fs,
    io::{self, Read, Write},
    path::Path,
};

use leashfs::{
    Config, Error, ErrorKind, Result, limits,
    tools::{Payload, Toolbox},
};
use serde_json::{Value, json};

use crate::{
    Status,
    arguments::{Arguments, Command},
    check,
    console::Console,
    explain,
};

/// People get whole listings. This only keeps a file of one endless line out of memory.
const BUDGET_FOR_PEOPLE: usize = 256 << 20;

pub async fn run(arguments: Arguments, console: &mut Console) -> Result<Status> {
    let config = || load(&arguments);
    let (tool, json) = match &arguments.command {
        Command::Ls(ls) => ("ls", json!(ls)),
        Command::Read(read) => ("read_file", json!(read)),
        Command::Glob(glob) => ("glob", json!(glob)),
        Command::Grep(grep) => ("grep", json!(grep)),
        Command::Edit(edit) => ("edit_file", json!(edit)),
        Command::Delete(delete) => ("delete", json!(delete)),
        Command::Write { file_path, content } => (
            "write_file",
            json!({"file_path": file_path, "content": Payload::from(text_or_input(content.as_deref().unwrap_or("-"))?)}),
        ),
        Command::Call { tool, arguments } => {
            let replied =
                Toolbox::new(config()?.guard()?).call(tool, &parse_json(arguments)?).await;
            return Ok(console.as_for_a_model(&replied));
        }
        Command::Tools => return Ok(console.json(&Toolbox::new(config()?.guard()?).definitions())),
        Command::Init => return init(&arguments, console),
        Command::Check { against } => {
            return check::run(&config()?, against.as_deref(), console).await;
        }
        Command::Explain { operation, path } => {
            return explain::run(&config()?, *operation, path, console).await;
        }
    };
    let reply =
        Toolbox::new(config()?.guard()?).with_budget(BUDGET_FOR_PEOPLE).call(tool, &json).await?;
    Ok(console.outcome(&reply.outcome))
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
        (None, root) => Config::starter(root.as_deref().unwrap_or(".".as_ref())),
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

fn parse_json(argument: &str) -> Result<Value> {
    let bytes = text_or_input(argument)?;
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) => serde_json::from_str(&text)
            .map_err(|error| bad_usage(format!("that is not JSON: {error}"))),
        _ => Err(bad_usage("that JSON is not UTF-8".into())),
    }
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
