//! The verdicts that come from scopes: on paths, on commands, and on a framework's own tools.

use std::sync::{Arc, PoisonError};

use leashfs_backends::{
    Call, Command, Error, ErrorKind, Executed, Filesystem, Guarded, Mask, Mount, Result, Scope,
    VPath,
};

use super::Guard;
use crate::{Mode, Operation, Permissions, Policy, Rule, Scopes, policy::Pass, scopes::Zone};

/// The rules that the settings gave when they were last read.
pub(super) type Compiled = (Result<Permissions>, [Arc<Pass>; 2]);

impl Guard {
    /// The settings that it obeys, if any.
    pub fn scopes(&self) -> Option<&Scopes> {
        self.parts.scopes.as_ref()
    }

    /// Lets a call with these scopes run, or fails with a denial or with the approval that it needs.
    /// That is an approval of `/`. With no settings, only `network` and `unknown` need one.
    pub fn admit(&self, call: &Call, scopes: &[Scope]) -> Result<()> {
        admit_scopes(&self.permissions()?, call, scopes)
    }

    fn permissions(&self) -> Result<Permissions> {
        let without_settings =
            || Ok(Permissions { ask: vec![Scope::Network], ..Permissions::default() });
        self.scopes().map_or_else(without_settings, Scopes::permissions)
    }

    pub(super) async fn run_command(&self, call: &Call, mut command: Command) -> Result<Executed> {
        let shell = self.parts.mounts().into_iter().find(Mount::is_shell);
        let (folder, permissions) =
            (shell.ok_or_else(Error::cannot_execute)?.host, self.permissions()?);
        let zones = match (self.scopes(), folder) {
            (Some(scopes), Some(folder)) => scopes.zones(&permissions).within(&folder),
            _ => vec![Zone::Cwd],
        };
        // Whatever it declares, a command can read all of its folder, and one that may change it can change all.
        let of_the_folder = |operation| zones.iter().map(move |zone| zone.scope(operation));
        let mut judged = command.effects.clone();
        judged.extend(of_the_folder(Operation::Read));
        for operation in [Operation::Write, Operation::Delete] {
            let in_cwd = Zone::Cwd.scope(operation);
            if of_the_folder(operation).chain([in_cwd]).any(|scope| judged.contains(&scope)) {
                judged.extend(of_the_folder(operation));
                command.effects.push(in_cwd);
            }
        }
        admit_scopes(&permissions, call, &judged)?;
        command.network = judged.contains(&Scope::Network);
        command.masks.extend(self.parts.own_files.iter().map(|(host, operations)| Mask {
            host: host.clone(),
            hides: operations.contains(&Operation::Read),
        }));
        self.inner.execute(call, command).await
    }

    /// The scopes as path rules. Settings that have become malformed deny everything, and say why.
    pub(super) fn scope_passes(&self) -> Option<[Arc<Pass>; 2]> {
        let scopes = self.scopes()?;
        let now = scopes.permissions();
        let mut compiled = self.compiled.lock().unwrap_or_else(PoisonError::into_inner);
        compiled.take_if(|(then, _)| *then != now);
        let compile = || {
            let policy =
                now.clone().and_then(|it| scopes.zones(&it).policy(&it, &self.inner.mounts()));
            let denial =
                |error| Rule::denying_all(format!("settings that can't be obeyed ({error})"));
            (
                now.clone(),
                policy.unwrap_or_else(|error| Policy::of_named(vec![denial(error)])).passes,
            )
        };
        Some(compiled.get_or_insert_with(compile).1.clone())
    }
}

fn admit_scopes(permissions: &Permissions, call: &Call, scopes: &[Scope]) -> Result<()> {
    let mode = permissions.decide(scopes);
    let decides = |scope: &Scope| scopes.contains(scope) && permissions.mode_of(*scope) == mode;
    let deciding = Vec::from_iter(Scope::ALL.into_iter().filter(decides));
    let names = Vec::from_iter(deciding.iter().map(Scope::to_string)).join(", ");
    let rule = format!("the scope{} {names}", if deciding.len() == 1 { "" } else { "s" });
    match mode {
        Mode::Deny => {
            let reason = format!("the call is denied by {rule}; go on without it, or ask the user");
            Err(Error::new(ErrorKind::Denied, reason).by_rule(&rule))
        }
        Mode::Interrupt if !call.is_approved(&VPath::root()) => {
            Error::require_approval(vec![Guarded { path: VPath::root(), rule, scopes: deciding }])
        }
        _ => Ok(()),
    }
}
