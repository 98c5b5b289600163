//! `leashfs explain`.

use leashfs::{Access, Explanation, GuardBuilder, Result, Rule};
use serde_json::json;

use crate::{Status, console::Console};

pub async fn run(
    guard: GuardBuilder,
    access: Access,
    path: &str,
    console: &mut Console,
) -> Result<Status> {
    // A hole is just when people ask why.
    let guard = guard.allow_holes().build()?;
    let Explanation { mode, rule, overridden, .. } = guard.explain(access, &path.parse()?).await?;
    let verdict = match &rule {
        Some(rule) => format!("{mode} by {}", cite(rule)),
        None => format!("{mode} because no rule forbids it"),
    };
    let others = overridden.iter().map(|rule| format!("\n  overrides {}", cite(rule)));
    let text: String = [verdict].into_iter().chain(others).collect();
    let overridden = overridden.iter().map(|rule| json!({"rule": rule, "origin": rule.origin()}));
    let origin = rule.as_ref().and_then(Rule::origin);
    let json = json!({"mode": mode, "rule": rule, "origin": origin, "overridden": Vec::from_iter(overridden)});
    Ok(console.report(&json, &text))
}

fn cite(rule: &Rule) -> String {
    let place = rule.origin().map(|origin| format!(" ({}, line {})", origin.file, origin.line));
    format!("{}{}: {rule}", rule.name(), place.unwrap_or_default())
}
