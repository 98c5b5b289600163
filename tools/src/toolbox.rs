use std::sync::Arc;

use leashfs_backends::{Call, Filesystem, Result};
use serde_json::Value;

use crate::{
    Definition, Reply,
    reply::{NOTICE_BYTES, clip},
    request::{Request, TOOLS},
};

/// The file tools on one filesystem, for any framework.
///
/// ```
/// use leashfs_backends::State;
/// use leashfs_tools::Toolbox;
/// use serde_json::json;
///
/// # futures_lite::future::block_on(async {
/// let tools = Toolbox::new(State::new());
/// let reply = tools.call("write_file", &json!({"file_path": "/a.txt", "content": "hi"})).await?;
/// assert_eq!(reply.to_string(), "Wrote 2 bytes to /a.txt.");
/// # Ok::<(), leashfs_backends::Error>(()) }).unwrap();
/// ```
#[derive(Clone)]
pub struct Toolbox {
    fs: Arc<dyn Filesystem>,
    budget: usize,
}

impl Toolbox {
    /// The most bytes in a reply, unless [`with_budget`](Self::with_budget) says otherwise.
    pub const DEFAULT_BUDGET: usize = 64_000;

    /// The tools on `fs`.
    pub fn new(fs: impl Filesystem + 'static) -> Self {
        Self { fs: Arc::new(fs), budget: Self::DEFAULT_BUDGET }
    }

    /// Sets the most bytes in a reply or an error. Less than 4,000 counts as 4,000.
    #[must_use]
    pub fn with_budget(self, bytes: usize) -> Self {
        Self { budget: bytes.max(2 * NOTICE_BYTES), ..self }
    }

    /// What to offer the model.
    pub fn definitions(&self) -> Vec<Definition> {
        TOOLS.iter().map(|tool| (tool.define)(tool.name)).collect()
    }

    /// Runs one tool call. Give the model the text of the reply, or of the error.
    pub async fn call(&self, name: &str, arguments: &Value) -> Result<Reply> {
        self.call_with(&Call::new(), name, arguments).await
    }

    /// Like [`call`](Self::call), with a deadline, cancellation or an approval.
    pub async fn call_with(&self, call: &Call, name: &str, arguments: &Value) -> Result<Reply> {
        let ran =
            async { Request::parse(name, arguments, self.budget)?.run(&*self.fs, call).await };
        ran.await.map(|outcome| Reply { outcome, budget: self.budget }).map_err(|error| {
            // An error may quote the arguments, which can be of any size.
            let reason = clip(error.reason().into(), NOTICE_BYTES);
            error.because(reason)
        })
    }
}
