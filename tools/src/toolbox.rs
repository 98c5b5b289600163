use std::sync::Arc;

use leashfs_backends::{Call, Filesystem, Result};
use serde_json::Value;

use crate::{Definition, Reply, catalog::Catalog};

/// The file tools on one filesystem, for any framework. A call that needs an approval fails
/// here with [`ApprovalRequired`](leashfs_backends::ErrorKind::ApprovalRequired); an [`Agent`](crate::Agent) can wait for one.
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
    catalog: Catalog,
}

impl Toolbox {
    /// The most bytes in a reply, unless [`with_budget`](Self::with_budget) says otherwise.
    pub const DEFAULT_BUDGET: usize = 64_000;

    /// The tools on `fs`.
    pub fn new(fs: impl Filesystem + 'static) -> Self {
        let mut catalog = Catalog::new();
        catalog.fit(&fs);
        Self { fs: Arc::new(fs), catalog }
    }

    /// Sets the most bytes in a reply or an error. Less than 4,000 counts as 4,000.
    #[must_use]
    pub fn with_budget(mut self, bytes: usize) -> Self {
        self.catalog.set_budget(bytes);
        self
    }

    /// What to offer the model.
    pub fn definitions(&self) -> Vec<Definition> {
        self.catalog.definitions()
    }

    /// Runs one tool call. Give the model the text of the reply, or of the error.
    pub async fn call(&self, name: &str, arguments: &Value) -> Result<Reply> {
        self.call_with(&Call::new(), name, arguments).await
    }

    /// Like [`call`](Self::call), with a deadline, cancellation or an approval.
    pub async fn call_with(&self, call: &Call, name: &str, arguments: &Value) -> Result<Reply> {
        self.catalog.call(&*self.fs, call, name, arguments).await
    }
}
