//! Fencing changes. The guard wraps a change's own condition, so the backend asks it under its lock.

use leashfs_backends::{
    Affected, Before, Call, Change, Check, Error, ErrorKind, Kind, Put, Result, VPath,
};

use super::{ANY_KIND, Access, Guard, Spot, pause};
use crate::Mode;

impl Guard {
    pub(super) async fn put(&self, call: &Call, path: &VPath, put: Put) -> Result<()> {
        let (spot, access) =
            (self.spot(call, path), if put.reads() { Access::Edit } else { Access::Write });
        let verdict = spot.judge(access, Kind::File);
        if verdict.mode == Mode::Deny {
            return Err(verdict.refusal(access, path));
        }
        let awaited = Vec::from_iter(verdict.awaited(call, || path.clone()));
        let readable = spot.judge(Access::Read, Kind::File).mode;
        let hidden = readable == Mode::Deny;
        let fenced = Put::new(put.reads(), move |before| {
            if readable != Mode::Allow {
                // Even a failure would tell of the file.
                Error::require_approval(awaited.clone())?;
            }
            let file = before.file.map(|bytes| if put.reads() { bytes } else { &[] });
            pause(awaited.clone(), put.content(Before { file, hidden: hidden || before.hidden }))
        });
        self.inner.apply(call, path, Change::Put(fenced)).await.map_err(|error| {
            match error.kind() {
                ErrorKind::ApprovalRequired
                | ErrorKind::Denied
                | ErrorKind::Cancelled
                | ErrorKind::TimedOut => error,
                ErrorKind::Link if !self.is_hidden_link(&error) => error,
                ErrorKind::IsADirectory if !spot.hides(Kind::Directory) => error,
                ErrorKind::Link | ErrorKind::IsADirectory => blocked(path),
                _ if hidden && access == Access::Edit => blocked(path),
                ErrorKind::AlreadyExists | ErrorKind::SpecialFile if hidden => blocked(path),
                _ => error,
            }
        })
    }

    pub(super) async fn remove(&self, call: &Call, path: &VPath, check: Check) -> Result<()> {
        let (spot, reads) = (self.spot(call, path), check.reads());
        spot.ensure_possible(leaving(&check), path)?;
        let (top, at, approval) = (spot.clone(), path.clone(), call.clone());
        let fenced = Check::new(move |entries| admit(&top, &approval, &at, entries, &check));
        let reply = |error: Error| match error.kind() {
            ErrorKind::NotFound => spot.absent(path, ANY_KIND),
            _ => error,
        };
        let removed = self.inner.apply(call, path, Change::Remove(fenced.reading(reads))).await;
        removed.map_err(|error| self.screen(&spot, path, error, reply))
    }
}

fn leaving(check: &Check) -> Access {
    if check.reads() { Access::Move } else { Access::Delete }
}

/// Fails unless every entry may go. A refusal names only an entry that no guard hides, and what is
/// hidden gets a say only if there is none.
pub(super) fn admit(
    top: &Spot,
    call: &Call,
    path: &VPath,
    entries: &[Affected],
    above: &Check,
) -> Result<()> {
    let (mut seen, mut awaited, mut denied) = (Vec::new(), Vec::new(), Vec::new());
    for entry in entries {
        let spot = top.below(&entry.path);
        if !spot.hides(entry.metadata.kind) {
            let (verdict, at) =
                (spot.judge(leaving(above), entry.metadata.kind), || path.join(&entry.path));
            if verdict.mode == Mode::Deny {
                denied.push((entry, verdict.refusal(leaving(above), &at())));
            }
            awaited.extend(verdict.awaited(call, at));
            seen.push(entry.clone());
        } else if entry.path.is_root() {
            return Err(Error::not_found(path));
        }
    }
    let (admitted, blocked) = (above.admit(&seen), Err(blocked(path)));
    let fails_above = admitted.as_ref().is_err_and(|it| it.kind() != ErrorKind::ApprovalRequired);
    if fails_above && admitted != blocked {
        return admitted;
    }
    let is_in_view = |entry: &Affected| above.admit(&[seen[0].clone(), entry.clone()]) != blocked;
    match denied.into_iter().find(|(entry, _)| !fails_above || is_in_view(entry)) {
        Some((_, denial)) => Err(denial),
        None if seen.len() < entries.len() => blocked,
        None => pause(awaited, admitted),
    }
}

/// The one reply for whatever hidden thing stops a change.
pub(super) fn blocked(path: &VPath) -> Error {
    Error::new(
        ErrorKind::Denied,
        "nothing was changed, because of something that the rules keep out of view",
    )
    .at(path)
}
