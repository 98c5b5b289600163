//! Building a guard, and refusing one that could not hold.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use leashfs_backends::{Error, ErrorKind, Filesystem, Mount, Result, VPath, links_to, real_path};

use super::{Guard, own_files};
use crate::{Hook, Mode, Operation, Policy, Rule, Scopes, audit::AuditLog};

/// Collects what a [`Guard`] enforces. A guard converts back into one, to derive another from it.
#[derive(Clone)]
pub struct GuardBuilder {
    inner: Arc<dyn Filesystem>,
    pub(super) policies: Vec<Policy>,
    pub(super) scopes: Option<Scopes>,
    pub(super) own_files: Vec<(PathBuf, &'static [Operation])>,
    databases: Vec<PathBuf>,
    allows_holes: bool,
    takes_commands: bool,
    pub(super) hooks: Vec<Arc<dyn Hook>>,
    pub(super) agent: Option<String>,
}

impl From<Guard> for GuardBuilder {
    fn from(guard: Guard) -> Self {
        Arc::unwrap_or_clone(guard.parts)
    }
}

impl GuardBuilder {
    pub(super) fn new(inner: Arc<dyn Filesystem>) -> Self {
        let databases = Vec::from_iter(inner.mounts().into_iter().flat_map(|it| it.database));
        let builder = Self {
            inner,
            policies: Vec::new(),
            scopes: None,
            own_files: Vec::new(),
            databases: Vec::new(),
            allows_holes: false,
            takes_commands: true,
            hooks: Vec::new(),
            agent: None,
        };
        databases.into_iter().fold(builder, Self::conceal_database)
    }

    /// Adds a policy. Of several, the strictest verdict holds.
    #[must_use]
    pub fn policy(mut self, policy: Policy) -> Self {
        self.policies.push(policy);
        self
    }

    /// Drops the policies added so far. Scopes, hooks and protected files stay.
    #[must_use]
    pub fn without_policies(mut self) -> Self {
        self.policies.clear();
        self
    }

    /// Also obeys these settings, and [conceals](Self::conceal) their files. The stricter verdict holds.
    #[must_use]
    pub fn scopes(self, scopes: Scopes) -> Self {
        let concealing = scopes.files().into_iter().fold(self, Self::conceal);
        Self { scopes: Some(scopes), ..concealing }
    }

    /// Stops obeying the settings. Their files stay concealed.
    #[must_use]
    pub fn without_scopes(self) -> Self {
        Self { scopes: None, ..self }
    }

    /// Refuses every command, so that a sandbox is a plain folder here and any rule can hold on it.
    #[must_use]
    pub fn without_commands(self) -> Self {
        Self { takes_commands: false, ..self }
    }

    /// The mounts below, as this guard serves them.
    pub(super) fn mounts(&self) -> Vec<Mount> {
        let served = |it: Mount| Mount { executes: it.executes && self.takes_commands, ..it };
        self.inner.mounts().into_iter().map(served).collect()
    }

    /// Adds a hook. Hooks run in the order added, and before the rules.
    #[must_use]
    pub fn hook(mut self, hook: impl Hook + 'static) -> Self {
        self.hooks.push(Arc::new(hook));
        self
    }

    /// Appends each call's verdict and each human decision to a host file, as JSON Lines, and
    /// [conceals](Self::conceal) that file. A call that can't be logged is refused.
    #[must_use]
    pub fn audit(self, host: impl Into<PathBuf>) -> Self {
        let host = host.into();
        self.conceal(&host).hook(AuditLog(host))
    }

    /// Names the subagent that the guard fences, for its hooks.
    #[must_use]
    pub fn agent(self, name: impl Into<String>) -> Self {
        Self { agent: Some(name.into()), ..self }
    }

    /// Whether a rule or a scope here, or in a guard below, can ask for an approval.
    pub fn can_pause(&self) -> bool {
        self.policies.iter().flat_map(Policy::rules).any(|rule| rule.mode() == Mode::Interrupt)
            || self.scopes.is_some()
            || self.mounts().iter().any(|it| it.pauses || it.is_shell())
    }

    /// Keeps a host file or folder from being changed or created through any mount, whatever the policies say.
    #[must_use]
    pub fn protect(mut self, host: impl Into<PathBuf>) -> Self {
        self.own_files.push((host.into(), &[Operation::Write]));
        self
    }

    /// Like [`protect`](Self::protect), and hides it too.
    #[must_use]
    pub fn conceal(mut self, host: impl Into<PathBuf>) -> Self {
        self.own_files.push((host.into(), &[Operation::Read, Operation::Write]));
        self
    }

    /// [Conceals](Self::conceal) a file of a database, which must not lie in a sandbox's folder.
    /// Those of the stores below are concealed without this.
    #[must_use]
    pub fn conceal_database(mut self, host: PathBuf) -> Self {
        self.databases.push(host.clone());
        self.conceal(host)
    }

    /// Takes the policies as they are, even if [`Policy::check`] finds a hole in one.
    #[must_use]
    pub fn allow_holes(mut self) -> Self {
        self.allows_holes = true;
        self
    }

    /// Builds the guard. Fails if a policy has a hole, or a shell could get round one of the rules.
    pub fn build(self) -> Result<Guard> {
        if !self.allows_holes
            && let Some(hole) = self.policies.iter().find_map(Policy::hole)
        {
            let reason = format!("the rules have a hole: {hole}");
            return Err(Error::new(ErrorKind::InvalidConfig, reason));
        }
        let mounts = self.mounts();
        self.policies
            .iter()
            .flat_map(Policy::rules)
            .try_for_each(|rule| ensure_out_of_shells_reach(rule, &mounts))?;
        self.databases.iter().try_for_each(|file| ensure_out_of_sandboxes(file, &mounts))?;
        let mut own_rules = Vec::new();
        for (host, operations) in &self.own_files {
            own_rules.extend(own_files::rules_for(host, operations, &mounts)?);
        }
        let policies = self.policies.iter().cloned().chain([Policy::of_named(own_rules)]);
        let passes = policies
            .filter(|policy| !policy.rules().is_empty())
            .flat_map(|policy| policy.passes)
            .collect();
        Ok(Guard {
            inner: self.inner.clone(),
            passes,
            compiled: Arc::default(),
            parts: Arc::new(self),
        })
    }
}

/// A database makes and removes files as it goes, so no mask could keep a command from them.
fn ensure_out_of_sandboxes(file: &Path, mounts: &[Mount]) -> Result<()> {
    let mut sandboxes = mounts.iter().filter(|it| it.is_shell()).filter_map(|it| it.host.as_ref());
    let places = || links_to(file).into_iter().chain([real_path(file)]);
    if sandboxes.any(|folder| places().any(|place| place.starts_with(folder))) {
        let reason = format!(
            "the database {} lies in the folder of the sandbox, whose commands could reach it; keep it elsewhere",
            file.display()
        );
        return Err(Error::new(ErrorKind::InvalidConfig, reason));
    }
    Ok(())
}

/// Commands go to the default mount, and no path rule binds them there.
fn ensure_out_of_shells_reach(rule: &Rule, mounts: &[Mount]) -> Result<()> {
    let Some(shell) = mounts.iter().find(|mount| mount.is_shell()) else {
        return Ok(());
    };
    let is_safe = |mount: &&Mount| {
        let shares_a_folder = mount
            .host
            .as_ref()
            .zip(shell.host.as_ref())
            .is_some_and(|(a, b)| a.starts_with(b) || b.starts_with(a));
        !mount.executes && !shares_a_folder
    };
    let lies_under_a_safe_route = |base: VPath| {
        mounts
            .iter()
            .filter(|mount| base.starts_with(&mount.path))
            .max_by_key(|mount| &mount.path)
            .filter(is_safe)
            .is_some()
    };
    let Some(pattern) =
        rule.paths().iter().find(|pattern| !pattern.bases().all(lies_under_a_safe_route))
    else {
        return Ok(());
    };
    let routes: Vec<_> =
        mounts.iter().filter(is_safe).map(|mount| mount.path.to_string()).collect();
    let fix = match routes.is_empty() {
        true => {
            "mount those files on a route that is no sandbox, and keep the patterns under it".into()
        }
        false => {
            format!("keep every pattern under a route that is no sandbox: {}", routes.join(", "))
        }
    };
    let cause = "the default backend executes commands, and a shell escapes path rules";
    Err(Error::new(
        ErrorKind::InvalidConfig,
        format!("the pattern `{pattern}` of {} can't hold: {cause}; {fix}", rule.name()),
    ))
}
