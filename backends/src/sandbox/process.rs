//! Running bubblewrap until its command ends, is late or is cancelled.

use std::{
    io::{self, Read},
    os::unix::process::ExitStatusExt,
    path::Path,
    process::{self, Child, Stdio},
    sync::mpsc::{self, RecvTimeoutError},
    thread,
    time::{Duration, Instant},
};

use super::output::Output;
use crate::{Call, Command, Error, ErrorKind, Executed, Result};

/// How often a running command's call is checked.
const BEAT: Duration = Duration::from_millis(10);
/// How long bubblewrap gets to start. Until it has, its end would not end its child.
const START_TIME: Duration = Duration::from_secs(30);

/// Bubblewrap dies with the thread that starts it, and all in the sandbox dies with bubblewrap.
pub(super) fn run(
    mut bwrap: process::Command,
    call: &Call,
    command: &Command,
    folder: &Path,
) -> Result<Executed> {
    let (mut pipe, writer) = io::pipe()?;
    let spawned = bwrap.stdin(Stdio::null()).stdout(writer).stderr(Stdio::piped()).spawn();
    drop(bwrap);
    let mut child = spawned.map_err(|error| failure(&error.to_string()))?;
    let (sender, news) = mpsc::channel();
    let max_bytes = command.max_bytes;
    let reader = thread::Builder::new().spawn(move || {
        let mut output = Output::new(max_bytes);
        _ = sender.send(pipe.read_exact(&mut [0]).is_ok());
        // The pipe ends once every process in the sandbox has, and bubblewrap too.
        _ = io::copy(&mut pipe, &mut output);
        output.finish()
    });
    let has_started = reader.is_ok() && news.recv_timeout(START_TIME) == Ok(true);
    let deadline = Instant::now() + command.timeout;
    let mut is_running = has_started;
    while is_running && call.check().is_ok() && Instant::now() < deadline {
        is_running = news.recv_timeout(BEAT) == Err(RecvTimeoutError::Timeout);
    }
    if is_running || !has_started {
        child.kill()?;
    }
    let status = child.wait()?;
    if !has_started {
        return Err(failure(&complaint(child).replace(&*folder.to_string_lossy(), "the folder")));
    }
    let (output, omitted) = reader?.join().map_err(|_| failure("its output was lost"))?;
    if is_running
        && let Err(error) = call.check()
        && error.kind() == ErrorKind::Cancelled
    {
        return Err(error);
    }
    let exit_code =
        status.code().or(status.signal().map(|signal| 128 + signal)).filter(|_| !is_running);
    Ok(Executed {
        output,
        omitted,
        exit_code,
        read_only: !command.changes_files(),
        offline: !command.network,
    })
}

fn complaint(child: Child) -> String {
    let mut text = String::new();
    if let Some(stderr) = child.stderr {
        _ = stderr.take(1000).read_to_string(&mut text);
    }
    text.trim().into()
}

fn failure(cause: &str) -> Error {
    Error::new(
        ErrorKind::Io,
        format!("bubblewrap could not start, so the command did not run: {cause}"),
    )
}
