//! What an operation tells the filesystem about itself, for the hooks of its guards.

use bytes::Bytes;

use crate::{Error, Filesystem, Result, VPath};

/// One operation, however many primitives it takes.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Event {
    /// The name of its tool, such as `read_file`.
    pub operation: String,
    /// The paths that it names.
    pub paths: Vec<VPath>,
    /// What it would put into a file.
    pub content: Option<Bytes>,
}

/// Where in its life an operation is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Moment<'a> {
    /// It is about to run, and can still be refused.
    Before,
    /// It succeeded.
    Done,
    /// It failed, was refused, or waits for a person.
    Failed(&'a Error),
    /// A person made this decision on it: `approve`, `always`, `edit`, `reject` or `respond`.
    Decided(&'a str),
}

impl Event {
    pub(crate) fn new(operation: &str, path: &VPath) -> Self {
        Self { operation: operation.into(), paths: vec![path.clone()], content: None }
    }

    pub(crate) fn between(operation: &str, source: &VPath, destination: &VPath) -> Self {
        Self { paths: vec![source.clone(), destination.clone()], ..Self::new(operation, source) }
    }

    /// Runs `work` unless `fs` refuses it, and tells `fs` how it ended.
    pub fn around<T>(
        &self,
        fs: &dyn Filesystem,
        work: impl Future<Output = Result<T>>,
    ) -> impl Future<Output = Result<T>> {
        // An `async fn` would hold `work` twice, and each caller above would copy both.
        let work = Box::pin(work);
        async move {
            let ended = match fs.notify(self, Moment::Before).await {
                Ok(()) => work.await,
                Err(refusal) => Err(refusal),
            };
            let told =
                fs.notify(self, ended.as_ref().err().map_or(Moment::Done, Moment::Failed)).await;
            ended.and_then(|done| told.map(|()| done))
        }
    }
}
