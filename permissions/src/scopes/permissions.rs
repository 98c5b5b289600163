//! The `permissions` object of Deep Code's settings, and what it decides.

use std::path::PathBuf;

use leashfs_backends::Scope;
use serde::{Deserialize, Serialize};

use crate::Mode;

/// Which scopes are allowed, asked about and denied.
///
/// ```
/// use leashfs_backends::Scope::*;
/// use leashfs_permissions::{Mode, Permissions};
///
/// let permissions: Permissions = serde_json::from_str(r#"{"allow": ["read-in-cwd"], "defaultMode": "askAll"}"#)?;
/// assert_eq!(permissions.decide(&[ReadInCwd]), Mode::Allow);
/// assert_eq!(permissions.decide(&[ReadInCwd, Network]), Mode::Interrupt);
/// # Ok::<(), serde_json::Error>(())
/// ```
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(
    default,
    deny_unknown_fields,
    rename_all = "camelCase",
    expecting = "an object with allow, deny and ask"
)]
pub struct Permissions {
    /// What runs at once.
    pub allow: Vec<Scope>,
    /// What is refused.
    pub deny: Vec<Scope>,
    /// What waits for a person.
    pub ask: Vec<Scope>,
    /// What holds for the rest. Where it is not stated, that runs.
    pub default_mode: Option<DefaultMode>,
    /// More folders that count as the project, relative to it.
    pub add_working_dirs: Vec<PathBuf>,
}

/// What holds for a scope that no list names.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum DefaultMode {
    /// It runs.
    AllowAll,
    /// It waits for a person.
    AskAll,
}

impl Permissions {
    /// The verdict on a call that has all these scopes.
    pub fn decide(&self, scopes: &[Scope]) -> Mode {
        scopes.iter().map(|&scope| self.mode_of(scope)).max().unwrap_or(Mode::Allow)
    }

    pub(crate) fn mode_of(&self, scope: Scope) -> Mode {
        if self.deny.contains(&scope) {
            Mode::Deny
        } else if scope == Scope::Unknown || self.ask.contains(&scope) {
            Mode::Interrupt
        } else if self.allow.contains(&scope) || self.default_mode != Some(DefaultMode::AskAll) {
            Mode::Allow
        } else {
            Mode::Interrupt
        }
    }

    /// A user's permissions with a project's added.
    pub(super) fn merged(self, project: Self) -> Self {
        Self {
            allow: union(self.allow, project.allow),
            deny: union(self.deny, project.deny),
            ask: union(self.ask, project.ask),
            default_mode: project.default_mode.or(self.default_mode),
            add_working_dirs: union(self.add_working_dirs, project.add_working_dirs),
        }
    }
}

fn union<T: Clone + Ord>(first: Vec<T>, second: Vec<T>) -> Vec<T> {
    let mut seen = std::collections::BTreeSet::new();
    first.into_iter().chain(second).filter(|item| seen.insert(item.clone())).collect()
}
