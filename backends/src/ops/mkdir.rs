use bytes::Bytes;
use serde::Serialize;

use crate::{
    Affected, Call, Change, Consent, Create, ErrorKind, Event, Filesystem, Kind, Result, VPath,
};

/// Creates a directory, with the parents that it lacks. One that exists is no error.
#[derive(Debug, Clone)]
pub struct MakeDirectory {
    /// The directory.
    pub path: VPath,
}

/// What a [`MakeDirectory`] did.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Made {
    /// The directory.
    pub path: VPath,
    /// `false` if it was there already.
    pub created: bool,
}

impl MakeDirectory {
    /// Creates `path`.
    pub fn new(path: VPath) -> Self {
        Self { path }
    }

    /// The operation as hooks see it.
    pub fn event(&self) -> Event {
        Event::new("mkdir", &self.path)
    }

    /// Runs the operation.
    pub async fn run(&self, fs: &dyn Filesystem, call: &Call) -> Result<Made> {
        self.event().around(fs, self.perform(fs, call)).await
    }

    async fn perform(&self, fs: &dyn Filesystem, call: &Call) -> Result<Made> {
        let top = Affected { path: VPath::root(), metadata: Kind::Directory.into() };
        let create =
            Create { entries: [(top, Bytes::new())].into(), consent: Consent::overwriting(false) };
        let created = match super::apply(fs, call, &self.path, &Change::Create(create)).await {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                let stat = |call, path| async move { fs.stat(&call, &path).await };
                match call.follow(&self.path, stat).await {
                    Ok(found) if found.kind == Kind::Directory => false,
                    _ => return Err(error.because("exists, and is not a directory")),
                }
            }
            applied => applied.map(|()| true)?,
        };
        Ok(Made { path: self.path.clone(), created })
    }
}
