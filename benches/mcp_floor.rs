//! The least that an MCP server can take for a job, for `mcp.py`: this one makes the job's system
//! calls and sends a recorded result. It parses, checks and formats nothing.
//!
//! `mcp_floor ls|read|write PATH RESULT`

use std::{
    env,
    fs::{self, File},
    io::{self, Read, Write},
    os::fd::AsFd,
    path::Path,
    sync::mpsc,
    thread,
};

fn main() -> io::Result<()> {
    let [_, job, path, result] = &Vec::from_iter(env::args())[..] else {
        return Err(io::Error::other("give a job, a path and a result"));
    };
    let mut output = File::from(io::stdout().as_fd().try_clone_to_owned()?);
    let (closer, replaced) = mpsc::sync_channel::<File>(4);
    thread::spawn(|| replaced.into_iter().for_each(drop));
    for line in io::stdin().lines() {
        let line = line?;
        let Some((id, _)) = line.split_once(r#""id": "#).and_then(|(_, it)| it.split_once(','))
        else {
            continue;
        };
        match job.as_str() {
            "ls" => list(path.as_ref())?,
            "read" => _ = File::open(path)?.read(&mut vec![0; result.len()])?,
            _ => _ = closer.send(replace(path.as_ref())?),
        }
        let reply = [r#"{"jsonrpc":"2.0","id":"#, id, r#","result":"#, result, "}\n"].concat();
        output.write_all(reply.as_bytes())?;
    }
    Ok(())
}

fn list(folder: &Path) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if entry.file_type()?.is_file() {
            entry.metadata()?;
        }
    }
    Ok(())
}

/// Returns the old file, which is freed when it is closed.
fn replace(path: &Path) -> io::Result<File> {
    let (old, scratch) = (File::open(path)?, path.with_extension("new"));
    let mut new = File::create_new(&scratch)?;
    new.write_all(&[b'x'; 4096])?;
    new.sync_all()?;
    fs::rename(scratch, path)?;
    File::open(path.with_file_name("."))?.sync_all()?;
    Ok(old)
}
