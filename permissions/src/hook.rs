use leashfs_backends::{Bytes, Moment, VPath, async_trait};

use crate::Mode;

/// What a hook returns. The model reads the text of an error.
pub type HookResult = Result<(), Box<dyn std::error::Error + Send + Sync>>;

/// Policy that patterns can't say. A [`Guard`](crate::Guard) shows it each operation once.
///
/// ```
/// use leashfs_backends::{Operations, State, async_trait};
/// use leashfs_permissions::{Activity, Guard, Hook, HookResult};
///
/// struct SmallWrites;
///
/// #[async_trait]
/// impl Hook for SmallWrites {
///     async fn before(&self, activity: &Activity) -> HookResult {
///         let size = activity.content.as_ref().map_or(0, |content| content.len());
///         if size > 4 { Err("that is too much".into()) } else { Ok(()) }
///     }
/// }
///
/// let fs = Guard::builder(State::new()).hook(SmallWrites).build()?;
/// assert!(futures_lite::future::block_on(fs.write("/a", "too long")).is_err());
/// # Ok::<(), leashfs_backends::Error>(())
/// ```
#[async_trait]
pub trait Hook: Send + Sync {
    /// Sees an operation before it runs. An error or a panic refuses it.
    async fn before(&self, _activity: &Activity) -> HookResult {
        Ok(())
    }

    /// Sees how an operation ended, that it waits, or what a person decided. An error takes the place of its result.
    async fn after(&self, _activity: &Activity, _moment: Moment<'_>) -> HookResult {
        Ok(())
    }
}

/// An operation as a [`Hook`] sees it.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Activity {
    /// The subagent, or `None` for the main agent.
    pub agent: Option<String>,
    /// The name of its tool, such as `read_file`.
    pub operation: String,
    /// Each path that it names, followed by where that really is if a link leads elsewhere.
    pub paths: Vec<VPath>,
    /// A write's content, an edit's new text, or the JSON arguments of a framework's own tool.
    pub content: Option<Bytes>,
    /// What this guard's rules say of those paths.
    pub mode: Mode,
    /// The name of the rule that says it.
    pub rule: Option<String>,
}
