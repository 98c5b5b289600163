use std::sync::{Arc, Mutex, PoisonError};

use serde::Serialize;

use super::arrive;
use crate::{
    Affected, Call, Change, Consent, Create, Error,
    ErrorKind::{ApprovalRequired, Denied, NotADirectory, NotFound},
    Event, Filesystem, Found, Kind, Metadata, Result, VPath, Visitor, Want, carry,
};

/// Copies a file, or a directory with the files and directories that are in view below it, ignored
/// ones too. The copy appears whole, with the parents that it lacks, and keeps each entry's mode.
#[derive(Debug, Clone)]
pub struct Copy {
    /// The file or directory.
    pub source: VPath,
    /// The whole path of the copy.
    pub destination: VPath,
    /// Let a file replace a file. By default, nothing may be at the destination.
    pub overwrite: bool,
}

/// What a [`Copy`](struct@Copy) did.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Copied {
    /// The original.
    pub source: VPath,
    /// The copy.
    pub destination: VPath,
    /// How many entries were copied, itself included.
    pub entries: usize,
    /// The links, pipes, sockets and devices below the source, which were not copied.
    pub left_out: Vec<VPath>,
}

impl Copy {
    /// Copies `source` to `destination`, where nothing may be.
    pub fn new(source: VPath, destination: VPath) -> Self {
        Self { source, destination, overwrite: false }
    }

    /// The operation as hooks see it.
    pub fn event(&self) -> Event {
        Event::between("copy", &self.source, &self.destination)
    }

    /// Runs the operation.
    pub async fn run(&self, fs: &dyn Filesystem, call: &Call) -> Result<Copied> {
        self.event().around(fs, self.perform(fs, call)).await
    }

    async fn perform(&self, fs: &dyn Filesystem, call: &Call) -> Result<Copied> {
        let Self { source, destination, overwrite } = self;
        // What has nowhere to go is not surveyed, and nobody is asked about reading it.
        arrive::ask(fs, call, destination, &[], *overwrite).await?;
        let Survey { top, entries, left_out } = match self.survey(fs, call).await {
            Err(error) if error.kind() == ApprovalRequired => {
                return Err(self.whole_question(fs, call, error).await);
            }
            surveyed => surveyed?,
        };
        Affected::ensure_small(&entries).map_err(|error| error.at(source))?;
        // No file is loaded before the rules have agreed to each entry.
        Error::require_approval(
            arrive::ask(fs, call, destination, &entries, *overwrite).await?.awaited,
        )?;
        let loaded = carry::load(fs, &top.0, &top.1, source, &entries).await?;
        let create = Create { entries: loaded, consent: Consent::overwriting(*overwrite) };
        super::apply(fs, call, destination, &Change::Create(create)).await?;
        let (source, destination) = (source.clone(), destination.clone());
        Ok(Copied { source, destination, entries: entries.len(), left_out })
    }

    /// Adds what the destination would await, so that one approval covers the call. It looks at the
    /// guarded names for that, and so keeps quiet about any failure.
    async fn whole_question(&self, fs: &dyn Filesystem, call: &Call, paused: Error) -> Error {
        let mut awaited = paused.guarded().to_vec();
        if let Ok(Survey { entries, .. }) = self.survey(fs, &call.also_approving(&awaited)).await
            && let Ok(end) =
                arrive::ask(fs, call, &self.destination, &entries, self.overwrite).await
        {
            awaited.extend(end.awaited);
        }
        Error::require_approval(awaited).err().unwrap_or(paused)
    }

    async fn survey(&self, fs: &dyn Filesystem, call: &Call) -> Result<Survey> {
        let seen = Arc::new(Mutex::new(Vec::new()));
        let surveyor = &Arc::new(Surveyor { dir: VPath::root(), seen: seen.clone() });
        let walk = |call, path| async move {
            fs.walk(&call, &path, surveyor.clone()).await.map(|()| (call, path))
        };
        let top = match call.follow(&self.source, walk).await {
            // The rules can differ on a file and a directory of one name.
            Err(error) if matches!(error.kind(), NotADirectory | NotFound | Denied) => {
                return self.survey_file(fs, call).await;
            }
            walked => walked?,
        };
        let mut seen = std::mem::take(&mut *seen.lock().unwrap_or_else(PoisonError::into_inner));
        seen.sort_by(|a, b| a.0.cmp(&b.0));
        let (mut entries, mut left_out) = (Vec::new(), Vec::new());
        for (path, found) in seen {
            let metadata = found.map_err(|error| error.at(&self.source.join(&path)))?;
            match metadata.kind {
                Kind::File | Kind::Directory => entries.push(Affected { path, metadata }),
                Kind::Link | Kind::Special => left_out.push(self.source.join(&path)),
            }
        }
        Ok(Survey { top, entries, left_out })
    }

    async fn survey_file(&self, fs: &dyn Filesystem, call: &Call) -> Result<Survey> {
        let describe = |call: Call, path: VPath| async move {
            fs.open(&call, &path).await?;
            let file = Affected { path: VPath::root(), metadata: fs.stat(&call, &path).await? };
            Ok(Survey { top: (call, path), entries: vec![file], left_out: Vec::new() })
        };
        let described = call.follow(&self.source, describe).await;
        super::look_alike::explain(fs, call, &self.source, described).await
    }
}

struct Survey {
    /// The source, with its links followed.
    top: (Call, VPath),
    entries: Vec<Affected>,
    left_out: Vec<VPath>,
}

type Seen = Vec<(VPath, Result<Metadata>)>;

struct Surveyor {
    dir: VPath,
    seen: Arc<Mutex<Seen>>,
}

impl Surveyor {
    fn note(&self, path: VPath, found: Result<Metadata>) {
        self.seen.lock().unwrap_or_else(PoisonError::into_inner).push((path, found));
    }
}

impl Visitor for Surveyor {
    fn begin(&self) -> bool {
        let is_in_reach = !self.dir.is_past_limits();
        let found = if is_in_reach { Ok(Kind::Directory.into()) } else { Err(arrive::too_deep()) };
        self.note(self.dir.clone(), found);
        is_in_reach
    }

    fn want(&self, name: &str, kind: Kind) -> Want {
        match kind {
            Kind::Directory => {
                Want::Enter(Arc::new(Self { dir: self.dir.child(name), seen: self.seen.clone() }))
            }
            Kind::File => Want::Details,
            Kind::Link | Kind::Special => Want::Name,
        }
    }

    fn take(&self, name: &str, found: Found<'_>) {
        if let Found::Entry(metadata) = found {
            self.note(self.dir.child(name), Ok(metadata));
        }
    }

    fn miss(&self, name: &str, error: Error) {
        self.note(self.dir.child(name), Err(error));
    }
}
