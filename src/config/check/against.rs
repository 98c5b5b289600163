//! What a configuration permits that an earlier one did not.

use super::agents::{gate_label, gated};
use crate::{Config, Diagnostic, Policy, config::agents::Subagent};

/// A subagent that `old` lacks is compared with its main agent. What a subagent only inherits from
/// the main agent is told once, of the main agent.
pub(super) fn gains(old: &Config, new: &Config) -> Vec<Diagnostic> {
    let (old_name, new_name) = (&old.source.name, &new.source.name);
    let mut found = old.policy.compare(&new.policy).diagnostics(old_name, new_name);
    found.extend(lost_gates((old, None), (new, None), new_name));
    for now in &new.subagents {
        let then = old.subagent_named(&now.name);
        let name = format!("the agent `{}` of {new_name}", now.name);
        let (own, limit) = match &now.policy {
            Some(own) if now.narrows => (own, new.policy.clone()),
            own => (own.as_ref().unwrap_or(&new.policy), Policy::default()),
        };
        let left_the_main_rules =
            then.is_none_or(obeys_the_main_rules) && !obeys_the_main_rules(now);
        let earlier = then.and_then(|then| then.policy.as_ref());
        for earlier in earlier.into_iter().chain(left_the_main_rules.then_some(&old.policy)) {
            found.extend(earlier.compare_within(own, &limit).diagnostics(old_name, &name));
        }
        if now.gates.is_some() || then.is_some_and(|then| then.gates.is_some()) {
            found.extend(lost_gates((old, then), (new, Some(now)), &name));
        }
    }
    found
}

fn obeys_the_main_rules(subagent: &Subagent) -> bool {
    subagent.narrows || subagent.policy.is_none()
}

fn lost_gates(
    (old, then): (&Config, Option<&Subagent>),
    (new, now): (&Config, Option<&Subagent>),
    name: &str,
) -> Vec<Diagnostic> {
    let (before, after) = (old.gates_of(then), new.gates_of(now));
    let gates = before.keys().filter_map(|tool| gated(&before, tool.get_ref()));
    let lost = gates.filter(|tool| gated(&after, tool.get_ref()).is_none()).map(|tool| {
        let message =
            format!("{name} permits {tool} without an approval, and {} does not", old.source.name);
        Diagnostic::warning("wider", message)
            .label(gate_label(old, tool))
            .help(format!("unless that is meant, add `{tool} = true` to its interrupt_on"))
    });
    lost.collect()
}
