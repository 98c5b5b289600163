//! An entry as every policy sees it, under every name that led to it.

use std::sync::Arc;

use leashfs_backends::{Call, Error, ErrorKind, Guarded, Kind, Result, VPath, pattern::Cursor};
use serde::{Deserialize, Serialize};

use crate::{Mode, Operation, Verdict, policy::Pass};

/// What a call does to an entry.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Access {
    /// Lists, searches or reads it.
    #[serde(alias = "ls", alias = "glob", alias = "grep", alias = "read_file")]
    Read,
    /// Replaces it, unread.
    #[serde(alias = "write_file", alias = "mkdir")]
    Write,
    /// Changes it in a way that tells of its content.
    #[serde(alias = "edit_file", alias = "multi_edit")]
    Edit,
    /// Removes it.
    Delete,
    /// Takes it to another path, where other rules may let it be read.
    Move,
}

#[derive(Clone)]
pub(super) struct Spot(Vec<(Arc<Pass>, Cursor)>);

impl Spot {
    pub fn new(passes: &[Arc<Pass>], spellings: impl IntoIterator<Item = VPath>) -> Self {
        let reach = |path: VPath| passes.iter().map(move |pass| (pass.clone(), pass.reach(&path)));
        Self(spellings.into_iter().flat_map(reach).collect())
    }

    pub fn and(mut self, other: Self) -> Self {
        self.0.extend(other.0);
        self
    }

    pub fn child(&self, name: &str) -> Self {
        Self(self.0.iter().map(|(pass, cursor)| (pass.clone(), pass.step(cursor, name))).collect())
    }

    /// The entry at `path`, with this one as the root.
    pub fn below(&self, path: &VPath) -> Self {
        path.names().fold(self.clone(), |spot, name| spot.child(name))
    }

    pub fn judge(&self, access: Access, kind: Kind) -> Verdict<'_> {
        let is_directory = kind == Kind::Directory;
        let view = || {
            Verdict::strictest(self.0.iter().map(|(pass, cursor)| pass.view(cursor, is_directory)))
        };
        let of = |operation| {
            Verdict::strictest(
                self.0.iter().map(|(pass, cursor)| pass.verdict(cursor, operation, is_directory)),
            )
        };
        match access {
            Access::Read => view(),
            Access::Write => of(Operation::Write),
            // Where a write interrupts, the person decides whether the edit may tell of the file.
            Access::Edit => match of(Operation::Write) {
                write if write.mode == Mode::Allow => Verdict::strictest([write, view()]),
                write => write,
            },
            Access::Delete => Verdict::strictest(
                [of(Operation::Delete)].into_iter().chain(Some(view()).filter(is_denial)),
            ),
            Access::Move => Verdict::strictest([of(Operation::Delete), view()]),
        }
    }

    /// The read verdict of an entry of this directory that is no directory itself.
    pub fn judge_file(&self, name: &str) -> Verdict<'_> {
        Verdict::strictest(
            self.0.iter().map(|(pass, cursor)| pass.view(&pass.step(cursor, name), false)),
        )
    }

    pub fn hides(&self, kind: Kind) -> bool {
        is_denial(&self.judge(Access::Read, kind))
    }

    /// Refuses what is denied whichever kind of entry is there.
    pub fn ensure_possible(&self, access: Access, path: &VPath) -> Result<()> {
        let [file, directory] = [Kind::File, Kind::Directory].map(|kind| self.judge(access, kind));
        if is_denial(&file) && is_denial(&directory) {
            Err(file.refusal(access, path))
        } else {
            Ok(())
        }
    }

    /// The reply for a path that is missing or hidden. It depends on the rules alone, so it can't tell which.
    pub fn absent(&self, path: &VPath, kinds: &[Kind]) -> Error {
        self.or_denied(path, kinds, Error::not_found(path))
    }

    /// Where a read finds nothing in view below, this guard's own denial comes first.
    pub fn or_denied(&self, path: &VPath, kinds: &[Kind], error: Error) -> Error {
        let denial = kinds.iter().map(|&kind| self.judge(Access::Read, kind)).find(is_denial);
        match (error.kind(), denial) {
            (ErrorKind::NotFound | ErrorKind::Denied, Some(denial)) => {
                denial.refusal(Access::Read, path)
            }
            _ => error,
        }
    }

    pub fn could_interrupt_below(&self) -> bool {
        self.0.iter().any(|(pass, cursor)| pass.could_read_below(cursor, Mode::Interrupt))
    }

    /// Drops the passes that allow every read below, to spare a walk their work.
    pub fn for_reading_below(mut self) -> Self {
        self.0.retain(|(pass, cursor)| {
            pass.could_read_below(cursor, Mode::Deny)
                || pass.could_read_below(cursor, Mode::Interrupt)
        });
        self
    }
}

fn is_denial(verdict: &Verdict<'_>) -> bool {
    verdict.mode == Mode::Deny
}

impl Verdict<'_> {
    fn rule_name(&self) -> &str {
        self.rule.map_or("the rules", |rule| rule.name())
    }

    /// The rule's patterns stay out of it: they could name the target of a link.
    pub(super) fn refusal(&self, access: Access, path: &VPath) -> Error {
        let doing = match access {
            Access::Read => "reading",
            Access::Write => "writing",
            Access::Edit => "editing",
            Access::Delete => "deleting",
            Access::Move => "moving",
        };
        let reason =
            format!("{doing} is denied by {}; go on without it, or ask the user", self.rule_name());
        Error::new(ErrorKind::Denied, reason).at(path).by_rule(self.rule_name())
    }

    /// What a person must still approve before `call` touches `path`.
    pub(super) fn awaited(&self, call: &Call, path: impl FnOnce() -> VPath) -> Option<Guarded> {
        let path =
            (self.mode == Mode::Interrupt).then(path).filter(|path| !call.is_approved(path))?;
        self.rule.map(|rule| rule.guarding(path))
    }
}
