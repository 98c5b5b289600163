//! The mistakes in a configuration: those in its rules, and those that take the mounts to see.

mod agents;
mod links;
mod mounts;

use std::sync::Arc;

use serde::Serialize;

use super::{Config, source::Source};
use crate::{Diagnostic, Filesystem, GuardBuilder, Mount, Policy, Severity};

/// What [`Config::check`] found, with the files that it points into.
#[derive(Debug, Clone, Serialize)]
pub struct Findings {
    /// The errors, and then the warnings.
    pub diagnostics: Vec<Diagnostic>,
    #[serde(skip)]
    sources: Vec<Arc<Source>>,
}

impl Config {
    /// Looks for mistakes. It walks the mounts for links, so it is not for every start.
    pub async fn check(&self) -> Findings {
        let mounts = self.mounts.mounts();
        let mut diagnostics = self.check_rules(&self.policy, self.builder(), &mounts).await;
        diagnostics.extend(agents::gates(self, None));
        for subagent in &self.subagents {
            if let Some(policy) = &subagent.policy {
                let guard = self.builder().without_policies().policy(policy.clone());
                diagnostics.extend(self.check_rules(policy, guard, &mounts).await);
            }
            diagnostics.extend(agents::gates(self, Some(subagent)));
            diagnostics.extend(agents::gains(self, subagent));
        }
        diagnostics.sort_by_key(|diagnostic| diagnostic.severity);
        Findings { diagnostics, sources: vec![self.source.clone()] }
    }

    /// Like [`check`](Self::check), and also warns of all that these rules permit and those of
    /// `baseline` do not.
    pub async fn check_against(&self, baseline: &Self) -> Findings {
        let mut findings = self.check().await;
        let comparison = baseline.policy.compare(&self.policy);
        findings
            .diagnostics
            .extend(comparison.diagnostics(&baseline.source.name, &self.source.name));
        findings.sources.push(baseline.source.clone());
        findings
    }

    async fn check_rules(
        &self,
        policy: &Policy,
        guard: GuardBuilder,
        mounts: &[Mount],
    ) -> Vec<Diagnostic> {
        let mut diagnostics = policy.check();
        if self.allows_holes {
            diagnostics.iter_mut().for_each(|hole| hole.severity = Severity::Warning);
        }
        if let Err(error) = guard.allow_holes().build() {
            diagnostics.push(Diagnostic::error("cannot-hold", error.to_string()));
        }
        diagnostics.extend(mounts::stray_patterns(policy, mounts));
        diagnostics.extend(mounts::shared_folders(policy, mounts));
        diagnostics.extend(links::to_open_files(policy, &self.mounts).await);
        diagnostics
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
