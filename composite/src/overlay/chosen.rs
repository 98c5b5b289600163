//! Reviewing the changes, all of them or those at chosen paths.

use leashfs_backends::{Call, Error, ErrorKind, Kind, Result, VPath};
use serde::Serialize;

use super::{
    Overlay,
    layer::{Entry, Layer, Node},
};

/// One entry that differs from what was below.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Changed {
    /// Where it is.
    pub path: VPath,
    /// What was there, if anything.
    pub was: Option<Kind>,
    /// What is there now, if anything.
    pub now: Option<Kind>,
}

/// The changes at and below some paths. See [`Overlay::only`].
pub struct Chosen<'a> {
    pub(super) overlay: &'a Overlay,
    pub(super) paths: Vec<VPath>,
}

impl Overlay {
    /// Chooses the changes at and below `paths`. A path that has none is an error, unless it is `/`.
    pub fn only(&self, paths: impl IntoIterator<Item = VPath>) -> Chosen<'_> {
        Chosen { overlay: self, paths: paths.into_iter().collect() }
    }

    /// [`Chosen::changes`], of all.
    pub async fn changes(&self) -> Result<Vec<Changed>> {
        self.only([VPath::root()]).changes().await
    }

    /// [`Chosen::diff`], of all.
    pub async fn diff(&self) -> Result<Vec<u8>> {
        self.only([VPath::root()]).diff().await
    }

    /// [`Chosen::commit`], of all.
    pub async fn commit(&self) -> Result<Vec<Changed>> {
        self.only([VPath::root()]).commit().await
    }

    /// [`Chosen::discard`], of all.
    pub async fn discard(&self) -> Result<Vec<Changed>> {
        self.only([VPath::root()]).discard().await
    }
}

impl Chosen<'_> {
    /// What has changed, in path order.
    pub async fn changes(&self) -> Result<Vec<Changed>> {
        Ok(self.overlay.layer(&Call::new()).await?.chosen(&self.paths)?.listed())
    }

    /// Drops the changes, and says which they were.
    pub async fn discard(&self) -> Result<Vec<Changed>> {
        let mut turn = self.overlay.turn(&Call::new()).await?;
        let chosen = turn.layer.chosen(&self.paths)?;
        for (path, entry) in &chosen.0 {
            turn.layer.0.remove(path);
            // What comes back needs the directories that held it.
            for parent in path.parents().filter(|_| entry.base != Node::Absent) {
                match turn.layer.0.get_mut(&parent).map(|entry| &mut entry.now) {
                    Some(now @ Node::Absent) => *now = Node::DIRECTORY,
                    Some(Node::File(_)) => {
                        let reason = "is a file now, where a directory held what would come back; discard it too";
                        return Err(Error::new(ErrorKind::NotADirectory, reason).at(&parent));
                    }
                    _ => {}
                }
            }
        }
        turn.save(&Call::new()).await?;
        turn.sweep().await;
        Ok(chosen.listed())
    }
}

impl Layer {
    /// The entries at and below `paths`.
    pub(super) fn chosen(&self, paths: &[VPath]) -> Result<Self> {
        let mut chosen = Self::default();
        for top in paths {
            if !top.is_root() && self.get(top).is_none() {
                return Err(
                    Error::new(ErrorKind::NotFound, "has no changes in this overlay").at(top)
                );
            }
            chosen.0.extend(self.within(top).map(|(path, entry)| (path.clone(), entry.clone())));
        }
        Ok(chosen)
    }

    pub(super) fn listed(&self) -> Vec<Changed> {
        let changed = self.0.iter().filter(|(_, entry)| entry.is_a_change());
        changed
            .map(|(path, Entry { base, now })| Changed {
                path: path.clone(),
                was: base.kind(),
                now: now.kind(),
            })
            .collect()
    }
}
