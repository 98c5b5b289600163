use bytes::Bytes;
use serde::Serialize;

use crate::{
    Before, Call, Change, Error, ErrorKind, Event, Filesystem, Put, Result, VPath, Version,
};

/// Creates or replaces a file, with the parents that it lacks.
#[derive(Debug, Clone)]
pub struct WriteFile {
    /// The file.
    pub path: VPath,
    /// Its new content.
    pub content: Bytes,
    /// What must be there now. By default, anything.
    pub expect: Expect,
}

/// The condition of a [`WriteFile`].
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Expect {
    /// A file or nothing.
    #[default]
    Anything,
    /// Nothing: create only.
    Absent,
    /// A file with this content. That tells of the content, so the rules treat it as an edit.
    Unchanged(Version),
}

/// What a [`WriteFile`] did.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Written {
    /// The file.
    pub path: VPath,
    /// Its size in bytes.
    pub size: u64,
}

impl WriteFile {
    /// Puts `content` at `path`, whatever file is there.
    pub fn new(path: VPath, content: impl Into<Bytes>) -> Self {
        Self { path, content: content.into(), expect: Expect::Anything }
    }

    /// The operation as hooks see it.
    pub fn event(&self) -> Event {
        Event { content: Some(self.content.clone()), ..Event::new("write_file", &self.path) }
    }

    /// Runs the operation.
    pub async fn run(&self, fs: &dyn Filesystem, call: &Call) -> Result<Written> {
        self.event().around(fs, self.perform(fs, call)).await
    }

    async fn perform(&self, fs: &dyn Filesystem, call: &Call) -> Result<Written> {
        let size = self.content.len() as u64;
        Error::check_file_size(size).map_err(|error| error.at(&self.path))?;
        let (content, expect) = (self.content.clone(), self.expect.clone());
        let reads = matches!(expect, Expect::Unchanged(_));
        let put = Put::new(reads, move |before| expect.check(before).map(|()| content.clone()));
        super::apply(fs, call, &self.path, &Change::Put(put)).await?;
        Ok(Written { path: self.path.clone(), size })
    }
}

impl Expect {
    fn check(&self, before: Before<'_>) -> Result<()> {
        match self {
            Self::Absent if before.file.is_some() => {
                Err(Error::new(ErrorKind::AlreadyExists, "exists already"))
            }
            Self::Unchanged(version) if before.file.map(Version::of).as_ref() != Some(version) => {
                Err(Error::new(ErrorKind::Changed, "has changed since it was read; read it again"))
            }
            _ => Ok(()),
        }
    }
}
