mod change;
mod walk;

use std::{collections::BTreeMap, path::PathBuf, sync::Arc};

use async_trait::async_trait;
use leashfs_backends::{
    Call, Change, Command, Error, ErrorKind, Event, Executed, File, Filesystem, Kind, Mask,
    Metadata, Moment, Mount, Result, VPath, Visitor,
};

/// Several filesystems as one tree. A path goes to the mount with the longest prefix of whole
/// names, and the one at `/` is the default. A mount hides whatever lies under it, and the
/// directories that lead to it always exist.
///
/// ```
/// use leashfs_backends::State;
/// use leashfs_composite::Composite;
///
/// let fs = Composite::new().mount("/", State::new())?.mount("/memories", State::new())?;
/// # Ok::<(), leashfs_backends::Error>(())
/// ```
#[derive(Clone, Default)]
pub struct Composite {
    routes: BTreeMap<VPath, Arc<dyn Filesystem>>,
}

/// The mount that serves a path, and the call and the path as it sees them.
struct Route<'a> {
    prefix: &'a VPath,
    fs: &'a dyn Filesystem,
    call: Call,
    path: VPath,
}

impl Composite {
    /// A tree with no mounts. Until one is at `/`, nothing lives outside the mounts.
    pub fn new() -> Self {
        Self::default()
    }

    /// Mounts `fs` at `path`, which must not have a mount yet.
    pub fn mount(mut self, path: &str, fs: impl Filesystem + 'static) -> Result<Self> {
        let path = VPath::parse(path)?;
        match self.routes.insert(path.clone(), Arc::new(fs)) {
            None => self.ensure_no_rule_is_escaped().map(|()| self),
            Some(_) => Err(Error::new(
                ErrorKind::InvalidConfig,
                "is mounted twice; give each mount its own path",
            )
            .at(&path)),
        }
    }

    /// Takes away the mount at `path`, if there is one.
    #[must_use]
    pub fn unmount(mut self, path: &VPath) -> Self {
        self.routes.remove(path);
        self
    }

    /// A sandbox masks the other mounts, but can't mask one that holds its own folder.
    fn ensure_no_rule_is_escaped(&self) -> Result<()> {
        let route_of = |mount: &Mount| self.owner(&mount.path).map(|(prefix, _)| prefix.clone());
        let mounts = self.mounts();
        let Some(shell) = mounts.iter().find(|it| it.is_shell()) else {
            return Ok(());
        };
        let holds_it =
            |it: &Mount| it.host.iter().zip(&shell.host).any(|(it, own)| own.starts_with(it));
        match mounts.iter().find(|it| it.fenced && holds_it(it) && route_of(it) != route_of(shell))
        {
            Some(mount) => {
                let reason = "has rules and holds the folder of the sandbox, whose shell escapes them; keep the two folders apart";
                Err(Error::new(ErrorKind::InvalidConfig, reason).at(&mount.path))
            }
            None => Ok(()),
        }
    }

    fn owner(&self, path: &VPath) -> Option<(&VPath, &Arc<dyn Filesystem>)> {
        self.routes.range(..=path).rfind(|(prefix, _)| path.starts_with(prefix))
    }

    fn route(&self, call: &Call, path: &VPath) -> Option<Route<'_>> {
        let (prefix, fs) = self.owner(path)?;
        Some(Route { prefix, fs, call: call.below(prefix), path: path.strip_prefix(prefix)? })
    }

    /// The mounts at or below `path`, with `path` as their root.
    fn mounts_within(&self, path: &VPath) -> impl Iterator<Item = VPath> {
        self.routes.range(path..).map_while(|(prefix, _)| prefix.strip_prefix(path))
    }

    /// Whether `path` is a directory by the mounts alone.
    fn leads_to_a_mount(&self, path: &VPath) -> bool {
        path.is_root() || self.mounts_within(path).next().is_some()
    }

    /// Brings an error of a mount into this tree.
    fn lift(&self, to: &Route<'_>, error: Error) -> Error {
        let prefix = to.prefix;
        let error = error.under(prefix);
        let Some(link) = error.link() else { return error };
        let stays = |path: &VPath| self.owner(path).is_some_and(|(owner, _)| owner == prefix);
        if self.leads_to_a_mount(&link.at) {
            // The link lies hidden under a directory of ours.
            Error::not_found(&link.at)
        } else if link.rewritten.as_ref().is_none_or(stays) {
            error
        } else {
            let absent = error.if_hidden(&prefix.join(&to.path));
            Error::met_link(link.at.clone(), None).or_if_hidden(absent)
        }
    }
}

#[async_trait]
#[deny(clippy::missing_trait_methods)]
impl Filesystem for Composite {
    async fn stat(&self, call: &Call, path: &VPath) -> Result<Metadata> {
        if self.leads_to_a_mount(path) {
            return Ok(Kind::Directory.into());
        }
        let to = self.route(call, path).ok_or_else(|| Error::not_found(path))?;
        to.fs.stat(&to.call, &to.path).await.map_err(|error| self.lift(&to, error))
    }

    async fn open(&self, call: &Call, path: &VPath) -> Result<File> {
        if self.leads_to_a_mount(path) {
            return Err(Error::is_a_directory(path));
        }
        let to = self.route(call, path).ok_or_else(|| Error::not_found(path))?;
        to.fs.open(&to.call, &to.path).await.map_err(|error| self.lift(&to, error))
    }

    async fn walk(&self, call: &Call, path: &VPath, visitor: Arc<dyn Visitor>) -> Result<()> {
        self.walk_mounts(call, path, visitor).await
    }

    async fn apply(&self, call: &Call, path: &VPath, change: Change) -> Result<()> {
        self.route_change(call, path, change).await
    }

    /// Commands go to the default alone, and can't reach the folders of the other mounts.
    async fn execute(&self, call: &Call, mut command: Command) -> Result<Executed> {
        let default = self.routes.get(&VPath::root()).ok_or_else(Error::cannot_execute)?;
        let (own, others): (Vec<_>, _) =
            self.mounts().into_iter().partition(|it| it.path.is_root());
        let is_apart =
            |host: &PathBuf| own.iter().flat_map(|it| &it.host).all(|it| !it.starts_with(host));
        let hosts = others.into_iter().filter_map(|mount| mount.host).filter(is_apart);
        command.masks.extend(hosts.map(|host| Mask { host, hides: true }));
        default.execute(call, command).await
    }

    async fn notify(&self, event: &Event, moment: Moment<'_>) -> Result<()> {
        let mut told = Ok(());
        for (prefix, fs) in &self.routes {
            let inside = |path: &VPath| match self.owner(path) {
                Some((owner, _)) if owner == prefix => path.strip_prefix(prefix),
                // A search from above reaches all of the mount.
                _ => prefix.starts_with(path).then(VPath::root),
            };
            let paths: Vec<_> = event.paths.iter().filter_map(inside).collect();
            if !paths.is_empty() || (event.paths.is_empty() && prefix.is_root()) {
                told = told.and(fs.notify(&Event { paths, ..event.clone() }, moment).await);
            }
        }
        told
    }

    fn mounts(&self) -> Vec<Mount> {
        let mut mounts = Vec::new();
        for (prefix, fs) in &self.routes {
            let inner = fs
                .mounts()
                .into_iter()
                .map(|mount| Mount { path: prefix.join(&mount.path), ..mount });
            mounts.extend(
                inner.filter(|mount| {
                    self.owner(&mount.path).is_some_and(|(owner, _)| owner == prefix)
                }),
            );
        }
        mounts.sort_by(|a, b| a.path.cmp(&b.path));
        mounts
    }
}
