//! Tool calls that can wait for a person.

mod batch;
mod build;
mod changes;
mod checkpointer;
mod gate;
mod plan;
mod preview;
mod review;
mod stand_in;

pub use build::AgentBuilder;
pub use checkpointer::{Checkpoint, Checkpointer, Status};
pub use gate::{Decision, DecisionKind, Gate, InterruptOn};
use leashfs_backends::{Call, Error, ErrorKind, Filesystem, Moment, Result};
use leashfs_permissions::{Guard, GuardBuilder};
pub use plan::{
    ActionRequest, Answer, Interrupt, Plan, Progress, ReviewConfig, ToolCall, ToolResult,
};

use self::{
    build::Settings,
    checkpointer::{Claim, refusal},
};
use crate::Definition;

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

    /// Its files, behind its rules. `interrupt_on` gates tools, not this handle.
    pub fn guard(&self) -> &Guard {
        &self.guard
    }

    /// What to offer the model.
    pub fn definitions(&self) -> Vec<Definition> {
        self.settings.catalog.definitions()
    }

    /// Runs a batch, or pauses it in the checkpointer. A thread holds one paused batch at a time.
    pub async fn run(
        &self,
        thread: &str,
        calls: impl IntoIterator<Item = ToolCall>,
    ) -> Result<Progress> {
        let progress = self.start(calls).await?;
        if let Progress::Paused(plan) = &progress {
            let (stored, mut claim) = self.store()?.claim(thread).await?;
            match stored.filter(|stored| stored.status != Status::Finished) {
                None => claim.store(plan, Status::Pending).await?,
                // The same question again, as from a retry.
                Some(stored)
                    if stored.status == Status::Pending
                        && (&stored.plan.agent, &stored.plan.steps)
                            == (&plan.agent, &plan.steps) =>
                {
                    return Ok(Progress::Paused(stored.plan));
                }
                stored => return Err(refusal(thread, stored.as_ref())),
            }
        }
        Ok(progress)
    }

    /// The question that waits on a thread, if one does.
    pub async fn pending(&self, thread: &str) -> Result<Option<Interrupt>> {
        let stored = self.store()?.get(thread).await?;
        Ok(stored
            .filter(|stored| stored.status == Status::Pending)
            .map(|stored| stored.plan.interrupt()))
    }

    /// Answers a thread's paused batch. An answer that does not fit leaves it pending. Of several
    /// resumes at once, one runs it. It pauses again if things are no longer as they were shown.
    pub async fn resume(&self, thread: &str, answer: impl Into<Answer>) -> Result<Progress> {
        let (stored, mut claim) = self.store()?.claim(thread).await?;
        let mut plan = match stored {
            Some(Checkpoint { status: Status::Pending, plan, .. }) => plan,
            stored => return Err(refusal(thread, stored.as_ref())),
        };
        let progress = self.answer(&mut plan, answer.into(), Some(&mut claim)).await?;
        match &progress {
            Progress::Paused(plan) => claim.store(plan, Status::Pending).await?,
            // The results matter more than the receipt. Without it, the last call shows as unknown.
            Progress::Done(_) => _ = claim.store(&plan, Status::Finished).await,
        }
        Ok(progress)
    }

    /// Like [`run`](Self::run), for a framework that stores the [`Plan`] itself.
    pub async fn start(&self, calls: impl IntoIterator<Item = ToolCall>) -> Result<Progress> {
        let progress = self.drive(&mut Plan::new(self.guard.agent(), calls), None).await?;
        self.announce(&progress).await.map(|()| progress)
    }

    /// Like [`resume`](Self::resume), for a framework that stores the [`Plan`] itself. That
    /// framework must see to it that a plan is applied once.
    pub async fn apply(&self, plan: &Plan, answer: impl Into<Answer>) -> Result<Progress> {
        self.answer(&mut plan.clone(), answer.into(), None).await
    }

    async fn answer(
        &self,
        plan: &mut Plan,
        answer: Answer,
        mut claim: Option<&mut Claim<'_>>,
    ) -> Result<Progress> {
        if plan.agent() != self.guard.agent() {
            let owner =
                plan.agent().map_or("the main agent".into(), |name| format!("the agent `{name}`"));
            return Err(Error::new(
                ErrorKind::WrongThread,
                format!("this request belongs to {owner}, whose rules must judge it"),
            ));
        }
        plan.check(&answer)?;
        for decision in &answer.decisions {
            if let Decision::Edit { edited_action } = decision {
                let malformed = |error: Error| {
                    error
                        .clone()
                        .because(format!("{}; the request is still pending", error.reason()))
                };
                self.settings
                    .catalog
                    .request(&edited_action.name, &edited_action.args)
                    .map_err(malformed)?;
            }
        }
        if let Some(claim) = &mut claim {
            claim.note(plan).await?;
        }
        for ((call, _), decision) in plan.asking().zip(&answer.decisions) {
            let told = self
                .guard
                .notify(
                    &self.settings.catalog.event(&call.name, &call.args),
                    Moment::Decided(&decision.kind().to_string()),
                )
                .await;
            if let (Err(_), Some(claim)) = (&told, &mut claim) {
                claim.store(plan, Status::Pending).await?;
            }
            told?;
        }
        plan.decide(answer);
        let progress = self.drive(plan, claim).await?;
        // A failure to tell of a new pause must not strand the claimed plan.
        _ = self.announce(&progress).await;
        Ok(progress)
    }

    /// Tells the hooks of each call that waits.
    async fn announce(&self, progress: &Progress) -> Result<()> {
        if let Progress::Paused(plan) = progress {
            for (call, review) in plan.asking() {
                let waits = Error::new(ErrorKind::ApprovalRequired, "waits for a person")
                    .by_rule(review.rule());
                self.guard
                    .notify(
                        &self.settings.catalog.event(&call.name, &call.args),
                        Moment::Failed(&waits),
                    )
                    .await?;
            }
        }
        Ok(())
    }

    fn store(&self) -> Result<&Checkpointer> {
        let reason = "this agent has no checkpointer; give it one, or hold its plans with `start` and `apply`";
        self.settings
            .checkpointer
            .as_ref()
            .ok_or_else(|| Error::new(ErrorKind::InvalidConfig, reason))
    }

    fn is_gated(&self, call: &ToolCall) -> bool {
        matches!(self.settings.interrupt_on.get(&call.name), Some(Gate::Ask(_)))
    }
}
