//! Learning, without changing anything, what a call would do and whether it needs a person.

use leashfs_backends::{Call, Error, ErrorKind, Filesystem, Guarded, Result};
use leashfs_permissions::{Access, Mode};

use super::{
    Agent, ToolCall,
    changes::{Changes, Effect},
    stand_in::{Role, StandIn},
};
use crate::{catalog::clipped, request::Request};

/// What a call would do.
pub(super) struct Rehearsed {
    pub guarded: Vec<Guarded>,
    /// A guarded call that would fail still pauses, or its failure would tell of the file.
    pub effect: Result<Option<Effect>>,
}

impl Agent {
    /// Fails as the call itself would, if it would do so before it met anything guarded.
    pub(super) async fn rehearse(&self, call: &ToolCall, earlier: &Changes) -> Result<Rehearsed> {
        let mut guarded: Vec<Guarded> = Vec::new();
        let Some(request) = self.catalog().request(&call.name, &call.args)? else {
            return match self.admit_own_tool(call, &self.call) {
                Err(error) if error.kind() != ErrorKind::ApprovalRequired => Err(error),
                admitted => {
                    guarded.extend(admitted.err().iter().flat_map(|it| it.guarded().to_vec()));
                    Ok(Rehearsed { guarded, effect: Ok(None) })
                }
            };
        };
        let mut effect = loop {
            let stand_in = StandIn::new(&self.guard, Role::Rehearse, earlier.clone());
            let approved =
                self.call.clone().approving(guarded.iter().map(|guarded| guarded.path.clone()));
            let remembering = self.catalog().remembering(&stand_in, &call.name);
            // What the batch itself will have left there is not in the memory yet.
            let fs: &dyn Filesystem = match &request {
                Request::Write(write) if earlier.file(&write.path).is_none() => &remembering,
                _ => &stand_in,
            };
            let ended = request.rehearse(fs, &approved).await.map_err(clipped);
            let effect = stand_in.seen().effect.take();
            match ended {
                Err(error) if error.kind() == ErrorKind::ApprovalRequired => {
                    let known = guarded.len();
                    guarded.extend_from_slice(error.guarded());
                    guarded.sort();
                    guarded.dedup();
                    // A change to a file that can't be read outright shows its effect only once approved.
                    if effect.is_some() || !request.is_a_change() || guarded.len() == known {
                        break Ok(effect);
                    }
                }
                Err(error) if guarded.is_empty() && !self.tells_of_gated_text(call, &error) => {
                    return Err(error);
                }
                ended => break ended.map(|()| effect),
            }
        };
        if let Ok(Some(Effect::Remove { path, .. })) = &mut effect {
            for (created, _) in earlier.made_within(path) {
                if let Ok(explained) = self.guard.explain(Access::Delete, &created).await
                    && let (Mode::Interrupt, Some(rule)) = (explained.mode, explained.rule)
                    && let Err(at) = guarded.binary_search_by(|guarded| guarded.path.cmp(&created))
                {
                    guarded.insert(at, rule.guarding(created));
                }
            }
        }
        Ok(Rehearsed { guarded, effect })
    }

    /// The verdict on the scopes that a framework's own tool names.
    pub(super) fn admit_own_tool(&self, call: &ToolCall, approval: &Call) -> Result<()> {
        let scopes = self.catalog().registered(&call.name).map(|tool| tool.scopes(&call.args));
        scopes.filter(|it| !it.is_empty()).map_or(Ok(()), |it| self.guard.admit(approval, &it))
    }

    /// A failed edit quotes the file. Where reading is gated too, that must wait for a person.
    fn tells_of_gated_text(&self, call: &ToolCall, error: &Error) -> bool {
        matches!(error.kind(), ErrorKind::NoMatch | ErrorKind::AmbiguousMatch)
            && self.is_gated(&call.name)
            && self.is_gated("read_file")
    }
}
