//! The mistakes in `interrupt_on` and in subagents.

use toml::Spanned;

use crate::{
    Config, Diagnostic, Label, Place,
    config::{agents::Subagent, tables::Gates},
    tools::Gate,
};

/// A gated tool, another that gets round its gate, and how.
const TWINS: [(&str, &str, &str); 3] = [
    ("edit_file", "write_file", "can make the same change"),
    ("write_file", "edit_file", "can make the same change to a file that exists"),
    ("read_file", "grep", "can show the same lines"),
];

/// The ways round the gates of the main agent, or round those that a subagent has of its own.
pub(super) fn gates(config: &Config, subagent: Option<&Subagent>) -> Vec<Diagnostic> {
    if subagent.is_some_and(|subagent| subagent.gates.is_none()) {
        return Vec::new();
    }
    let gates = config.gates_of(subagent);
    let label = |tool: &Spanned<String>, note: &str| {
        let place = Place {
            file: config.source.name.clone(),
            line: config.source.line(&tool.span()),
            span: tool.span(),
        };
        Label {
            owner: "interrupt_on".into(),
            text: tool.get_ref().clone(),
            note: note.into(),
            place: Some(place),
        }
    };
    let mut found = Vec::new();
    for (tool, twin, how) in TWINS {
        if let (Some(tool), None) = (gated(&gates, tool), gated(&gates, twin)) {
            let warning = Diagnostic::warning(
                "ungated-twin",
                format!("{tool} waits for a person, but {twin} {how} and does not"),
            );
            found.push(
                warning.label(label(tool, "this is gated")).help(format!("add `{twin} = true`")),
            );
        }
    }
    found
}

/// Where a subagent may do what its parent may not.
pub(super) fn gains(config: &Config, subagent: &Subagent) -> Vec<Diagnostic> {
    let name = format!("the agent `{}`", subagent.name);
    let own = subagent.policy.as_ref().filter(|_| !subagent.narrows);
    let mut found = own
        .map_or(Vec::new(), |own| config.policy.compare(own).diagnostics("the main agent", &name));
    let own = config.gates_of(Some(subagent));
    for tool in config.gates.keys().map(Spanned::get_ref) {
        if gated(&config.gates, tool).is_some() && gated(&own, tool).is_none() {
            let warning = Diagnostic::warning(
                "ungated-subagent",
                format!("{name} calls {tool} without the approval that the main agent needs"),
            );
            found.push(
                warning.help(format!(
                    "add `{tool} = true` to its interrupt_on, or set `narrow = true`"
                )),
            );
        }
    }
    found
}

fn gated<'a>(gates: &'a Gates, tool: &str) -> Option<&'a Spanned<String>> {
    gates
        .iter()
        .find(|(name, gate)| name.get_ref() == tool && **gate != Gate::Open)
        .map(|(name, _)| name)
}
