//! A batch of calls on its way through approval. Its stored form is described in `docs/formats.md`.

use leashfs_backends::{Error, ErrorKind, Guarded, Result, Scope, VPath, Version};
use serde::{Deserialize, Deserializer, Serialize, de::Error as _};
use serde_json::Value;

use super::{ActionRequest, Always, Answer, Decision, DecisionKind, Interrupt, ReviewConfig};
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

/// What a person is shown, and so what their approval covers.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Review {
    pub allowed_decisions: Vec<DecisionKind>,
    pub guarded: Vec<Guarded>,
    pub preview: Option<String>,
    pub basis: Option<Basis>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub scopes: Vec<Scope>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub always: Option<Always>,
}

/// What a change would replace.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Basis {
    /// With links resolved.
    pub path: VPath,
    /// Of the file, or of the entries to delete. `None` if nothing is there, or nothing that may be read.
    pub version: Option<Version>,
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

    pub(super) fn asking(&self) -> impl Iterator<Item = (&ToolCall, &Review)> {
        self.steps.iter().filter_map(|step| {
            if let Stage::Asking(review) = &step.stage { Some((&step.call, review)) } else { None }
        })
    }

    /// Fails unless `answer` has one allowed decision for each request.
    pub(super) fn check(&self, answer: &Answer) -> Result<()> {
        let invalid = |reason: String| {
            Err(Error::new(
                ErrorKind::InvalidArgument,
                format!("{reason}; the request is still pending"),
            ))
        };
        let (asked, given) = (self.asking().count(), answer.decisions.len());
        if answer.id.as_ref().is_some_and(|id| *id != self.id) {
            return invalid("this answers an earlier question; look at the present one".into());
        } else if asked != given {
            return invalid(format!(
                "give one decision for each request: {asked} expected, {given} given"
            ));
        }
        for ((call, review), decision) in self.asking().zip(&answer.decisions) {
            let kind = decision.kind();
            match &review.always {
                _ if *decision != Decision::ApproveAlways => {}
                Some(Always::Offered) => {}
                Some(Always::NotOffered(why)) => {
                    return invalid(format!("\"always\" is not offered: {why}"));
                }
                None => return invalid("\"always\" is not offered: no scope asks here".into()),
            }
            if !review.allowed_decisions.contains(&kind) {
                let allowed: Vec<_> =
                    review.allowed_decisions.iter().map(DecisionKind::to_string).collect();
                return invalid(format!(
                    "`{kind}` is not allowed for {}, only {}",
                    call.name,
                    allowed.join(", ")
                ));
            }
        }
        Ok(())
    }

    /// Records an answer that [`check`](Self::check) has passed.
    pub(super) fn decide(&mut self, answer: Answer) {
        let mut decisions = answer.decisions.into_iter();
        for step in &mut self.steps {
            let Stage::Asking(review) = step.stage.clone() else { continue };
            match decisions.next() {
                Some(Decision::Approve | Decision::ApproveAlways) => {
                    step.stage = Stage::Approved(review)
                }
                Some(Decision::Edit { edited_action }) => {
                    // The person saw no question about another tool, so its own gate still applies.
                    step.stage = if edited_action.name == step.call.name {
                        Stage::Edited(review)
                    } else {
                        Stage::Queued
                    };
                    step.call = ToolCall { id: step.call.id.take(), ..edited_action };
                }
                Some(Decision::Reject { message }) => {
                    let reason = message.map_or(String::new(), |message| format!(": {message}"));
                    step.finish(Err(Error::new(
                        ErrorKind::Rejected,
                        format!("a person rejected this call, so it did not run{reason}"),
                    )));
                }
                Some(Decision::Respond { message }) => step.finish(Ok(Reply {
                    outcome: Outcome::Text { text: message },
                    budget: usize::MAX,
                })),
                None => {}
            }
        }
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
            Ok(reply) => (reply.to_string(), Some(reply.outcome), None),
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

impl Review {
    pub fn rule(&self) -> &str {
        self.guarded.first().map_or("interrupt_on", |guarded| &guarded.rule)
    }

    /// The paths that it shows.
    pub fn paths(&self) -> impl Iterator<Item = VPath> {
        let guarded = self.guarded.iter().map(|guarded| &guarded.path);
        guarded.chain(self.basis.iter().map(|basis| &basis.path)).cloned()
    }

    /// Whether an approval of this review holds for `fresh`. An edited call may change another file.
    pub fn covers(&self, fresh: &Self, is_edited: bool) -> bool {
        let is_elsewhere = self.basis.as_ref().map(|basis| &basis.path)
            != fresh.basis.as_ref().map(|basis| &basis.path);
        let was_shown = |guarded: &Guarded| {
            self.guarded.binary_search_by(|shown| shown.path.cmp(&guarded.path)).is_ok()
        };
        (self.basis == fresh.basis || (is_edited && is_elsewhere))
            && fresh.guarded.iter().all(was_shown)
            && fresh.scopes.iter().all(|scope| self.scopes.contains(scope))
            && self.allowed_decisions.iter().all(|kind| fresh.allowed_decisions.contains(kind))
    }

    fn request(&self, call: &ToolCall) -> (ActionRequest, ReviewConfig) {
        let target =
            self.basis.as_ref().map_or(String::new(), |basis| format!(" on {}", basis.path));
        let request = ActionRequest {
            name: call.name.clone(),
            args: call.args.clone(),
            description: format!("{}{target} needs approval ({})", call.name, self.rule()),
            rule: self.rule().into(),
            guarded: self.guarded.iter().map(|guarded| guarded.path.clone()).collect(),
            preview: self.preview.clone(),
            scopes: self.scopes.clone(),
            always: self.always.clone(),
        };
        (
            request,
            ReviewConfig {
                action_name: call.name.clone(),
                allowed_decisions: self.allowed_decisions.clone(),
            },
        )
    }
}
