//! A batch of calls on its way through approval. Its stored form is described in `docs/formats.md`.

use leashfs_backends::{Error, Result, printable};
use serde::{Deserialize, Deserializer, Serialize, de::Error as _};
use serde_json::Value;

use super::{Interrupt, review::Review};
use crate::{Outcome, Reply};

const VERSION: u32 = 1;

/// One call that a model made.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolCall {
    /// The tool.
    pub name: String,
    /// Its arguments.
    pub args: Value,
    /// The framework's own id for the call, handed back with its result.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
}

/// What the model gets for one call.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolResult {
    /// The tool.
    pub name: String,
    /// The id of the call.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// The text for the model.
    pub content: String,
    /// Why the call did not succeed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<Error>,
    /// The typed result, if the tool ran since the batch last paused.
    #[serde(skip)]
    pub outcome: Option<Outcome>,
}

/// How far a batch got.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Progress {
    /// One result for each call, in order.
    Done(Vec<ToolResult>),
    /// A person must answer the plan's [`interrupt`](Plan::interrupt).
    Paused(Plan),
}

/// A paused batch. It serializes whole, and holds what the reviewer sees: keep it from the model.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Plan {
    #[serde(deserialize_with = "known_version")]
    version: u32,
    pub(super) id: String,
    pub(super) agent: Option<String>,
    pub(super) steps: Vec<Step>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Step {
    pub call: ToolCall,
    pub stage: Stage,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Stage {
    /// Needs no approval, as far as is known.
    Queued,
    Asking(Review),
    Approved(Review),
    /// The person replaced the call that this review showed.
    Edited(Review),
    /// Found in a stored plan, its outcome is unknown.
    Running,
    Done(Box<ToolResult>),
}

fn known_version<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u32, D::Error> {
    match u32::deserialize(deserializer)? {
        VERSION => Ok(VERSION),
        other => Err(D::Error::custom(format!(
            "it has format version {other}, and this leashfs reads {VERSION}; upgrade leashfs"
        ))),
    }
}

impl ToolCall {
    /// A call with no id.
    pub fn new(name: impl Into<String>, args: Value) -> Self {
        Self { name: name.into(), args, id: None }
    }
}

impl Plan {
    pub(super) fn new(agent: Option<&str>, calls: impl IntoIterator<Item = ToolCall>) -> Self {
        let steps = calls.into_iter().map(|call| Step { call, stage: Stage::Queued }).collect();
        Self { version: VERSION, id: String::new(), agent: agent.map(String::from), steps }
    }

    pub(super) fn renew_id(&mut self) {
        self.id = format!("{:016x}", fastrand::u64(..));
    }

    /// The subagent that made the calls, if one did.
    pub fn agent(&self) -> Option<&str> {
        self.agent.as_deref()
    }

    /// What to ask a person.
    pub fn interrupt(&self) -> Interrupt {
        let (action_requests, review_configs) =
            self.asking().map(|(call, review)| review.request(call)).unzip();
        Interrupt { id: self.id.clone(), action_requests, review_configs }
    }

    /// Each call's tool, and what is known of it: `not run`, `succeeded`, `failed` or `unknown`.
    pub fn outcomes(&self) -> impl Iterator<Item = (&str, &'static str)> {
        self.steps.iter().map(|step| {
            let outcome = match &step.stage {
                Stage::Running => "unknown",
                Stage::Done(result) if result.error.is_some() => "failed",
                Stage::Done(_) => "succeeded",
                _ => "not run",
            };
            (step.call.name.as_str(), outcome)
        })
    }

    /// The [`outcomes`](Self::outcomes) on one line.
    pub(super) fn summary(&self) -> String {
        let each = self.outcomes().map(|(tool, outcome)| format!("{}: {outcome}", printable(tool)));
        Vec::from_iter(each).join(", ")
    }

    pub(super) fn asking(&self) -> impl Iterator<Item = (&ToolCall, &Review)> {
        self.steps.iter().filter_map(|step| {
            if let Stage::Asking(review) = &step.stage { Some((&step.call, review)) } else { None }
        })
    }

    pub(super) fn has_begun(&self) -> bool {
        self.steps.iter().any(|step| matches!(step.stage, Stage::Done(_)))
    }

    /// Fails the calls that are left, so that the results of the others are not lost with them.
    pub(super) fn give_up(&mut self, cause: &Error) -> Progress {
        let error = Error::new(cause.kind(), format!("this call did not run: {cause}"));
        for step in self.steps.iter_mut().filter(|step| !matches!(step.stage, Stage::Done(_))) {
            step.finish(Err(error.clone()));
        }
        Progress::Done(self.take_results())
    }

    /// Keeps of a finished plan only what [`outcomes`](Self::outcomes) tells, and returns the results.
    pub(super) fn take_results(&mut self) -> Vec<ToolResult> {
        let results = self.steps.iter_mut().filter_map(|step| {
            step.call.args = Value::Null;
            let Stage::Done(result) = &mut step.stage else { return None };
            let error = result.error.as_ref().map(|error| Error::new(error.kind(), ""));
            let bare = ToolResult {
                name: result.name.clone(),
                id: None,
                content: String::new(),
                error,
                outcome: None,
            };
            Some(std::mem::replace(&mut **result, bare))
        });
        results.collect()
    }
}

impl Step {
    pub fn finish(&mut self, replied: Result<Reply>) {
        let (content, outcome, error) = match replied {
            Ok(reply) => (reply.text(), Some(reply.outcome), None),
            Err(error) => (format!("Error: {error}"), None, Some(error)),
        };
        self.stage = Stage::Done(Box::new(ToolResult {
            name: self.call.name.clone(),
            id: self.call.id.clone(),
            content,
            error,
            outcome,
        }));
    }
}
