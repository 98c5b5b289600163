//! One walk across several mounts.

use std::{collections::BTreeSet, sync::Arc};

use leashfs_backends::{
    Call, Error, ErrorKind, Filesystem, Found, Kind, Result, Sifting, VPath, Visitor, Want,
};

use super::Composite;

impl Composite {
    /// Walks what the owner of `dir` holds there, then each name in `dir` that leads to a mount.
    pub(super) async fn walk_mounts(
        &self,
        call: &Call,
        dir: &VPath,
        visitor: Arc<dyn Visitor>,
    ) -> Result<()> {
        if !self.leads_to_a_mount(dir) {
            let to = self.route(call, dir).ok_or_else(|| Error::not_found(dir))?;
            return to
                .fs
                .walk(&to.call, &to.path, visitor)
                .await
                .map_err(|error| self.lift(&to, error));
        }
        let ours = self
            .mounts_within(dir)
            .filter_map(|mount| mount.names().next().map(String::from))
            .collect();
        let junction = Arc::new(Junction { is_wanted: visitor.begin(), visitor, ours });
        let mut guarded = Vec::new();
        let mut own_failure = Ok(());
        if let Some(to) = self.route(call, dir) {
            // Past the cap too: a guard below must still learn what the call would touch.
            match to
                .fs
                .walk(&to.call, &to.path, junction.clone())
                .await
                .map_err(|error| error.under(to.prefix))
            {
                Err(error) if error.kind() == ErrorKind::ApprovalRequired => {
                    guarded.extend_from_slice(error.guarded())
                }
                Err(error) if holds_nothing(&error) => {}
                walked => own_failure = walked,
            }
        }
        let visitor = &junction.visitor;
        for name in &junction.ours {
            match visitor.want(name, Kind::Directory) {
                Want::Nothing | Want::Bytes => {}
                Want::Mention => visitor.take(name, Found::Mention),
                Want::Name | Want::Details => {
                    visitor.take(name, Found::Entry(Kind::Directory.into()))
                }
                Want::Enter(child) => {
                    match self.walk(&call.entering(name), &dir.child(name), child).await {
                        Err(error) if error.kind() == ErrorKind::ApprovalRequired => {
                            guarded.extend_from_slice(error.guarded())
                        }
                        Err(error) if call.check().is_ok() => visitor.miss(name, error),
                        _ => {}
                    }
                }
            }
        }
        Error::require_approval(guarded).and(call.check()).and(own_failure)
    }
}

/// The owner has no directory there, or none that it shows.
fn holds_nothing(error: &Error) -> bool {
    matches!(
        error.kind(),
        ErrorKind::NotFound | ErrorKind::NotADirectory | ErrorKind::Link | ErrorKind::Denied
    )
}

/// Shows a directory of the owner, less the names that lead to other mounts.
struct Junction {
    visitor: Arc<dyn Visitor>,
    is_wanted: bool,
    ours: BTreeSet<String>,
}

#[deny(clippy::missing_trait_methods)]
impl Visitor for Junction {
    fn begin(&self) -> bool {
        self.is_wanted
    }

    fn wants_ignore_file(&self) -> bool {
        self.visitor.wants_ignore_file() && !self.ours.contains(leashfs_backends::IGNORE_FILE)
    }

    fn take_ignore_file(&self, bytes: &[u8]) {
        self.visitor.take_ignore_file(bytes);
    }

    fn sifting(&self) -> Option<Sifting<'_>> {
        self.visitor.sifting()
    }

    fn want(&self, name: &str, kind: Kind) -> Want {
        if self.ours.contains(name) { Want::Nothing } else { self.visitor.want(name, kind) }
    }

    fn take(&self, name: &str, found: Found<'_>) {
        self.visitor.take(name, found);
    }

    fn miss(&self, name: &str, error: Error) {
        self.visitor.miss(name, error);
    }
}
