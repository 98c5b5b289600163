//! "Yes, and always allow": which scopes that covers, and where it could not hold.

use leashfs_backends::{Error, ErrorKind, Guarded, Result, Scope};
use leashfs_permissions::Mode;

use super::{Agent, Always, answer::still_pending, review::Review};

impl Agent {
    /// The scopes that make a call of `tool` wait. An edit or a move reads too, and would ask for that next.
    pub(super) fn asking_scopes(&self, tool: &str, guarded: &[Guarded]) -> Vec<Scope> {
        let reading = |scope| match (tool, scope) {
            ("edit_file" | "multi_edit", Scope::WriteInCwd) | ("move", Scope::DeleteInCwd) => {
                Some(Scope::ReadInCwd)
            }
            ("edit_file" | "multi_edit", Scope::WriteInTmp) => Some(Scope::ReadInTmp),
            ("edit_file" | "multi_edit", Scope::WriteOutCwd) => Some(Scope::ReadOutCwd),
            _ => None,
        };
        let asks = |scope: &Scope| {
            self.guard.scopes().is_some_and(|it| it.decide(&[*scope]) == Ok(Mode::Interrupt))
        };
        let mut scopes = Vec::from_iter(guarded.iter().flat_map(|guarded| guarded.scopes.clone()));
        scopes.sort();
        scopes.dedup();
        scopes.extend(Vec::from_iter(scopes.iter().filter_map(|&it| reading(it)).filter(asks)));
        scopes
    }

    pub(super) fn always(
        &self,
        tool: &str,
        guarded: &[Guarded],
        scopes: &[Scope],
    ) -> Option<Always> {
        let by_a_rule = guarded.iter().find(|guarded| guarded.scopes.is_empty());
        let reason = match (self.guard.scopes(), by_a_rule) {
            (None, _) if scopes.is_empty() => return None,
            _ if self.is_gated(tool) => format!("interrupt_on asks about every call of {tool}"),
            (_, Some(guarded)) => format!("{} is a path rule, which no scope lifts", guarded.rule),
            (None, _) => "there are no Deep Code settings to keep it in".into(),
            (Some(settings), None) => match settings.ensure_allowable(scopes) {
                Ok(()) => return Some(Always::Offered),
                Err(error) => error.to_string(),
            },
        };
        Some(Always::NotOffered(reason))
    }

    pub(super) async fn allow_always(&self, review: &Review) -> Result<()> {
        let allowed = match self.guard.scopes() {
            Some(settings) => settings.allow_always(&review.scopes).await,
            None => Err(Error::new(ErrorKind::InvalidArgument, "this agent has no settings")),
        };
        allowed.map_err(|error| {
            let reason = format!("\"always\" can't be kept: {}", error.reason());
            still_pending(Error::new(error.kind(), reason))
        })
    }
}
