//! Fencing the changes that bring a tree to a path: each entry is a write where it lands.

use leashfs_backends::{
    Affected, Call, Change, Check, Consent, Create, ErrorKind, Guarded, Kind, Rename, Result, VPath,
};

use super::{
    ANY_KIND, Access, Guard, Spot,
    change::{admit, blocked},
    pause,
};
use crate::{Mode, Operation, Rule, Verdict};

impl Guard {
    pub(super) async fn create(&self, call: &Call, path: &VPath, create: Create) -> Result<()> {
        let spot = self.spot(call, path);
        let entries = create.entries.iter().map(|(entry, _)| entry);
        let awaited = self.awaited_on_arrival(&spot, call, path, entries)?;
        let (top, at) = (spot.clone(), path.clone());
        let consent = Consent::new(move |entries, occupant| match occupant {
            Some(found) if top.hides(found.kind) => Err(blocked(&at)),
            _ => pause(awaited.clone(), create.consent.admit(entries, occupant)),
        });
        let fenced = Change::Create(Create { entries: create.entries, consent });
        let Err(error) = self.inner.apply(call, path, fenced).await else { return Ok(()) };
        let is_hidden = match error.kind() {
            ErrorKind::Link => self.is_hidden_link(&error),
            ErrorKind::AlreadyExists if ANY_KIND.iter().any(|&kind| spot.hides(kind)) => {
                // A guard below describes any directory in its view without an approval.
                spot.hides(self.inner.stat(call, path).await.map_or(Kind::File, |it| it.kind))
            }
            _ => false,
        };
        Err(if is_hidden { blocked(path) } else { error })
    }

    /// Both ends are judged under the backend's lock. Its refusals are all alike: a move learns
    /// what is in its way by asking at each end first.
    pub(super) async fn move_entry(&self, call: &Call, path: &VPath, rename: Rename) -> Result<()> {
        let [source, destination] = self.spots([(call, path), (&rename.call, &rename.to)]);
        source
            .ensure_possible(Access::Move, path)
            .and_then(|()| destination.ensure_possible(Access::Write, &rename.to))
            .map_err(|_| blocked(path))?;
        let (guard, here, from, there) = (self.clone(), call.clone(), path.clone(), rename.clone());
        let consent = Consent::new(move |entries, occupant| {
            let Rename { to, call, consent } = there.clone();
            if occupant.is_some_and(|found| destination.hides(found.kind)) {
                return Err(blocked(&to));
            }
            let awaited = guard.awaited_on_arrival(&destination, &call, &to, entries)?;
            let above = Check::new(move |entries| consent.admit(entries, occupant)).reading(true);
            pause(awaited, admit(&source, &here, &from, entries, &above))
        });
        let moved =
            self.inner.apply(call, path, Change::Rename(Rename { consent, ..rename })).await;
        moved.map_err(|error| if Rename::is_obstacle(&error) { blocked(path) } else { error })
    }

    /// Fails if an entry may not be written below `top`, which is at `path`.
    fn awaited_on_arrival<'a>(
        &self,
        top: &Spot,
        call: &Call,
        path: &VPath,
        entries: impl IntoIterator<Item = &'a Affected>,
    ) -> Result<Vec<Guarded>> {
        top.ensure_possible(Access::Write, path)?;
        let mut awaited = Vec::new();
        for entry in entries {
            let (spot, at) = (top.below(&entry.path), path.join(&entry.path));
            let verdict = match entry.metadata.kind {
                Kind::Link => {
                    let as_any_kind = ANY_KIND.iter().map(|&kind| spot.judge(Access::Write, kind));
                    Verdict::strictest(as_any_kind.chain(self.verdicts_behind(&at)))
                }
                kind => spot.judge(Access::Write, kind),
            };
            if verdict.mode == Mode::Deny {
                return Err(verdict.refusal(Access::Write, &at));
            }
            awaited.extend(verdict.awaited(call, || at));
        }
        Ok(awaited)
    }

    /// A link gives content to every path behind it, so the rules that spell such a path have a say.
    fn verdicts_behind(&self, link: &VPath) -> impl Iterator<Item = Verdict<'_>> {
        let link = link.folded();
        let spells = move |rule: &&Rule| {
            let mut bases = rule.paths().iter().flat_map(|pattern| pattern.bases());
            rule.covers(Operation::Write) && bases.any(|base| base.folded().starts_with(&link))
        };
        let rules = self.passes.iter().flat_map(|pass| pass.rules());
        rules.filter(spells).map(|rule| Verdict { mode: rule.mode(), rule: Some(rule) })
    }
}
