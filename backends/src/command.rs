//! A shell command on its way to the backend that runs it.

use std::{path::PathBuf, time::Duration};

use serde::Serialize;

use crate::Scope;

/// One command, for [`Filesystem::execute`](crate::Filesystem::execute).
/// [`ops::Execute`](crate::ops::Execute) makes one, and guards and composites add to it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Command {
    /// The text for the shell. An empty one only asks the guards, and starts nothing.
    pub line: String,
    /// When to end it.
    pub timeout: Duration,
    /// The most output to keep, half from its start and half from its end.
    pub max_bytes: usize,
    /// What it says that it does.
    pub effects: Vec<Scope>,
    /// Whether the network was granted to it. Declaring that effect is not enough.
    pub network: bool,
    /// The host paths to keep from it.
    pub masks: Vec<Mask>,
}

/// A host file or folder that a command must not change or create.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Mask {
    /// Where it is, or would be.
    pub host: PathBuf,
    /// Whether the command must not read it either.
    pub hides: bool,
}

/// How a command ended.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Executed {
    /// Its standard output and error, in the order written. A line marks where the middle was left out.
    pub output: String,
    /// How many bytes were left out.
    pub omitted: u64,
    /// Its exit status, with 128 added to a signal's number. `None` if its time ran out.
    pub exit_code: Option<i32>,
    /// Whether it could not change the folder.
    pub read_only: bool,
    /// Whether it had no network.
    pub offline: bool,
}

impl Command {
    /// Whether it has declared that it changes its folder.
    pub fn changes_files(&self) -> bool {
        self.effects.iter().any(|effect| matches!(effect, Scope::WriteInCwd | Scope::DeleteInCwd))
    }
}
