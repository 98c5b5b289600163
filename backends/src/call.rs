use std::{
    collections::BTreeSet,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use crate::{Error, ErrorKind, Guarded, Result, VPath, limits};

/// What travels with one operation through guards and mounts: cancellation, a deadline, the
/// paths that a person approved, and the links followed so far. Clones are cancelled together.
#[derive(Debug, Clone, Default)]
pub struct Call {
    cancelled: Arc<AtomicBool>,
    /// The call that this one is a branch of.
    trunk: Option<Arc<Self>>,
    deadline: Option<Instant>,
    is_last: bool,
    approved: Arc<BTreeSet<VPath>>,
    /// Where the filesystem being called is mounted. `approved` and `hops` start above it.
    base: VPath,
    hops: Vec<VPath>,
}

impl Call {
    /// A call with no deadline and no approval.
    pub fn new() -> Self {
        Self::default()
    }

    /// Ends the call `time` from now, unless it has a deadline already.
    #[must_use]
    pub fn within(self, time: Duration) -> Self {
        Self { deadline: self.deadline.or(Instant::now().checked_add(time)), ..self }
    }

    /// Says that the process ends after this call, so that no index is worth starting.
    #[must_use]
    pub fn last(self) -> Self {
        Self { is_last: true, ..self }
    }

    /// What [`last`](Self::last) said.
    pub fn is_last(&self) -> bool {
        self.is_last
    }

    /// Lets the call touch exactly these guarded paths. No approval lifts a denial.
    #[must_use]
    pub fn approving(self, paths: impl IntoIterator<Item = VPath>) -> Self {
        Self { approved: Arc::new(paths.into_iter().collect()), ..self }
    }

    /// The call, with what `guarded` awaits approved as well.
    pub(crate) fn also_approving(&self, guarded: &[Guarded]) -> Self {
        let more = guarded.iter().map(|guarded| self.base.join(&guarded.path));
        self.clone().approving(self.approved.iter().cloned().chain(more))
    }

    /// The call for the rest of a change that has begun to land, which nothing may stop.
    pub(crate) fn unstoppable(&self) -> Self {
        Self { cancelled: Arc::default(), deadline: None, ..self.clone() }
    }

    pub(crate) fn has_deadline(&self) -> bool {
        self.deadline.is_some()
    }

    /// A call that ends with this one, and can also be cancelled alone.
    pub(crate) fn branch(&self) -> Self {
        Self { cancelled: Arc::default(), trunk: Some(self.clone().into()), ..self.clone() }
    }

    /// Stops the call at its next check. A change that has begun to land still lands whole.
    pub fn cancel(&self) {
        self.cancelled.store(true, Ordering::Relaxed);
    }

    /// Fails if the call was cancelled or its deadline has passed.
    pub fn check(&self) -> Result<()> {
        if self.cancelled.load(Ordering::Relaxed) {
            Err(Error::new(ErrorKind::Cancelled, "the call was cancelled"))
        } else if self.deadline.is_some_and(|deadline| Instant::now() >= deadline) {
            Err(Error::new(
                ErrorKind::TimedOut,
                "the call ran out of time; narrow it and try again",
            ))
        } else {
            self.trunk.as_deref().map_or(Ok(()), Self::check)
        }
    }

    /// The call as a composite hands it to the filesystem mounted at `prefix`.
    #[must_use]
    pub fn below(&self, prefix: &VPath) -> Self {
        Self { base: self.base.join(prefix), ..self.clone() }
    }

    /// The call as a composite hands it on when its walk enters the directory `name`.
    #[must_use]
    pub fn entering(&self, name: &str) -> Self {
        Self { hops: self.hops.iter().map(|hop| hop.child(name)).collect(), ..self.clone() }
    }

    /// Whether a person approved touching `path`.
    pub fn is_approved(&self, path: &VPath) -> bool {
        !self.approved.is_empty() && self.approved.contains(&self.base.join(path))
    }

    /// The earlier spellings of the path now asked for: one for each link followed.
    pub fn aliases(&self) -> impl Iterator<Item = VPath> {
        self.hops.iter().filter_map(|hop| hop.strip_prefix(&self.base))
    }

    /// Runs a primitive, and again from the top for each link that it reports, so that every
    /// guard checks every hop. An error names the path as it was asked for.
    pub async fn follow<T, F>(
        &self,
        asked: &VPath,
        primitive: impl Fn(Call, VPath) -> F,
    ) -> Result<T>
    where
        F: Future<Output = Result<T>>,
    {
        let (mut call, mut path) = (self.clone(), asked.clone());
        loop {
            call.check()?;
            let error = match primitive(call.clone(), path.clone()).await {
                Err(error) => error,
                done => return done,
            };
            match error.link().and_then(|link| link.rewritten.clone()) {
                Some(next) if call.hops.len() < limits::LINK_HOPS => {
                    call.hops.push(std::mem::replace(&mut path, next));
                }
                _ => {
                    let below = error.path().and_then(|at| at.strip_prefix(&path));
                    return Err(error.at(&asked.join(&below.unwrap_or_default())));
                }
            }
        }
    }
}
