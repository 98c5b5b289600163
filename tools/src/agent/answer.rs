//! Taking a person's answer into a plan.

use leashfs_backends::{Error, ErrorKind, Moment, Result};

use super::{
    Agent, Always, Answer, Decision, DecisionKind, Plan, ToolCall,
    plan::{Stage, Step},
    review::Review,
};
use crate::{Outcome, Reply};

impl Agent {
    /// The plan with the answer recorded, if the answer fits.
    pub(super) fn decide(&self, plan: &Plan, answer: &Answer) -> Result<Plan> {
        if plan.agent() != self.guard.agent() {
            let owner =
                plan.agent().map_or("the main agent".into(), |name| format!("the agent `{name}`"));
            let reason = format!("this request belongs to {owner}, whose rules must judge it");
            return Err(Error::new(ErrorKind::WrongThread, reason));
        }
        if let Some(reason) = misfit(plan, answer) {
            return Err(still_pending(Error::new(ErrorKind::InvalidArgument, reason)));
        }
        let (mut decided, mut decisions) = (plan.clone(), answer.decisions.iter());
        for step in &mut decided.steps {
            if let Stage::Asking(review) = &step.stage
                && let Some(decision) = decisions.next()
            {
                if let Decision::Edit { edited_action: ToolCall { name, args, .. } } = decision {
                    self.catalog().request(name, args).map_err(still_pending)?;
                }
                step.decide(review.clone(), decision.clone());
            }
        }
        Ok(decided)
    }

    /// Tells the hooks of each decision, and then puts each "always" into the settings.
    pub(super) async fn record_decisions(&self, asked: &Plan, answer: &Answer) -> Result<()> {
        let decided = || asked.asking().zip(&answer.decisions);
        for ((call, _), decision) in decided() {
            let word = if *decision == Decision::ApproveAlways {
                "always".into()
            } else {
                decision.kind().to_string()
            };
            self.tell_hooks(call, Moment::Decided(&word)).await?;
        }
        for ((_, review), _) in decided().filter(|(_, it)| **it == Decision::ApproveAlways) {
            self.allow_always(review).await?;
        }
        Ok(())
    }
}

impl Step {
    fn decide(&mut self, shown: Review, decision: Decision) {
        match decision {
            Decision::Approve | Decision::ApproveAlways => self.stage = Stage::Approved(shown),
            Decision::Edit { edited_action } => {
                // The person saw no question about another tool, so its own gate still applies.
                let is_same_tool = edited_action.name == self.call.name;
                self.stage = if is_same_tool { Stage::Edited(shown) } else { Stage::Queued };
                self.call = ToolCall { id: self.call.id.take(), ..edited_action };
            }
            Decision::Reject { message } => {
                let why = message.map_or(String::new(), |message| format!(": {message}"));
                let reason = format!("a person rejected this call, so it did not run{why}");
                self.finish(Err(Error::new(ErrorKind::Rejected, reason)));
            }
            Decision::Respond { message: text } => {
                self.finish(Ok(Reply { outcome: Outcome::Text { text }, budget: usize::MAX }));
            }
        }
    }
}

/// What is wrong, unless `answer` has one allowed decision for each request.
fn misfit(plan: &Plan, answer: &Answer) -> Option<String> {
    let (asked, given) = (plan.asking().count(), answer.decisions.len());
    if answer.id.as_ref().is_some_and(|id| *id != plan.id) {
        return Some("this answers an earlier question; look at the present one".into());
    } else if asked != given {
        return Some(format!(
            "give one decision for each request: {asked} expected, {given} given"
        ));
    }
    plan.asking().zip(&answer.decisions).find_map(|((call, review), decision)| {
        let (kind, allowed) = (decision.kind(), &review.allowed_decisions);
        Some(match (decision, &review.always) {
            (Decision::ApproveAlways, Some(Always::NotOffered(why))) => {
                format!("\"always\" is not offered: {why}")
            }
            (Decision::ApproveAlways, None) => {
                "\"always\" is not offered: no scope asks here".into()
            }
            _ if allowed.contains(&kind) => return None,
            _ => {
                let allowed = Vec::from_iter(allowed.iter().map(DecisionKind::to_string));
                format!("`{kind}` is not allowed for {}, only {}", call.name, allowed.join(", "))
            }
        })
    })
}

pub(super) fn still_pending(error: Error) -> Error {
    let reason = format!("{}; the request is still pending", error.reason());
    error.because(reason)
}
