use std::time::Duration;

use crate::{Call, Command, Error, ErrorKind, Event, Executed, Filesystem, Result, Scope, limits};

/// Runs a shell command in the folder of the default mount, which must be a [`Sandbox`](crate::Sandbox).
#[derive(Debug, Clone)]
pub struct Execute {
    /// The text for the shell.
    pub command: String,
    /// When to end it, with every process that it started. Two minutes by default.
    pub timeout: Duration,
    /// What it does. None means [`Scope::Unknown`].
    pub side_effects: Vec<Scope>,
    /// The most output to keep. 30,000 bytes by default.
    pub max_bytes: usize,
}

impl Execute {
    /// The default of [`timeout`](Self::timeout).
    pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(120);
    /// The default of [`max_bytes`](Self::max_bytes).
    pub const DEFAULT_MAX_BYTES: usize = 30_000;

    /// Runs `command`, which has these effects.
    pub fn new(command: impl Into<String>, side_effects: impl IntoIterator<Item = Scope>) -> Self {
        Self {
            command: command.into(),
            timeout: Self::DEFAULT_TIMEOUT,
            side_effects: side_effects.into_iter().collect(),
            max_bytes: Self::DEFAULT_MAX_BYTES,
        }
    }

    /// The operation as hooks see it, with the command as its content.
    pub fn event(&self) -> Event {
        Event {
            operation: "execute".into(),
            paths: Vec::new(),
            content: Some(self.command.clone().into()),
        }
    }

    /// Runs the operation. A command that fails or runs out of time is no error.
    pub async fn run(&self, fs: &dyn Filesystem, call: &Call) -> Result<Executed> {
        self.event().around(fs, async { fs.execute(call, self.to_command()?).await }).await
    }

    fn to_command(&self) -> Result<Command> {
        let (bytes, time) = (limits::COMMAND_BYTES, limits::COMMAND_TIME);
        let fault = if self.command.trim().is_empty() {
            "the command is empty".into()
        } else if self.command.contains('\0') {
            "the command holds a NUL character".into()
        } else if self.command.len() > bytes {
            format!(
                "the command is longer than the limit of {bytes} bytes; put it in a file, and run that"
            )
        } else if self.timeout.is_zero() || self.timeout > time {
            format!("timeout must be more than 0 and at most {} seconds", time.as_secs())
        } else {
            let declared = Some(self.side_effects.clone()).filter(|effects| !effects.is_empty());
            return Ok(Command {
                line: self.command.clone(),
                timeout: self.timeout,
                max_bytes: self.max_bytes,
                effects: declared.unwrap_or(vec![Scope::Unknown]),
                network: false,
                masks: Vec::new(),
            });
        };
        Err(Error::new(ErrorKind::InvalidArgument, fault))
    }
}
