use serde::Serialize;

use super::{
    arrive::{self, End},
    look_alike,
};
use crate::{
    Call, Change, Consent, Error, ErrorKind, Event, Filesystem, Rename, Result, VPath,
    carry::ask_to_leave,
};

/// Moves a file, a link, or a directory with all that it holds, and creates the parents that it
/// lacks. Every entry must be readable and deletable where it is, and writable where it goes.
#[derive(Debug, Clone)]
pub struct Move {
    /// The entry.
    pub source: VPath,
    /// Its whole new path.
    pub destination: VPath,
    /// Let a file replace a file. By default, nothing may be at the destination.
    pub overwrite: bool,
}

/// What a [`Move`] did.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Moved {
    /// Where the entry was.
    pub source: VPath,
    /// Where it is.
    pub destination: VPath,
    /// How many entries moved, itself included.
    pub entries: usize,
}

impl Move {
    /// Moves `source` to `destination`, where nothing may be.
    pub fn new(source: VPath, destination: VPath) -> Self {
        Self { source, destination, overwrite: false }
    }

    /// The operation as hooks see it.
    pub fn event(&self) -> Event {
        Event::between("move", &self.source, &self.destination)
    }

    /// Runs the operation.
    pub async fn run(&self, fs: &dyn Filesystem, call: &Call) -> Result<Moved> {
        self.event().around(fs, self.perform(fs, call)).await
    }

    async fn perform(&self, fs: &dyn Filesystem, call: &Call) -> Result<Moved> {
        let (from, rename, entries) = self.prepare(fs, call).await?;
        let Err(error) = fs.apply(&from.call, &from.path, Change::Rename(rename)).await else {
            let (source, destination) = (self.source.clone(), self.destination.clone());
            return Ok(Moved { source, destination, entries });
        };
        if Rename::is_obstacle(&error) {
            // It came since we asked. Asking again says what it is, and at which end.
            self.prepare(fs, call).await?;
            let reason = "keeps changing, so nothing was moved; try again";
            return Err(Error::new(ErrorKind::Changed, reason).at(&self.source));
        }
        let is_a_pause = error.kind() == ErrorKind::ApprovalRequired;
        Err(if is_a_pause { error } else { error.at(&self.source) })
    }

    /// Asks at each end alone, which follows its links and gives its errors as any change does.
    async fn prepare(&self, fs: &dyn Filesystem, call: &Call) -> Result<(End, Rename, usize)> {
        let leave = |call: Call, path: VPath| async move {
            let (entries, awaited) = ask_to_leave(fs, &call, &path).await?;
            Ok((End { call, path, awaited }, entries))
        };
        let left = call.follow(&self.source, leave).await;
        let (from, entries) = look_alike::explain(fs, call, &self.source, left).await?;
        let to = arrive::ask(fs, call, &self.destination, &entries, self.overwrite).await?;
        let rename =
            Rename { to: to.path, call: to.call, consent: Consent::overwriting(self.overwrite) };
        rename.ensure_outside(&from.path).map_err(|error| error.at(&self.source))?;
        Error::require_approval([&from.awaited[..], &to.awaited].concat())?;
        Ok((from, rename, entries.len()))
    }
}
