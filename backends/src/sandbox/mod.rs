//! The backend for a folder in which commands can run.

mod masks;
mod output;
mod process;
mod walls;

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use async_trait::async_trait;

use crate::{
    Call, Change, Command, Disk, Error, ErrorKind, Executed, File, Filesystem, Indexing, Metadata,
    Mount, Result, VPath, Visitor,
};

/// A [`Disk`] in whose folder commands run under [bubblewrap](https://github.com/containers/bubblewrap).
///
/// A command sees the folder as `/workspace`, the system's programs and a private `/tmp`. The
/// folder is read-only unless the command declares a change, and there is no network unless a
/// guard grants it.
///
/// ```no_run
/// use leashfs_backends::{Call, Sandbox, Scope, ops::Execute};
///
/// # futures_lite::future::block_on(async {
/// let fs = Sandbox::new(".")?;
/// let ended = Execute::new("wc -l *.rs", [Scope::ReadInCwd]).run(&fs, &Call::new()).await?;
/// println!("{}", ended.output);
/// # Ok::<(), leashfs_backends::Error>(()) }).unwrap();
/// ```
#[derive(Debug, Clone)]
pub struct Sandbox {
    disk: Disk,
    bubblewrap: Option<PathBuf>,
}

impl Sandbox {
    /// Opens an existing folder, and looks for `bwrap` on the `PATH`. Without it, each command fails.
    pub fn new(folder: impl AsRef<Path>) -> Result<Self> {
        let (disk, search) = (Disk::new(folder)?, std::env::var_os("PATH").unwrap_or_default());
        let mut found = std::env::split_paths(&search)
            .filter(|directory| directory.is_absolute())
            .filter_map(|directory| directory.join("bwrap").canonicalize().ok());
        // One in the folder could be a command's own work.
        let bubblewrap = found.find(|program| !program.starts_with(disk.host()));
        Ok(Self { disk, bubblewrap })
    }

    /// See [`Disk::indexing`].
    #[must_use]
    pub fn indexing(self, indexing: Indexing) -> Self {
        Self { disk: self.disk.indexing(indexing), ..self }
    }

    fn run(&self, call: &Call, command: &Command) -> Result<Executed> {
        let reason = "commands run only under bubblewrap, and `bwrap` is not on the PATH; ask the user to install it";
        let program = self.bubblewrap.as_ref().ok_or_else(|| Error::new(ErrorKind::Io, reason))?;
        let folder = self.disk.host();
        let masks = masks::Masks::new(folder, command)?;
        process::run(walls::around(program, folder, command, &masks), call, command, folder)
    }
}

/// A caller that stops waiting must not leave the command running.
struct CancelOnDrop(Call);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

#[async_trait]
impl Filesystem for Sandbox {
    async fn stat(&self, call: &Call, path: &VPath) -> Result<Metadata> {
        self.disk.stat(call, path).await
    }

    async fn open(&self, call: &Call, path: &VPath) -> Result<File> {
        self.disk.open(call, path).await
    }

    async fn walk(&self, call: &Call, path: &VPath, visitor: Arc<dyn Visitor>) -> Result<()> {
        self.disk.walk(call, path, visitor).await
    }

    async fn apply(&self, call: &Call, path: &VPath, change: Change) -> Result<()> {
        self.disk.apply(call, path, change).await
    }

    async fn execute(&self, call: &Call, command: Command) -> Result<Executed> {
        call.check()?;
        if command.line.is_empty() {
            return Ok(Executed::default());
        }
        let (sandbox, running) = (self.clone(), CancelOnDrop(call.branch()));
        let call = running.0.clone();
        crate::unblock(move || sandbox.run(&call, &command)).await
    }

    fn mounts(&self) -> Vec<Mount> {
        self.disk.mounts().into_iter().map(|mount| Mount { executes: true, ..mount }).collect()
    }
}
