//! Which tools wait for a person, and what the person may decide.

use std::{collections::BTreeMap, fmt};

use serde::{
    Deserialize, Deserializer, Serialize,
    de::{self, MapAccess, value::MapAccessDeserializer},
};

use super::ToolCall;

/// The gate of each tool, by name. In JSON and TOML a gate is `true`, `false` or `{allowed_decisions}`.
pub type InterruptOn = BTreeMap<String, Gate>;

/// Whether every call of a tool waits for a person.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Gate {
    /// Only the rules can pause it.
    Open,
    /// It waits for one of these decisions.
    Ask(Vec<DecisionKind>),
}

/// The four things that a person can decide.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DecisionKind {
    /// See [`Decision::Approve`].
    Approve,
    /// See [`Decision::Edit`].
    Edit,
    /// See [`Decision::Reject`].
    Reject,
    /// See [`Decision::Respond`].
    Respond,
}

/// A person's answer to one request, in LangChain's JSON shape.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Written", into = "Written")]
pub enum Decision {
    /// Run the call as it was shown.
    Approve,
    /// Run it, and allow its [scopes](super::ActionRequest::scopes) in the project's settings from
    /// now on. In JSON it is `{"type": "approve", "always": true}`.
    ApproveAlways,
    /// Run this call in its place. The rules judge it afresh.
    Edit {
        /// The new call.
        edited_action: ToolCall,
    },
    /// Don't run it. The model gets an error.
    Reject {
        /// Why, for the model.
        message: Option<String>,
    },
    /// Don't run it. The model gets this text as the result.
    Respond {
        /// The text.
        message: String,
    },
}

/// Read strictly, so that an `approve` that carries an edit is not taken as a plain approval.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a decision such as {\"type\": \"approve\"}")]
struct Written {
    r#type: DecisionKind,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    always: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    edited_action: Option<ToolCall>,
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<String>,
}

impl DecisionKind {
    /// All four.
    pub const ALL: [Self; 4] = [Self::Approve, Self::Edit, Self::Reject, Self::Respond];
}

impl Decision {
    /// Which of the four it is.
    pub fn kind(&self) -> DecisionKind {
        match self {
            Self::Approve | Self::ApproveAlways => DecisionKind::Approve,
            Self::Edit { .. } => DecisionKind::Edit,
            Self::Reject { .. } => DecisionKind::Reject,
            Self::Respond { .. } => DecisionKind::Respond,
        }
    }
}

impl TryFrom<Written> for Decision {
    type Error = &'static str;

    fn try_from(written: Written) -> Result<Self, Self::Error> {
        match (written.r#type, written.edited_action, written.message) {
            (DecisionKind::Approve, None, None) if written.always => Ok(Self::ApproveAlways),
            (DecisionKind::Approve, None, None) => Ok(Self::Approve),
            (DecisionKind::Edit | DecisionKind::Reject | DecisionKind::Respond, ..)
                if written.always =>
            {
                Err("only `approve` takes `always`")
            }
            (DecisionKind::Edit, Some(edited_action), None) => Ok(Self::Edit { edited_action }),
            (DecisionKind::Reject, None, message) => Ok(Self::Reject { message }),
            (DecisionKind::Respond, None, Some(message)) => Ok(Self::Respond { message }),
            (DecisionKind::Approve, ..) => {
                Err("`approve` takes nothing but its `type` and `always`")
            }
            (DecisionKind::Edit, ..) => {
                Err("`edit` takes an `edited_action` with `name` and `args`, and nothing else")
            }
            (DecisionKind::Reject, ..) => Err("`reject` takes only a `message`"),
            (DecisionKind::Respond, ..) => Err("`respond` takes a `message`, and nothing else"),
        }
    }
}

impl From<Decision> for Written {
    fn from(decision: Decision) -> Self {
        let (r#type, always) = (decision.kind(), decision == Decision::ApproveAlways);
        let (edited_action, message) = match decision {
            Decision::Approve | Decision::ApproveAlways => (None, None),
            Decision::Edit { edited_action } => (Some(edited_action), None),
            Decision::Reject { message } => (None, message),
            Decision::Respond { message } => (None, Some(message)),
        };
        Self { r#type, always, edited_action, message }
    }
}

impl fmt::Display for DecisionKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl Gate {
    /// The tools that make the changes of other tools, and those others.
    pub const HEIRS: [(&str, &[&str]); 5] = [
        ("execute", &["write_file", "edit_file", "delete"]),
        ("multi_edit", &["edit_file"]),
        ("mkdir", &["write_file"]),
        ("copy", &["write_file"]),
        ("move", &["write_file", "delete"]),
    ];

    /// The gate that holds for `tool`. One of the [`HEIRS`](Self::HEIRS) that has none of its own
    /// is gated like the tools whose changes it makes, or it would be a way round them.
    pub fn of(gates: &InterruptOn, tool: &str) -> Self {
        let sources = Self::HEIRS.iter().filter(|(heir, _)| *heir == tool).flat_map(|it| it.1);
        let inherited = || sources.filter_map(|&it| gates.get(it)).fold(Self::Open, Self::and);
        gates.get(tool).cloned().unwrap_or_else(inherited)
    }

    /// The gate that asks where either does, and allows what both do.
    #[must_use]
    pub fn and(self, other: &Self) -> Self {
        match (self, other) {
            (Self::Ask(ours), Self::Ask(theirs)) => {
                Self::Ask(ours.into_iter().filter(|kind| theirs.contains(kind)).collect())
            }
            (Self::Open, other) => other.clone(),
            (ours, Self::Open) => ours,
        }
    }
}

impl From<bool> for Gate {
    fn from(asks: bool) -> Self {
        if asks { Self::Ask(DecisionKind::ALL.into()) } else { Self::Open }
    }
}

impl<'de> Deserialize<'de> for Gate {
    // By hand, because an untagged enum would lose the cause of an error.
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(GateVisitor)
    }
}

struct GateVisitor;

impl<'de> de::Visitor<'de> for GateVisitor {
    type Value = Gate;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("true, false or { allowed_decisions = [...] }")
    }

    fn visit_bool<E>(self, asks: bool) -> Result<Gate, E> {
        Ok(asks.into())
    }

    fn visit_map<M: MapAccess<'de>>(self, map: M) -> Result<Gate, M::Error> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Table {
            allowed_decisions: Vec<DecisionKind>,
        }
        Table::deserialize(MapAccessDeserializer::new(map))
            .map(|table| Gate::Ask(table.allowed_decisions))
    }
}
