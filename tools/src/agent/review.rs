//! What a person is shown of a call, and what their approval of it covers.

use std::sync::mpsc;

use leashfs_backends::{
    Bytes, Change, Error, ErrorKind, Filesystem, Guarded, Kind, Put, Scope, VPath, Version,
};
use serde::{Deserialize, Serialize};

use super::{
    ActionRequest, Agent, Always, DecisionKind, Gate, ReviewConfig, ToolCall,
    changes::{Arrival, Changes, Effect},
    preview,
    rehearsal::Rehearsed,
    stand_in::{Footing, Found},
};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Review {
    pub allowed_decisions: Vec<DecisionKind>,
    pub guarded: Vec<Guarded>,
    pub preview: Option<String>,
    pub basis: Option<Basis>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub scopes: Vec<Scope>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub always: Option<Always>,
}

/// What a change would replace.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Basis {
    /// With links resolved.
    pub path: VPath,
    /// Of the file, or of the entries to delete. `None` if nothing is there, or nothing that may be read.
    pub version: Option<Version>,
}

impl Review {
    pub fn rule(&self) -> &str {
        self.guarded.first().map_or("interrupt_on", |guarded| &guarded.rule)
    }

    /// The paths that it shows.
    pub fn paths(&self) -> impl Iterator<Item = VPath> {
        let guarded = self.guarded.iter().map(|guarded| &guarded.path);
        guarded.chain(self.basis.iter().map(|basis| &basis.path)).cloned()
    }

    /// Whether an approval of this review holds for `fresh`. An edited call may change another file.
    pub fn covers(&self, fresh: &Self, is_edited: bool) -> bool {
        let is_elsewhere = self.basis.as_ref().map(|basis| &basis.path)
            != fresh.basis.as_ref().map(|basis| &basis.path);
        let was_shown = |guarded: &Guarded| {
            self.guarded.binary_search_by(|shown| shown.path.cmp(&guarded.path)).is_ok()
        };
        (self.basis == fresh.basis || (is_edited && is_elsewhere))
            && fresh.guarded.iter().all(was_shown)
            && fresh.scopes.iter().all(|scope| self.scopes.contains(scope))
            && self.allowed_decisions.iter().all(|kind| fresh.allowed_decisions.contains(kind))
    }

    pub fn request(&self, call: &ToolCall) -> (ActionRequest, ReviewConfig) {
        let target =
            self.basis.as_ref().map_or(String::new(), |basis| format!(" on {}", basis.path));
        let request = ActionRequest {
            name: call.name.clone(),
            args: call.args.clone(),
            description: format!("{}{target} needs approval ({})", call.name, self.rule()),
            rule: self.rule().into(),
            guarded: self.guarded.iter().map(|guarded| guarded.path.clone()).collect(),
            preview: self.preview.clone(),
            scopes: self.scopes.clone(),
            always: self.always.clone(),
        };
        (
            request,
            ReviewConfig {
                action_name: call.name.clone(),
                allowed_decisions: self.allowed_decisions.clone(),
            },
        )
    }
}

impl Agent {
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
