mod arrival;
mod build;
mod change;
mod explain;
mod notify;
mod own_files;
mod reach;
mod scoped;
mod spot;
mod walk;

use std::sync::{Arc, Mutex};

use async_trait::async_trait;
pub use build::GuardBuilder;
pub use explain::Explanation;
use leashfs_backends::{
    Call, Change, Command, Error, ErrorKind, Event, Executed, File, Filesystem, Guarded, Kind,
    Metadata, Moment, Mount, Result, VPath, Visitor,
};
pub use spot::Access;
use spot::Spot;

use crate::{Policy, policy::Pass};

const ANY_KIND: &[Kind] = &[Kind::File, Kind::Directory];

/// A filesystem behind rules.
///
/// It shows the tree without the entries that may not be read, and refuses or pauses what the
/// rules say. It fences the primitives, so every operation and every tool on it is fenced.
///
/// ```
/// use leashfs_backends::{ErrorKind, Operations, State};
/// use leashfs_permissions::{Guard, Operation::Write, Policy, Rule};
///
/// let fs = Guard::new(State::new(), Policy::new([Rule::deny([Write], ["/**/.git"])?]))?;
/// let refused = futures_lite::future::block_on(fs.write("/.git/hooks/pre-commit", "")).unwrap_err();
/// assert_eq!(refused.kind(), ErrorKind::Denied);
/// # Ok::<(), leashfs_backends::Error>(())
/// ```
#[derive(Clone)]
pub struct Guard {
    inner: Arc<dyn Filesystem>,
    passes: Arc<[Arc<Pass>]>,
    compiled: Arc<Mutex<Option<scoped::Compiled>>>,
    parts: Arc<GuardBuilder>,
}

impl Guard {
    /// Puts `fs` behind `policy`. Fails if the rules could not hold.
    pub fn new(fs: impl Filesystem + 'static, policy: Policy) -> Result<Self> {
        Self::builder(fs).policy(policy).build()
    }

    /// Starts a guard that needs more than a policy.
    pub fn builder(fs: impl Filesystem + 'static) -> GuardBuilder {
        GuardBuilder::new(Arc::new(fs))
    }

    /// The name of the subagent that this guard fences, if it has one.
    pub fn agent(&self) -> Option<&str> {
        self.parts.agent.as_deref()
    }

    fn spot(&self, call: &Call, path: &VPath) -> Spot {
        let [spot] = self.spots([(call, path)]);
        spot
    }

    /// Several entries, under one reading of the settings.
    fn spots<const N: usize>(&self, entries: [(&Call, &VPath); N]) -> [Spot; N] {
        let scopes = self.scope_passes();
        entries.map(|(call, path)| {
            let by_rules =
                Spot::new(&self.passes, [path.clone()].into_iter().chain(call.aliases()));
            // A scope comes from where an entry really is, whichever links led there.
            scopes.iter().fold(by_rules, |spot, it| spot.and(Spot::new(it, [path.clone()])))
        })
    }

    /// Whether the error tells of a link that the rules hide.
    fn is_hidden_link(&self, error: &Error) -> bool {
        error.link().is_some_and(|link| self.spot(&Call::new(), &link.at).hides(Kind::Link))
    }

    /// Passes on an error from below. One that tells of a hidden entry becomes the error for a
    /// missing one, and `reply` gives this guard's word on each that tells of no entry.
    fn screen(
        &self,
        spot: &Spot,
        path: &VPath,
        error: Error,
        reply: impl Fn(Error) -> Error,
    ) -> Error {
        let is_hidden = match error.kind() {
            ErrorKind::IsADirectory => spot.hides(Kind::Directory),
            ErrorKind::NotADirectory => spot.hides(Kind::File),
            ErrorKind::Link => self.is_hidden_link(&error),
            _ => return reply(error),
        };
        let absent = reply(error.if_hidden(path));
        if is_hidden { absent } else { error.or_if_hidden(absent) }
    }
}

/// Adds what this guard awaits to the outcome of another. Any other failure comes first, so
/// nobody is asked about a call that can't run.
fn pause<T>(mut awaited: Vec<Guarded>, outcome: Result<T>) -> Result<T> {
    match &outcome {
        Err(error) if error.kind() != ErrorKind::ApprovalRequired => return outcome,
        Err(error) => awaited.extend_from_slice(error.guarded()),
        Ok(_) => {}
    }
    Error::require_approval(awaited).and(outcome)
}

#[async_trait]
#[deny(clippy::missing_trait_methods)]
impl Filesystem for Guard {
    async fn stat(&self, call: &Call, path: &VPath) -> Result<Metadata> {
        let spot = self.spot(call, path);
        if ANY_KIND.iter().all(|&kind| spot.hides(kind)) {
            return Err(spot.absent(path, ANY_KIND));
        }
        match self.inner.stat(call, path).await {
            Ok(Metadata { kind, .. }) if spot.hides(kind) => Err(spot.absent(path, ANY_KIND)),
            Err(error) => {
                Err(self.screen(&spot, path, error, |it| spot.or_denied(path, ANY_KIND, it)))
            }
            Ok(metadata) if metadata.kind != Kind::Directory => pause(
                spot.judge(Access::Read, metadata.kind)
                    .awaited(call, || path.clone())
                    .into_iter()
                    .collect(),
                Ok(metadata),
            ),
            other => other,
        }
    }

    async fn open(&self, call: &Call, path: &VPath) -> Result<File> {
        let spot = self.spot(call, path);
        if spot.hides(Kind::File) {
            let absent = spot.absent(path, &[Kind::File]);
            return Err(match self.stat(call, path).await {
                Ok(_) => Error::is_a_directory(path).or_if_hidden(absent),
                Err(_) => absent,
            });
        }
        let awaited =
            Vec::from_iter(spot.judge(Access::Read, Kind::File).awaited(call, || path.clone()));
        let reply = |error: Error| match error.kind() {
            // Whether a guarded file exists is itself guarded.
            ErrorKind::NotFound | ErrorKind::ApprovalRequired => {
                Error::require_approval([&awaited, error.guarded()].concat()).err().unwrap_or(error)
            }
            _ => error,
        };
        match self.inner.open(call, path).await {
            Err(error) => Err(self.screen(&spot, path, error, reply)),
            opened => pause(awaited, opened),
        }
    }

    async fn walk(&self, call: &Call, path: &VPath, visitor: Arc<dyn Visitor>) -> Result<()> {
        self.walk_view(call, path, visitor).await
    }

    async fn apply(&self, call: &Call, path: &VPath, change: Change) -> Result<()> {
        match change {
            Change::Put(put) => self.put(call, path, put).await,
            Change::Remove(check) => self.remove(call, path, check).await,
            Change::Create(create) => self.create(call, path, create).await,
            Change::Rename(rename) => self.move_entry(call, path, rename).await,
        }
    }

    async fn execute(&self, call: &Call, command: Command) -> Result<Executed> {
        self.run_command(call, command).await
    }

    async fn notify(&self, event: &Event, moment: Moment<'_>) -> Result<()> {
        self.notify_hooks(event, moment).await
    }

    fn mounts(&self) -> Vec<Mount> {
        let pauses = self.parts.can_pause();
        let has_rules = self.parts.policies.iter().any(|policy| !policy.rules().is_empty());
        let guarded = |mount: Mount| Mount { pauses, fenced: mount.fenced || has_rules, ..mount };
        self.parts.mounts().into_iter().map(guarded).collect()
    }
}
