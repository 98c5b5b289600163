//! Calls that come one by one and at the same time, so that many can wait at once.

use leashfs_backends::{Call, Error, ErrorKind, Result, Version};

use super::{Agent, Answer, Interrupt, Progress, Status, ToolCall, ToolResult};

/// An agent on one thread, for a front end whose calls don't come in batches.
///
/// A thread holds one paused batch, so each call that pauses waits on a side thread of its own,
/// where [`Agent::resume`] can answer it too. The same question again finds the same side thread.
#[derive(Clone)]
pub struct Conversation {
    agent: Agent,
    thread: String,
}

/// How far one call got.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Turn {
    /// It has its result.
    Done(Box<ToolResult>),
    /// It waits for a person.
    Waits(Box<Question>),
}

/// A call that waits for a person.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Question {
    /// The call as the model made it.
    pub call: ToolCall,
    /// The side thread on which it waits.
    pub thread: String,
    /// What to ask. It holds one request.
    pub interrupt: Interrupt,
}

impl Conversation {
    /// The calls of `agent` on `thread`.
    pub fn new(agent: Agent, thread: &str) -> Self {
        Self { agent: agent.on_thread(thread), thread: thread.into() }
    }

    /// Runs one call, or pauses it.
    pub async fn call(&self, call: ToolCall) -> Result<Turn> {
        let plan = match self.agent.start([call.clone()]).await? {
            Progress::Paused(plan) => plan,
            done => return Turn::of(done, call, &self.thread),
        };
        let question = serde_json::to_vec(&plan.steps).map_err(std::io::Error::from)?;
        let mut side = format!("{}.{}", self.thread, &Version::of(&question).to_string()[..12]);
        let held = match self.agent.hold(&side, &plan).await {
            // Its twin got there first, or is being resumed.
            Err(error) if error.kind() == ErrorKind::WrongThread => {
                side = format!("{}.{}", self.thread, plan.id);
                self.agent.hold(&side, &plan).await
            }
            held => held,
        };
        if let Err(error) = &held {
            self.agent.withdraw_pause(&plan, error).await;
        }
        Turn::of(Progress::Paused(held?), call, &side)
    }

    /// Answers a question. It can be answered once, and only while things are as it showed them.
    pub async fn answer(&self, question: &Question, answer: impl Into<Answer>) -> Result<Turn> {
        let answer = Answer { id: Some(question.interrupt.id.clone()), ..answer.into() };
        let progress = self.agent.resume(&question.thread, answer).await?;
        if matches!(progress, Progress::Done(_)) {
            // The caller gets the result, so the receipt would only pile up.
            _ = self.agent.store()?.forget(&question.thread).await;
        }
        Turn::of(progress, question.call.clone(), &question.thread)
    }

    /// For the model: why a question got no answer here, and what has become of its call.
    pub async fn unanswered(&self, question: &Question, why: &str) -> Error {
        let Question { call, thread, .. } = question;
        let standing = match async { self.agent.store()?.get(thread).await }.await {
            Err(error) => return error,
            Ok(Some(stored)) if stored.status == Status::Pending => format!(
                "Nothing was changed. The request stays pending until the user answers it with \
                 `leashfs --thread {thread} resume`. Tell them so; only they may decide."
            ),
            Ok(Some(stored)) if stored.status == Status::Finished => {
                format!("A person decided it elsewhere ({}).", stored.plan.summary())
            }
            Ok(_) => "It is no longer pending. Check whether it ran before you repeat it.".into(),
        };
        // The paths as the model gave them: those of the question are for the reviewer.
        let paths = self.agent.paths(call);
        let paths: String = paths.iter().map(|path| format!(" {path}")).collect();
        let reason =
            format!("{}{paths} needs a person's approval, but {why}. {standing}", call.name);
        Error::new(ErrorKind::ApprovalRequired, reason)
    }

    /// See [`Agent::with_call`].
    #[must_use]
    pub fn with_call(&self, call: Call) -> Self {
        Self { agent: self.agent.with_call(call), thread: self.thread.clone() }
    }
}

impl Turn {
    fn of(progress: Progress, call: ToolCall, thread: &str) -> Result<Self> {
        match progress {
            Progress::Paused(plan) => Ok(Self::Waits(Box::new(Question {
                call,
                thread: thread.into(),
                interrupt: plan.interrupt(),
            }))),
            Progress::Done(results) => match <[_; 1]>::try_from(results) {
                Ok([result]) => Ok(Self::Done(result.into())),
                Err(_) => Err(Error::new(ErrorKind::WrongThread, "that thread held a whole batch")),
            },
        }
    }
}
