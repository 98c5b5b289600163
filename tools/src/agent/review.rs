//! Learning, without changing anything, whether a call needs a person and what to show them.

use std::sync::mpsc;

use leashfs_backends::{
    Bytes, Call, Change, Error, ErrorKind, Filesystem, Guarded, Kind, Put, Result, VPath, Version,
};
use leashfs_permissions::{Access, Mode};

use super::{
    Agent, DecisionKind, Gate, ToolCall,
    changes::{Arrival, Changes, Effect},
    plan::{Basis, Review},
    preview,
    stand_in::{Footing, Found, Role, StandIn},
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
        let Some(request) = self.settings.catalog.request(&call.name, &call.args)? else {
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
            let remembering = self.settings.catalog.remembering(&stand_in, &call.name);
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
        let scopes =
            self.settings.catalog.registered(&call.name).map(|tool| tool.scopes(&call.args));
        scopes.filter(|it| !it.is_empty()).map_or(Ok(()), |it| self.guard.admit(approval, &it))
    }

    /// A failed edit quotes the file. Where reading is gated too, that must wait for a person.
    fn tells_of_gated_text(&self, call: &ToolCall, error: &Error) -> bool {
        matches!(error.kind(), ErrorKind::NoMatch | ErrorKind::AmbiguousMatch)
            && self.is_gated(&call.name)
            && self.is_gated("read_file")
    }

    /// What to show of a rehearsed call, and what it must find again when it runs.
    pub(super) async fn review(
        &self,
        call: &ToolCall,
        rehearsed: &Rehearsed,
        earlier: &Changes,
    ) -> (Review, Option<Footing>) {
        let (preview, footing) = match &rehearsed.effect {
            Ok(None) => (None, None),
            Err(error) => (Some(format!("As things stand, this would fail: {error}")), None),
            Ok(Some(Effect::Put { path, content })) => {
                let present = self.peek(path).await;
                let old =
                    present.as_ref().map(|file| earlier.file(path).unwrap_or(file.as_deref()));
                let found = old.map_or(Found::Unreadable, |old| Found::File(old.map(Version::of)));
                (
                    Some(preview::of_put(path, old, content)),
                    Some(Footing { path: path.clone(), found }),
                )
            }
            Ok(Some(Effect::Remove { path, entries })) => {
                let real =
                    entries.iter().map(|entry| (path.join(&entry.path), entry.metadata.kind));
                let shown = preview::of_remove(real.chain(earlier.made_within(path)).collect());
                (
                    Some(shown),
                    Some(Footing { path: path.clone(), found: Found::Entries(entries.clone()) }),
                )
            }
            Ok(Some(Effect::Arrive(arrival))) => {
                let found = Found::Arrival(arrival.version(earlier));
                let footing = Footing { path: arrival.path.clone(), found };
                (Some(self.preview_arrival(arrival, earlier).await), Some(footing))
            }
        };
        let allowed_decisions = match Gate::of(&self.settings.interrupt_on, &call.name) {
            // The gates that a move inherits may have no decision in common.
            Gate::Ask(allowed) if allowed.is_empty() => vec![DecisionKind::Reject],
            Gate::Ask(allowed) => allowed,
            Gate::Open => DecisionKind::ALL.into(),
        };
        let scopes = self.asking_scopes(&call.name, &rehearsed.guarded);
        let review = Review {
            always: self.always(&call.name, &rehearsed.guarded, &scopes),
            scopes,
            allowed_decisions,
            guarded: rehearsed.guarded.clone(),
            preview,
            basis: footing.as_ref().map(basis),
        };
        (review, footing)
    }

    async fn preview_arrival(&self, arrival: &Arrival, earlier: &Changes) -> String {
        let Arrival { path, source, entries, occupant } = arrival;
        match (source, &entries[..]) {
            (None, [(file, content)]) if file.metadata.kind == Kind::File => {
                let present = self.peek(path).await;
                let old = earlier.file(path).or(present.as_ref().map(Option::as_deref));
                preview::of_put(path, old, content)
            }
            _ => {
                let real =
                    entries.iter().map(|(entry, _)| (entry.path.clone(), entry.metadata.kind));
                let made = source.iter().flat_map(|source| earlier.entries_within(source));
                let all = real.chain(made.map(|entry| (entry.path, entry.metadata.kind))).collect();
                preview::of_arrival(source.as_ref(), path, all, occupant.is_some())
            }
        }
    }

    /// The file as an approved edit would find it. `None` if the rules let no edit see it.
    async fn peek(&self, path: &VPath) -> Option<Option<Bytes>> {
        let (sender, seen) = mpsc::channel();
        let look = Put::new(true, move |before| {
            _ = sender.send(before.file.map(Bytes::copy_from_slice));
            Err(Error::new(ErrorKind::Cancelled, "only looked"))
        });
        _ = self
            .guard
            .apply(&self.call.clone().approving([path.clone()]), path, Change::Put(look))
            .await;
        seen.try_recv().ok()
    }
}

fn basis(footing: &Footing) -> Basis {
    let version = match &footing.found {
        Found::File(version) => version.clone(),
        Found::Unreadable => None,
        Found::Arrival(version) => Some(version.clone()),
        Found::Entries(entries) => serde_json::to_vec(entries).ok().map(|json| Version::of(&json)),
    };
    Basis { path: footing.path.clone(), version }
}
