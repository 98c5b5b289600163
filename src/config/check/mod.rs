//! The mistakes in a configuration: those in its rules, and those that take the mounts to see.

mod against;
mod agents;
mod links;
mod mounts;
mod survey;
#[cfg(test)]
mod tests;

use std::{path::Path, sync::Arc};

use serde::Serialize;

use self::survey::Survey;
use super::{Config, source::Source, tables::Tables};
use crate::{Composite, Diagnostic, Filesystem, Label, Policy, Result, Severity};

/// What [`Config::check`] found, with the files that it points into.
#[derive(Debug, Clone, Serialize)]
pub struct Findings {
    /// The errors, and then the warnings.
    pub diagnostics: Vec<Diagnostic>,
    #[serde(skip)]
    sources: Vec<Arc<Source>>,
}

impl Config {
    /// Looks for mistakes. It walks the mounts for links and folders, so it is not for every start.
    pub async fn check(&self) -> Findings {
        let own = self.subagents.iter().filter_map(|subagent| subagent.policy.as_ref());
        let policies = Vec::from_iter([&self.policy].into_iter().chain(own));
        let survey = Survey::of(&policies, &self.mounts).await;
        let (links, mounts) =
            (links::resolve(&self.mounts, &survey.links).await, self.mounts.mounts());
        let mut diagnostics = Vec::new();
        for policy in policies {
            diagnostics.extend(policy.check_with_folders(&survey.folders).into_iter().map(
                |mut found| {
                    if self.allows_holes {
                        found.severity = Severity::Warning;
                    }
                    found
                },
            ));
            diagnostics.extend(self.refusal(policy));
            diagnostics.extend(mounts::stray_patterns(policy, &mounts));
            diagnostics.extend(mounts::shared_folders(policy, &mounts));
            diagnostics.extend(links.iter().filter_map(|link| link.warning(policy)));
        }
        diagnostics.extend(survey.unsearched());
        diagnostics.extend(agents::gates(self, None));
        for subagent in &self.subagents {
            diagnostics.extend(agents::gates(self, Some(subagent)));
            diagnostics.extend(agents::gains(self, subagent));
        }
        diagnostics.sort_by_key(|diagnostic| diagnostic.severity);
        Findings { diagnostics, sources: vec![self.source.clone()] }
    }

    /// Like [`check`](Self::check), and also warns of all that an agent may do here and not under
    /// the configuration in `file`. The mounts of that one are not opened, so it may lie anywhere.
    pub async fn check_against(&self, file: impl AsRef<Path>) -> Result<Findings> {
        let source = Source::read(file.as_ref())?;
        let tables = Tables::parse(&source)?;
        let old = Self::new(&source, &tables, Composite::new(), file.as_ref().into())?;
        let mut findings = self.check().await;
        findings.diagnostics.extend(against::gains(&old, self));
        if tables.deepcode.is_some() && self.scopes.is_none() {
            let message = format!(
                "{} obeys Deep Code's settings, and {} does not",
                source.name, self.source.name
            );
            let help = "unless that is meant, add its [deepcode] table";
            findings.diagnostics.push(Diagnostic::warning("wider", message).help(help));
        }
        findings.sources.push(old.source);
        Ok(findings)
    }

    /// Why no guard is built on `policy`, holes aside.
    fn refusal(&self, policy: &Policy) -> Option<Diagnostic> {
        let guard = self.builder().without_policies().policy(policy.clone());
        let reason = guard.allow_holes().build().err()?.to_string();
        let named = (policy.rules().iter())
            .flat_map(|rule| {
                (0..rule.paths().len()).map(|index| Label::on_pattern(rule, index, ""))
            })
            .find(|it| reason.contains(&format!("`{}` of {} ", it.text, it.owner)));
        Some(named.into_iter().fold(Diagnostic::error("cannot-hold", reason), Diagnostic::label))
    }
}

impl Findings {
    /// How many have this severity.
    pub fn count(&self, severity: Severity) -> usize {
        self.diagnostics.iter().filter(|diagnostic| diagnostic.severity == severity).count()
    }

    /// Draws them as a compiler would, and sums them up. No text of a file can steer a terminal.
    pub fn draw(&self, in_colour: bool) -> String {
        let drawn =
            self.diagnostics.iter().map(|it| super::draw::diagnostic(it, &self.sources, in_colour));
        let counted = |severity, noun| match self.count(severity) {
            0 => format!("no {noun}s"),
            1 => format!("1 {noun}"),
            count => format!("{count} {noun}s"),
        };
        let (errors, warnings) =
            (counted(Severity::Error, "error"), counted(Severity::Warning, "warning"));
        Vec::from_iter(drawn.chain([format!("Found {errors} and {warnings}.")])).join("\n\n")
    }
}
