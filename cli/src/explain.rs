//! `leashfs explain`.

use leashfs::{Access, Config, Explanation, Mode, Result, Rule, VPath};
use serde_json::json;

use crate::{Status, console::Console};

pub async fn run(
    config: &Config,
    agent: Option<&str>,
    access: Access,
    asked: &VPath,
    console: &mut Console,
) -> Result<Status> {
    // A hole is just when people ask why.
    let guard = config.builder_for(agent)?.allow_holes().build()?;
    let Explanation { path, mode, rule, overridden, .. } = guard.explain(access, asked).await?;
    let is_gated = |tool: &&&str| mode != Mode::Deny && config.is_gated(agent, tool);
    let gated = Vec::from_iter(tools(access).iter().filter(is_gated));

    let mut lines = vec![match &rule {
        Some(rule) => format!("{mode} by {}", cite(rule)),
        None if overridden.is_empty() => format!("{mode} because no rule forbids it"),
        None => format!("{mode} because the rules could allow something below it"),
    }];
    lines.extend(overridden.iter().map(|rule| format!("overrides {}", cite(rule))));
    lines.extend((path != *asked).then(|| format!("{asked} leads through a link to {path}")));
    lines.extend(gated.iter().map(|tool| format!("interrupt_on makes {tool} wait for a person")));

    let describe = |rule: Option<&Rule>| json!({"name": rule.map(Rule::name), "rule": rule, "origin": rule.and_then(Rule::origin)});
    let mut json = describe(rule.as_ref());
    json["mode"] = json!(mode);
    json["path"] = json!(path);
    json["overridden"] = overridden.iter().map(Some).map(describe).collect();
    json["gated"] = json!(gated);
    Ok(console.report(&json, &lines.join("\n  ")))
}

fn tools(access: Access) -> &'static [&'static str] {
    match access {
        Access::Read => &["ls", "read_file", "glob", "grep"],
        Access::Write => &["write_file"],
        Access::Edit => &["edit_file"],
        Access::Delete => &["delete"],
        Access::Move => &["move"],
    }
}

fn cite(rule: &Rule) -> String {
    let place = rule.origin().map(|origin| format!(" ({}, line {})", origin.file, origin.line));
    format!("{}{}: {rule}", rule.name(), place.unwrap_or_default())
}
