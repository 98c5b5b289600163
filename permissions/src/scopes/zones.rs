//! Which scope a host path has, and the scopes of all mounts as path rules.

use std::path::{Path, PathBuf};

use leashfs_backends::{Mount, Result, Scope, VPath, links_to, pattern::Pattern, real_path};

use super::Permissions;
use crate::{Mode, Operation, Policy, Rule};

/// A part of the host, as the scopes divide it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Zone {
    Cwd,
    Tmp,
    Outside,
}

/// The folders of each zone, with links resolved. The first that holds a path decides.
pub(crate) struct Zones(Vec<(PathBuf, Zone)>);

impl Zone {
    pub fn scope(self, operation: Operation) -> Scope {
        match (operation, self) {
            (Operation::Read, Self::Cwd) => Scope::ReadInCwd,
            (Operation::Read, Self::Tmp) => Scope::ReadInTmp,
            (Operation::Read, Self::Outside) => Scope::ReadOutCwd,
            (Operation::Write, Self::Cwd) => Scope::WriteInCwd,
            (Operation::Write, Self::Tmp) => Scope::WriteInTmp,
            (Operation::Write, Self::Outside) => Scope::WriteOutCwd,
            (Operation::Delete, Self::Cwd) => Scope::DeleteInCwd,
            (Operation::Delete, _) => Scope::DeleteOutCwd,
        }
    }
}

impl Zones {
    pub fn new(project: &Path, added: &[PathBuf]) -> Self {
        let named = Vec::from_iter(added.iter().map(|it| project.join(it)).chain([project.into()]));
        let real = Vec::from_iter(named.iter().map(|folder| real_path(folder)));
        // An agent can make links where it works, and one in an added folder's place would add any other.
        let is_writable = |link: &PathBuf| real.iter().any(|folder| link.starts_with(folder));
        let working = named.into_iter().filter(|folder| !links_to(folder).iter().any(is_writable));
        let rest =
            [("/tmp", Zone::Tmp), ("/private/tmp", Zone::Tmp)].map(|(it, zone)| (it.into(), zone));
        let all = working.map(|folder| (folder, Zone::Cwd)).chain(rest);
        Self(all.map(|(folder, zone)| (real_path(&folder), zone)).collect())
    }

    pub fn of(&self, real: &Path) -> Zone {
        self.0.iter().find(|(folder, _)| real.starts_with(folder)).map_or(Zone::Outside, |it| it.1)
    }

    /// The zones of a folder and of all that it holds.
    pub fn within(&self, real: &Path) -> Vec<Zone> {
        let inside = self.0.iter().map(|it| it.0.as_path()).filter(|it| it.starts_with(real));
        inside.chain([real]).map(|folder| self.of(folder)).collect()
    }

    /// Rules that give each real path of the tree the verdict of its scope.
    pub fn policy(&self, permissions: &Permissions, mounts: &[Mount]) -> Result<Policy> {
        let mut rules = Vec::new();
        // A mount comes before the one that it lies in.
        for mount in mounts.iter().rev() {
            let Some(host) = &mount.host else {
                rules.push(rule(Mode::Allow, Operation::ALL, &mount.path)?);
                continue;
            };
            let rest = self.of(host);
            // A zone that holds the whole mount wins over those that come after it.
            let earlier = self.0.iter().take_while(|(folder, _)| !host.starts_with(folder));
            let inside = earlier.filter_map(|(folder, zone)| {
                let below = format!("/{}", folder.strip_prefix(host).ok()?.to_string_lossy());
                Some((mount.path.join(&below.parse().ok()?), *zone))
            });
            for (path, zone) in inside.chain([(mount.path.clone(), rest)]) {
                // A rule on writes is on deletes too, so theirs comes first.
                for operation in [Operation::Delete, Operation::Write, Operation::Read] {
                    let scope = zone.scope(operation);
                    let mut rule = rule(permissions.mode_of(scope), [operation], &path)?;
                    (rule.name, rule.scope) = (format!("the scope {scope}"), Some(scope));
                    rules.push(rule);
                }
            }
        }
        Ok(Policy::of_named(rules))
    }
}

/// A rule on `path` and all below it.
fn rule(mode: Mode, operations: impl IntoIterator<Item = Operation>, path: &VPath) -> Result<Rule> {
    let top = Pattern::escape(path);
    let below = format!("{}/**", top.trim_end_matches('/'));
    Rule::new(mode, operations, [below].into_iter().chain((!path.is_root()).then_some(top)))
}
