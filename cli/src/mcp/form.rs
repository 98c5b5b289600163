//! The form that a person gets, and the decision in a filled one.

use leashfs::{
    Result,
    tools::{Always, Decision, DecisionKind, Interrupt, ToolCall},
};
use rmcp::model::{ElicitRequest, ElicitRequestParams, ElicitResult, ElicitationAction};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{approval::extend, prompt};

pub const UNFIT: &str = "the answer held no decision";

#[derive(Deserialize)]
struct Filled {
    decision: DecisionKind,
    #[serde(default)]
    always: bool,
    message: Option<String>,
    arguments: Option<String>,
}

/// The decision has no default, so a client that accepts every form approves nothing.
pub fn of(interrupt: &Interrupt) -> Result<ElicitRequest> {
    let allowed: Vec<_> =
        interrupt.review_configs.iter().flat_map(|config| &config.allowed_decisions).collect();
    let mut fields = json!({"decision": {"type": "string", "title": "Decision", "enum": allowed}});
    if allowed.iter().any(|kind| matches!(kind, DecisionKind::Reject | DecisionKind::Respond)) {
        let help = "For the model: why you reject the call, or what you respond in its place";
        fields["message"] = json!({"type": "string", "title": "Message", "description": help});
    }
    if allowed.contains(&&DecisionKind::Edit) {
        let help = "To edit the call: the arguments to change, as a JSON object";
        fields["arguments"] = json!({"type": "string", "title": "Arguments", "description": help});
    }
    if interrupt.action_requests.iter().all(|request| request.always == Some(Always::Offered)) {
        let help = "When you approve: allow these scopes in this project from now on";
        fields["always"] = json!({"type": "boolean", "title": "Always allow", "description": help, "default": false});
    }
    let schema = json!({"type": "object", "properties": fields, "required": ["decision"]});
    Ok(ElicitRequest::new(ElicitRequestParams::FormElicitationParams {
        meta: None,
        message: interrupt.action_requests.iter().map(|it| prompt::draw(it, false)).collect(),
        requested_schema: serde_json::from_value(schema).map_err(std::io::Error::from)?,
    }))
}

/// Fails with the reason why there is none.
pub fn decision(result: ElicitResult, interrupt: &Interrupt) -> Result<Decision, &'static str> {
    let filled: Filled = match result.action {
        ElicitationAction::Accept => {
            serde_json::from_value(result.content.unwrap_or_default()).map_err(|_| UNFIT)?
        }
        ElicitationAction::Decline => return Ok(Decision::Reject { message: None }),
        _ => return Err("the question was dismissed"),
    };
    let given = |field: Option<String>| field.filter(|text| !text.trim().is_empty());
    match (filled.decision, given(filled.message), given(filled.arguments)) {
        (DecisionKind::Approve, _, None) if filled.always => Ok(Decision::ApproveAlways),
        (DecisionKind::Approve, _, None) => Ok(Decision::Approve),
        (DecisionKind::Approve, ..) => Err("the answer both approved and edited the call"),
        (DecisionKind::Reject, message, _) => Ok(Decision::Reject { message }),
        (DecisionKind::Respond, Some(message), _) => Ok(Decision::Respond { message }),
        (DecisionKind::Respond, ..) => Err("the response had no message"),
        (DecisionKind::Edit, _, changes) => {
            let changes = serde_json::from_str(&changes.unwrap_or_default())
                .map_err(|_| "the edited arguments were no JSON object")?;
            let request = interrupt.action_requests.first().ok_or(UNFIT)?;
            let mut edited_action = ToolCall::new(&request.name, request.args.clone());
            extend(&mut edited_action.args, Value::Object(changes));
            Ok(Decision::Edit { edited_action })
        }
    }
}
