//! Walking the view: hidden entries are pruned, and guarded ones are noted and left unread.

use std::{
    convert::identity,
    sync::{Arc, Mutex, PoisonError},
};

use leashfs_backends::{
    Call, Error, ErrorKind, Found, Guarded, IGNORE_FILE, Kind, Result, Sifting, VPath, Visitor,
    Want,
};

use super::{Access, Guard, Spot, pause};
use crate::Mode;

impl Guard {
    pub(super) async fn walk_view(
        &self,
        call: &Call,
        path: &VPath,
        visitor: Arc<dyn Visitor>,
    ) -> Result<()> {
        let spot = self.spot(call, path);
        let walk = Arc::new(Walk { call: call.clone(), awaited: Mutex::default() });
        let Some(fenced) = Fenced::new(&walk, path.clone(), spot.clone(), visitor) else {
            // The rules would hide a directory here, but a file or a link may be in view.
            let probe = if spot.hides(Kind::File) {
                Ok(())
            } else {
                self.inner.walk(call, path, Arc::new(Blind)).await
            };
            let absent = spot.absent(path, &[Kind::Directory]);
            return Err(match probe {
                Err(error) => self.screen(&spot, path, error, |_| absent.clone()),
                Ok(()) => absent,
            });
        };
        let walked = self.inner.walk(call, path, Arc::new(fenced)).await;
        let awaited =
            std::mem::take(&mut *walk.awaited.lock().unwrap_or_else(PoisonError::into_inner));
        match walked {
            // A late search still returns what it found, so it must not skip its approval.
            Err(error) if error.kind() == ErrorKind::TimedOut => {
                Error::require_approval(awaited).and(Err(error))
            }
            walked => {
                pause(awaited, walked.map_err(|error| self.screen(&spot, path, error, identity)))
            }
        }
    }
}

struct Walk {
    call: Call,
    awaited: Mutex<Vec<Guarded>>,
}

impl Walk {
    fn touch(&self, guarded: Guarded) {
        self.awaited.lock().unwrap_or_else(PoisonError::into_inner).push(guarded);
    }
}

/// Stands between a directory and its visitor. A touch is noted only in `begin` and `take`, when
/// the guards below have agreed that the entry is in view.
struct Fenced {
    walk: Arc<Walk>,
    dir: VPath,
    spot: Spot,
    visitor: Arc<dyn Visitor>,
    /// Entering the directory still needs this approval.
    awaited: Option<Guarded>,
    could_interrupt: bool,
}

impl Fenced {
    /// `None` if the directory is hidden.
    fn new(walk: &Arc<Walk>, dir: VPath, spot: Spot, visitor: Arc<dyn Visitor>) -> Option<Self> {
        let verdict = Some(spot.judge(Access::Read, Kind::Directory))
            .filter(|verdict| verdict.mode != Mode::Deny)?;
        let (awaited, could_interrupt) =
            (verdict.awaited(&walk.call, || dir.clone()), spot.could_interrupt_below());
        Some(Self {
            walk: walk.clone(),
            dir,
            spot: spot.for_reading_below(),
            visitor,
            awaited,
            could_interrupt,
        })
    }

    fn awaited_file(&self, name: &str) -> Option<Guarded> {
        self.could_interrupt
            .then(|| self.spot.judge_file(name).awaited(&self.walk.call, || self.dir.child(name)))?
    }
}

#[deny(clippy::missing_trait_methods)]
impl Visitor for Fenced {
    fn begin(&self) -> bool {
        self.awaited.iter().for_each(|guarded| self.walk.touch(guarded.clone()));
        // What a call touches must not depend on its cap.
        self.visitor.begin() || self.could_interrupt
    }

    fn wants_ignore_file(&self) -> bool {
        self.visitor.wants_ignore_file() && self.spot.judge_file(IGNORE_FILE).mode == Mode::Allow
    }

    fn take_ignore_file(&self, bytes: &[u8]) {
        self.visitor.take_ignore_file(bytes);
    }

    fn sifting(&self) -> Option<Sifting<'_>> {
        // Whether a search pauses must not depend on what the guarded files hold.
        self.visitor.sifting().map(|it| Sifting { skips: it.skips && !self.could_interrupt, ..it })
    }

    fn want(&self, name: &str, kind: Kind) -> Want {
        // The visitor goes first: its filters turn most entries down for less than a verdict costs.
        match (self.visitor.want(name, kind), kind) {
            (Want::Nothing, _) => Want::Nothing,
            (Want::Enter(child), _) => {
                Self::new(&self.walk, self.dir.child(name), self.spot.child(name), child)
                    .map_or(Want::Nothing, |fenced| Want::Enter(Arc::new(fenced)))
            }
            (_, Kind::Directory) if self.spot.child(name).hides(kind) => Want::Nothing,
            (want, Kind::Directory) => want,
            (want, _) => match (self.spot.judge_file(name).mode, want) {
                (Mode::Deny, _) | (Mode::Interrupt, Want::Mention) => Want::Nothing,
                (Mode::Interrupt, _) if self.awaited_file(name).is_some() => Want::Name,
                (_, want) => want,
            },
        }
    }

    fn take(&self, name: &str, found: Found<'_>) {
        let is_selected_file =
            matches!(found, Found::Entry(metadata) if metadata.kind != Kind::Directory);
        match is_selected_file.then(|| self.awaited_file(name)).flatten() {
            Some(guarded) => self.walk.touch(guarded),
            None => self.visitor.take(name, found),
        }
    }

    fn miss(&self, name: &str, error: Error) {
        self.visitor.miss(name, error);
    }
}

/// Asks a walk only whether there is a directory.
struct Blind;

impl Visitor for Blind {
    fn begin(&self) -> bool {
        false
    }

    fn want(&self, _: &str, _: Kind) -> Want {
        Want::Nothing
    }

    fn take(&self, _: &str, _: Found<'_>) {}

    fn miss(&self, _: &str, _: Error) {}
}
