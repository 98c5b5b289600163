//! Tool calls that can wait for a person.

mod always;
mod answer;
mod batch;
mod build;
mod changes;
mod checkpointer;
mod conversation;
mod gate;
mod interrupt;
mod plan;
mod preview;
mod rehearsal;
mod review;
mod stand_in;
mod stepwise;

pub use build::AgentBuilder;
pub use checkpointer::{Checkpoint, Checkpointer, Status};
pub use conversation::{Conversation, Question, Turn};
pub use gate::{Decision, DecisionKind, Gate, InterruptOn};
pub use interrupt::{ActionRequest, Always, Answer, Interrupt, ReviewConfig};
use leashfs_backends::{Call, Error, ErrorKind, Filesystem, Moment, Result};
use leashfs_permissions::{Guard, GuardBuilder};
pub use plan::{Plan, Progress, ToolCall, ToolResult};

use self::{
    build::Settings,
    checkpointer::{Claim, refusal},
};
use crate::{Definition, catalog::Catalog};

/// One agent's tools, with the pause, collect and resume cycle.
///
/// A batch of calls either runs in order, or pauses before any of it has run. A pause holds no
/// thread and no lock, so the answer can come much later, in another process.
///
/// ```
/// use leashfs_backends::State;
/// use leashfs_permissions::{Guard, Policy};
/// use leashfs_tools::{Agent, Checkpointer, Decision, Progress, ToolCall};
/// use serde_json::json;
///
/// # futures_lite::future::block_on(async {
/// let agent = Agent::builder(Guard::new(State::new(), Policy::default())?)
///     .gate("write_file", true)
///     .checkpointer(Checkpointer::in_memory())
///     .build()?;
///
/// let write = ToolCall::new("write_file", json!({"file_path": "/a.txt", "content": "hi\n"}));
/// let Progress::Paused(plan) = agent.run("thread-1", [write]).await? else { panic!() };
/// assert!(plan.interrupt().action_requests[0].preview.as_ref().unwrap().contains("+hi"));
///
/// let Progress::Done(results) = agent.resume("thread-1", [Decision::Approve]).await? else { panic!() };
/// assert_eq!(results[0].content, "Wrote 3 bytes to /a.txt.");
/// # Ok::<(), leashfs_backends::Error>(()) }).unwrap();
/// ```
#[derive(Clone)]
pub struct Agent {
    guard: Guard,
    settings: Settings,
    rules_can_pause: bool,
    call: Call,
}

impl Agent {
    /// Starts an agent with the file tools on `guard`.
    pub fn builder(guard: impl Into<GuardBuilder>) -> AgentBuilder {
        AgentBuilder { guard: guard.into(), settings: Settings::new() }
    }

    /// Starts a subagent on the same backends, hooks, tools and checkpointer. It inherits the rules
    /// and `interrupt_on` unless it is given its own.
    pub fn subagent(&self, name: impl Into<String>) -> AgentBuilder {
        AgentBuilder { guard: self.guard.clone().into(), settings: self.settings.clone() }
            .name(name)
    }

    /// The same agent, with a deadline or cancellation for what it runs.
    #[must_use]
    pub fn with_call(&self, call: Call) -> Self {
        Self { call, ..self.clone() }
    }

    /// The same agent, remembering what it reads under this id, whichever threads hold its pauses.
    /// `write_file` refuses to replace a file that someone else has changed since the thread read it.
    /// [`run`](Self::run) and [`resume`](Self::resume) otherwise use the id that they are given.
    #[must_use]
    pub fn on_thread(&self, thread: &str) -> Self {
        let mut agent = self.clone();
        agent.settings.catalog.memory.thread = Some(thread.into());
        agent
    }

    fn or_on_thread(&self, thread: &str) -> Self {
        self.on_thread(self.settings.catalog.memory.thread.as_deref().unwrap_or(thread))
    }

    /// Its files, behind its rules. `interrupt_on` gates tools, not this handle.
    pub fn guard(&self) -> &Guard {
        &self.guard
    }

    /// What to offer the model.
    pub fn definitions(&self) -> Vec<Definition> {
        self.catalog().definitions()
    }

    /// Runs a batch, or pauses it in the checkpointer. A thread holds one paused batch at a time.
    pub async fn run(
        &self,
        thread: &str,
        calls: impl IntoIterator<Item = ToolCall>,
    ) -> Result<Progress> {
        match self.or_on_thread(thread).start(calls).await? {
            Progress::Paused(plan) => match self.hold(thread, &plan).await {
                Ok(held) => Ok(Progress::Paused(held)),
                Err(error) => {
                    self.withdraw_pause(&plan, &error).await;
                    cannot_pause(plan, error)
                }
            },
            done => Ok(done),
        }
    }

    /// Stores a new pause, and returns the plan that waits on the thread.
    async fn hold(&self, thread: &str, plan: &Plan) -> Result<Plan> {
        let (stored, mut claim) = self.store()?.claim(thread).await?;
        match stored.filter(|stored| stored.status != Status::Finished) {
            None => claim.store(plan, Status::Pending).await.map(|()| plan.clone()),
            // The same question again, as from a retry.
            Some(Checkpoint { status: Status::Pending, plan: held, .. })
                if (&held.agent, &held.steps) == (&plan.agent, &plan.steps) =>
            {
                Ok(held)
            }
            stored => Err(refusal(thread, stored.as_ref())),
        }
    }

    /// The question that waits on a thread, if one does.
    pub async fn pending(&self, thread: &str) -> Result<Option<Interrupt>> {
        Ok(self.store()?.waiting(thread).await?.map(|plan| plan.interrupt()))
    }

    /// Answers a thread's paused batch. An answer that does not fit leaves it pending. Of several
    /// resumes at once, one runs it. It pauses again if things are no longer as they were shown.
    pub async fn resume(&self, thread: &str, answer: impl Into<Answer>) -> Result<Progress> {
        let (stored, mut claim) = self.store()?.claim(thread).await?;
        let asked = match stored {
            Some(Checkpoint { status: Status::Pending, plan, .. }) => plan,
            stored => return Err(refusal(thread, stored.as_ref())),
        };
        let answer = answer.into();
        let mut plan = self.decide(&asked, &answer)?;
        claim.note(&plan).await?;
        if let Err(error) = self.record_decisions(&asked, &answer).await {
            return claim.store(&asked, Status::Pending).await.and(Err(error));
        }
        let mut progress = self.or_on_thread(thread).carry_on(&mut plan, Some(&mut claim)).await;
        if let Progress::Paused(_) = progress {
            match claim.store(&plan, Status::Pending).await {
                Ok(()) => return Ok(progress),
                Err(error) => progress = plan.give_up(&error),
            }
        }
        // The results matter more than the receipt. Without it, the last call shows as unknown.
        _ = claim.store(&plan, Status::Finished).await;
        Ok(progress)
    }

    /// Like [`run`](Self::run), for a framework that stores the [`Plan`] itself.
    pub async fn start(&self, calls: impl IntoIterator<Item = ToolCall>) -> Result<Progress> {
        match self.drive(&mut Plan::new(self.guard.agent(), calls), None).await {
            Progress::Paused(plan) => match self.announce_pause(&plan).await {
                Ok(()) => Ok(Progress::Paused(plan)),
                Err(error) => cannot_pause(plan, error),
            },
            done => Ok(done),
        }
    }

    /// Like [`resume`](Self::resume), for a framework that stores the [`Plan`] itself. That
    /// framework must see to it that a plan is applied once.
    pub async fn apply(&self, plan: &Plan, answer: impl Into<Answer>) -> Result<Progress> {
        let answer = answer.into();
        let mut decided = self.decide(plan, &answer)?;
        self.record_decisions(plan, &answer).await?;
        Ok(self.carry_on(&mut decided, None).await)
    }

    async fn carry_on(&self, plan: &mut Plan, claim: Option<&mut Claim<'_>>) -> Progress {
        let progress = self.drive(plan, claim).await;
        // A failure to tell of a new pause must not cost the decisions made so far.
        _ = self.announce_pause(plan).await;
        progress
    }

    /// Tells the hooks of each call that waits.
    async fn announce_pause(&self, plan: &Plan) -> Result<()> {
        for (call, review) in plan.asking() {
            let waits = Error::new(ErrorKind::ApprovalRequired, "waits for a person");
            self.tell_hooks(call, Moment::Failed(&waits.by_rule(review.rule()))).await?;
        }
        Ok(())
    }

    /// Tells the hooks that the calls of which they have heard wait no longer.
    async fn withdraw_pause(&self, plan: &Plan, cause: &Error) {
        for (call, _) in plan.asking() {
            _ = self.tell_hooks(call, Moment::Failed(cause)).await;
        }
    }

    async fn tell_hooks(&self, call: &ToolCall, moment: Moment<'_>) -> Result<()> {
        self.guard.notify(&self.catalog().event(&call.name, &call.args), moment).await
    }

    pub(crate) fn catalog(&self) -> &Catalog {
        &self.settings.catalog
    }

    fn store(&self) -> Result<&Checkpointer> {
        let reason = "this agent has no checkpointer; give it one, or hold its plans with `start` and `apply`";
        self.settings
            .checkpointer
            .as_ref()
            .ok_or_else(|| Error::new(ErrorKind::InvalidConfig, reason))
    }

    fn is_gated(&self, tool: &str) -> bool {
        Gate::of(&self.settings.interrupt_on, tool) != Gate::Open
    }
}

/// An error alone would say that nothing ran, so it stands alone only if nothing did.
fn cannot_pause(mut plan: Plan, error: Error) -> Result<Progress> {
    if plan.has_begun() { Ok(plan.give_up(&error)) } else { Err(error) }
}
