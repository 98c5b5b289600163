//! The mistakes in `interrupt_on` and in subagents.

use toml::Spanned;

use crate::{
    Config, Diagnostic, Label, Place,
    config::{
        agents::{Subagent, plain},
        tables::Gates,
    },
    tools::Gate,
};

/// A gated tool, another that gets round its gate, and how.
const TWINS: [(&str, &str, &str); 6] = [
    ("multi_edit", "edit_file", "can make the same change"),
    ("copy", "write_file", "can make the same change"),
    ("move", "delete", "can remove the same entries"),
    ("edit_file", "write_file", "can make the same change"),
    ("write_file", "edit_file", "can make the same change to a file that exists"),
    ("read_file", "grep", "can show the same lines"),
];

impl Config {
    /// Whether `interrupt_on` makes each call of `tool` wait, for the main agent or the subagent `name`.
    pub fn is_gated(&self, name: Option<&str>, tool: &str) -> bool {
        let gates = self.gates_of(name.and_then(|name| self.subagent_named(name)));
        Gate::of(&plain(&gates), tool) != Gate::Open
    }

    pub(super) fn subagent_named(&self, name: &str) -> Option<&Subagent> {
        self.subagents.iter().find(|subagent| subagent.name == name)
    }
}

/// The ways round the gates of the main agent, or round those that a subagent has of its own.
pub(super) fn gates(config: &Config, subagent: Option<&Subagent>) -> Vec<Diagnostic> {
    if subagent.is_some_and(|subagent| subagent.gates.is_none()) {
        return Vec::new();
    }
    let gates = config.gates_of(subagent);
    let mut found = Vec::new();
    let heirs = Gate::HEIRS.into_iter().flat_map(|(heir, tools)| {
        tools.iter().map(move |&tool| (tool, heir, "can make the same change"))
    });
    for (tool, twin, how) in TWINS.into_iter().chain(heirs) {
        if let (Some(tool), Gate::Open) = (gated(&gates, tool), Gate::of(&plain(&gates), twin)) {
            let warning = Diagnostic::warning(
                "ungated-twin",
                format!("{tool} waits for a person, but {twin} {how} and does not"),
            );
            found
                .push(warning.label(gate_label(config, tool)).help(format!("add `{twin} = true`")));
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
        if let (Some(gate), Gate::Open) = (gated(&config.gates, tool), Gate::of(&plain(&own), tool))
        {
            let warning = Diagnostic::warning(
                "ungated-subagent",
                format!("{name} calls {tool} without the approval that the main agent needs"),
            );
            found.push(
                warning.label(gate_label(config, gate)).help(format!(
                    "add `{tool} = true` to its interrupt_on, or set `narrow = true`"
                )),
            );
        }
    }
    found
}

pub(super) fn gate_label(config: &Config, tool: &Spanned<String>) -> Label {
    let (source, span) = (&config.source, tool.span());
    Label {
        owner: "interrupt_on".into(),
        text: tool.get_ref().clone(),
        note: "this is gated".into(),
        place: Some(Place { file: source.name.clone(), line: source.line(&span), span }),
    }
}

pub(super) fn gated<'a>(gates: &'a Gates, tool: &str) -> Option<&'a Spanned<String>> {
    gates
        .iter()
        .find(|(name, gate)| name.get_ref() == tool && **gate != Gate::Open)
        .map(|(name, _)| name)
}
