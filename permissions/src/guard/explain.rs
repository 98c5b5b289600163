//! Telling a person why.

use leashfs_backends::{Call, Error, ErrorKind, Kind, Metadata, Result, VPath};

use super::{Access, Guard};
use crate::{Mode, Operation, Rule};

/// A verdict, and the rules behind it.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Explanation {
    /// The entry that was judged, with links resolved.
    pub path: VPath,
    /// The decision.
    pub mode: Mode,
    /// The rule that gave it. `None` allows.
    pub rule: Option<Rule>,
    /// The other rules that match.
    pub overridden: Vec<Rule>,
}

impl Guard {
    /// What this guard says of `access` to the entry that is now at `path`, links followed, and
    /// the rules that say it. It looks behind the rules, so it is for people and not for agents.
    pub async fn explain(&self, access: Access, path: &VPath) -> Result<Explanation> {
        let judge = |call: Call, path: VPath| async move {
            let kind = match self.inner.stat(&call, &path).await {
                Ok(Metadata { kind: Kind::Link, .. })
                    if !matches!(access, Access::Delete | Access::Move) =>
                {
                    self.inner.open(&call, &path).await.map(|_| Kind::File)
                }
                Err(error) if error.kind() == ErrorKind::NotFound => Ok(Kind::File),
                found => found.map(|metadata| metadata.kind),
            };
            let hop = kind.as_ref().err().and_then(Error::link).map_or(&path, |link| &link.at);
            if kind.is_err() && self.spot(&call, hop).hides(Kind::Link) {
                return Ok(self.explanation(&call, hop, Access::Read, Kind::Link));
            }
            Ok(self.explanation(&call, &path, access, kind?))
        };
        Call::new().follow(path, judge).await
    }

    fn explanation(&self, call: &Call, path: &VPath, access: Access, kind: Kind) -> Explanation {
        let spot = self.spot(call, path);
        let verdict = spot.judge(access, kind);
        let operations: &[Operation] = match access {
            Access::Read => &[Operation::Read],
            Access::Write => &[Operation::Write],
            Access::Edit => &[Operation::Write, Operation::Read],
            Access::Delete => &[Operation::Delete],
            Access::Move => &[Operation::Delete, Operation::Read],
        };
        let mut overridden: Vec<Rule> = Vec::new();
        for path in call.aliases().chain([path.clone()]) {
            let matching =
                self.passes.iter().flat_map(|it| it.matching(&path, kind == Kind::Directory));
            for rule in matching.filter(|rule| operations.iter().any(|&it| rule.covers(it))) {
                if Some(rule) != verdict.rule && !overridden.contains(rule) {
                    overridden.push(rule.clone());
                }
            }
        }
        Explanation {
            path: path.clone(),
            mode: verdict.mode,
            rule: verdict.rule.cloned(),
            overridden,
        }
    }
}
