//! The `leashfs` command.

mod approval;
mod arguments;
mod check;
mod commands;
mod console;
mod explain;
mod mcp;
mod overlay;
mod prompt;

use std::process::ExitCode;

use clap::Parser;
use leashfs::Wait;

use crate::{arguments::Arguments, console::Console};

/// How a run ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Status {
    Done = 0,
    Failed = 1,
    BadUsage = 2,
    Paused = 3,
}

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    let mut console = Console::new(arguments.json);
    // Nothing else runs on this thread, so each step may block it.
    let status = Wait::Long
        .allowed(|| leashfs::block_on(commands::run(arguments, &mut console)))
        .unwrap_or_else(|error| console.error(&error));
    ExitCode::from(console.finish(status) as u8)
}
