//! The changes by which a whole tree arrives at a path.

use std::sync::Arc;

use bytes::Bytes;

use crate::{Affected, Call, Error, ErrorKind, Kind, Metadata, Result, VPath};

/// New entries, which appear all at once.
#[derive(Clone)]
pub struct Create {
    /// The files and directories in path order, so the top one first, each with its content.
    pub entries: Arc<[(Affected, Bytes)]>,
    /// The condition. A backend asks it through [`admit`](Self::admit).
    pub consent: Consent,
}

/// A new path for an entry. A backend that can't rename calls [`rename_by_copying`](crate::rename_by_copying).
///
/// As at the old path, a link is an entry if it is the last name, and an error otherwise.
#[derive(Clone)]
pub struct Rename {
    /// The new path.
    pub to: VPath,
    /// The call, with the links that led to the new path.
    pub call: Call,
    /// The condition.
    pub consent: Consent,
}

type ConsentFn = dyn Fn(&[Affected], Option<Metadata>) -> Result<()> + Send + Sync;

/// A say over a tree before it arrives at a path.
#[derive(Clone)]
pub struct Consent(Arc<ConsentFn>);

impl Create {
    /// Asks the consent, given what is at the path now.
    pub fn admit(&self, occupant: Option<Metadata>) -> Result<()> {
        let entries = Vec::from_iter(self.entries.iter().map(|(entry, _)| entry.clone()));
        self.consent.admit(&entries, occupant)?;
        // An entry must land at the very path at which the rules judged it.
        let follows = |pair: &[Affected]| {
            let (earlier, parent) = (&pair[0], pair[1].path.parent().unwrap_or_default());
            earlier.path < pair[1].path
                && earlier.path.starts_with(&parent)
                && (earlier.path != parent || earlier.metadata.kind == Kind::Directory)
        };
        if entries.first().is_some_and(|top| top.path.is_root()) && entries.windows(2).all(follows)
        {
            return Ok(());
        }
        Err(Error::new(
            ErrorKind::InvalidArgument,
            "the entries to create are no tree in path order",
        ))
    }
}

impl Rename {
    /// Whether a rename failed because of what is, or is not, at one of its ends.
    pub fn is_obstacle(error: &Error) -> bool {
        use ErrorKind::{AlreadyExists, Denied, IsADirectory, Link, NotADirectory, NotFound};
        matches!(
            error.kind(),
            NotFound | AlreadyExists | IsADirectory | NotADirectory | Link | Denied
        )
    }

    /// Refuses to put the entry at `from` into itself. A backend asks this first.
    pub fn ensure_outside(&self, from: &VPath) -> Result<()> {
        if self.to.starts_with(from) {
            let reason = "can't be moved onto or into itself; choose another destination";
            return Err(Error::new(ErrorKind::InvalidArgument, reason).at(from));
        }
        Ok(())
    }
}

impl Consent {
    /// A consent that `ask` gives, or refuses.
    pub fn new(
        ask: impl Fn(&[Affected], Option<Metadata>) -> Result<()> + Send + Sync + 'static,
    ) -> Self {
        Self(Arc::new(ask))
    }

    /// A consent to anything if `overwrite`, and otherwise to what replaces nothing.
    pub fn overwriting(overwrite: bool) -> Self {
        Self::new(
            move |_, it| if it.is_some() && !overwrite { Err(Error::occupied()) } else { Ok(()) },
        )
    }

    /// A backend calls this with the entries that would arrive, in path order, and with what is in
    /// their place now. On an error it changes nothing. Only a file is ever let replace a file.
    pub fn admit(&self, entries: &[Affected], occupant: Option<Metadata>) -> Result<()> {
        match (entries.first().map(|top| top.metadata.kind), occupant.map(|it| it.kind)) {
            (_, None) | (None | Some(Kind::File), Some(Kind::File)) => (self.0)(entries, occupant),
            _ => Err(Error::occupied()),
        }
    }
}
