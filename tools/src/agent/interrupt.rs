//! The question to a person, and their answer.

use leashfs_backends::{Scope, VPath};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Decision, DecisionKind};

/// The question to a person, in LangChain's JSON shape.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Interrupt {
    /// New each time that the batch pauses. See [`Answer::id`].
    pub id: String,
    /// The calls that need a decision, in order.
    pub action_requests: Vec<ActionRequest>,
    /// What may be decided of each.
    pub review_configs: Vec<ReviewConfig>,
}

/// A call that needs a decision.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct ActionRequest {
    /// The tool.
    pub name: String,
    /// Its arguments.
    pub args: Value,
    /// One sentence on why it waits.
    pub description: String,
    /// The rule that pauses it, or `interrupt_on`.
    pub rule: String,
    /// The guarded paths that it would touch.
    pub guarded: Vec<VPath>,
    /// A diff for a write or an edit, or the entries for a delete. It is raw text from files:
    /// pass each line through [`printable`](leashfs_backends::printable) for a terminal.
    pub preview: Option<String>,
    /// The scopes that ask for the approval.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub scopes: Vec<Scope>,
    /// Whether [`Decision::ApproveAlways`] can be given. `None` where no scope can have a say.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub always: Option<Always>,
}

/// Whether a request can be approved for good.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Always {
    /// It can.
    Offered,
    /// It can't, for this reason.
    NotOffered(String),
}

/// What may be decided of one request.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct ReviewConfig {
    /// The tool.
    pub action_name: String,
    /// The decisions that a resume accepts.
    pub allowed_decisions: Vec<DecisionKind>,
}

/// A person's answer to an [`Interrupt`]. A list of decisions converts into one.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(
    deny_unknown_fields,
    expecting = "an object such as {\"decisions\": [{\"type\": \"approve\"}]}"
)]
pub struct Answer {
    /// One for each request, in order.
    pub decisions: Vec<Decision>,
    /// The interrupt's id. With it, an answer that comes late or twice can't land on a newer question.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
}

impl<I: IntoIterator<Item = Decision>> From<I> for Answer {
    fn from(decisions: I) -> Self {
        Self { decisions: decisions.into_iter().collect(), id: None }
    }
}
