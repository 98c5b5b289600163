//! Handing a change to its mount.

use leashfs_backends::{
    Call, Change, Check, Consent, Create, Error, ErrorKind, Put, Rename, Result, VPath,
    rename_by_copying,
};

use super::{Composite, Route};

impl Composite {
    pub(super) async fn route_change(
        &self,
        call: &Call,
        path: &VPath,
        change: Change,
    ) -> Result<()> {
        let route = match &change {
            Change::Put(_) => self.route_to_new(call, path, Error::is_a_directory)?,
            Change::Create(_) => self.route_to_new(call, path, occupied)?,
            _ if self.leads_to_a_mount(path) => return Err(Error::holds_a_mount(path)),
            _ => self.route(call, path).ok_or_else(|| Error::not_found(path))?,
        };
        // The errors of a change's condition come back up with the mount's own, so they must lack the prefix too.
        let prefix = route.prefix.clone();
        let lower = move |error: Error| error.within(&prefix);
        let lowered = match change {
            Change::Put(put) => Change::Put(Put::new(put.reads(), move |before| {
                put.content(before).map_err(&lower)
            })),
            Change::Remove(check) => {
                let reads = check.reads();
                Change::Remove(Check::new(move |it| check.admit(it).map_err(&lower)).reading(reads))
            }
            Change::Create(Create { entries, consent }) => {
                Change::Create(Create { entries, consent: lowered(consent, lower) })
            }
            Change::Rename(rename) => {
                rename.ensure_outside(path)?;
                let to = self.route_to_new(&rename.call, &rename.to, occupied)?;
                if to.prefix != route.prefix {
                    // Through this tree, so that each end's errors get their own prefix.
                    return rename_by_copying(self, call, path, self, rename).await;
                }
                let consent = lowered(rename.consent, lower);
                Change::Rename(Rename { to: to.path, call: to.call, consent })
            }
        };
        let applied = route.fs.apply(&route.call, &route.path, lowered).await;
        applied.map_err(|error| self.lift(&route, error.or_at(&route.path)))
    }

    /// The mount in which an entry can come to be at `path`.
    fn route_to_new(
        &self,
        call: &Call,
        path: &VPath,
        taken: fn(&VPath) -> Error,
    ) -> Result<Route<'_>> {
        if self.leads_to_a_mount(path) {
            return Err(taken(path));
        }
        let reason = "lies outside every mount; list / to see where files can go";
        self.route(call, path).ok_or_else(|| Error::new(ErrorKind::Denied, reason).at(path))
    }
}

fn occupied(path: &VPath) -> Error {
    Error::occupied().at(path)
}

fn lowered(consent: Consent, lower: impl Fn(Error) -> Error + Send + Sync + 'static) -> Consent {
    Consent::new(move |entries, occupant| consent.admit(entries, occupant).map_err(&lower))
}
