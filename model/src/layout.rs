//! How backends, mounts and guards are stacked.

use std::collections::BTreeMap;

use leashfs::{Access, Mode, VPath};

use crate::Rules;

/// A kind of backend.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Backend {
    /// In memory. It holds no links.
    State,
    /// A temporary folder.
    Disk,
    /// The same, without the fast path for Linux.
    PortableDisk,
    /// A store in a temporary file. It holds no links.
    Sqlite,
    /// A new namespace of the store at `LEASHFS_TEST_POSTGRES`. It holds no links.
    Postgres,
    /// It starts with no changes.
    Overlay {
        /// What holds the content at the start.
        below: &'static Self,
        /// The state or store that keeps the changes.
        above: &'static Self,
    },
}

impl Backend {
    pub(crate) fn holds_links(self) -> bool {
        match self {
            Self::Disk | Self::PortableDisk => true,
            Self::State | Self::Sqlite | Self::Postgres => false,
            Self::Overlay { below, .. } => below.holds_links(),
        }
    }
}

/// A stack, without its content.
#[derive(Debug, Clone)]
pub enum Layout {
    /// One backend.
    Backend(Backend),
    /// A guard around a stack.
    Guard(Rules, Box<Layout>),
    /// A composite of stacks.
    Mounts(BTreeMap<VPath, Layout>),
}

impl Layout {
    /// The backend that serves `path`, and where it is mounted.
    pub(crate) fn owner(&self, path: &VPath) -> Option<(VPath, Backend)> {
        match self {
            Self::Backend(backend) => Some((VPath::root(), *backend)),
            Self::Guard(_, inner) => inner.owner(path),
            Self::Mounts(routes) => {
                let (prefix, inner) = route(routes, path)?;
                let (mount, backend) = inner.owner(&path.strip_prefix(prefix)?)?;
                Some((prefix.join(&mount), backend))
            }
        }
    }

    /// The directories that exist by the mounts alone: the root, the mount points and their parents.
    pub(crate) fn skeleton(&self) -> Vec<VPath> {
        match self {
            Self::Backend(_) => vec![VPath::root()],
            Self::Guard(_, inner) => inner.skeleton(),
            Self::Mounts(routes) => {
                let mut dirs = vec![VPath::root()];
                for (prefix, inner) in routes {
                    dirs.extend(std::iter::successors(prefix.parent(), VPath::parent));
                    let inside = inner.skeleton().into_iter().map(|dir| prefix.join(&dir));
                    dirs.extend(inside.filter(|dir| route(routes, dir).unwrap().0 == prefix));
                }
                dirs
            }
        }
    }

    /// The strictest [`Rules::behind`] of the guards on the way.
    pub(crate) fn behind(&self, link: &VPath) -> Mode {
        match self {
            Self::Backend(_) => Mode::Allow,
            Self::Guard(rules, inner) => rules.behind(link).max(inner.behind(link)),
            Self::Mounts(routes) => route(routes, link).map_or(Mode::Allow, |(prefix, inner)| {
                inner.behind(&link.strip_prefix(prefix).unwrap())
            }),
        }
    }

    fn has_room_for(&self, dir: &VPath) -> bool {
        self.owner(dir).is_some() || self.skeleton().contains(dir)
    }

    /// The strictest verdict of the guards on the way to an entry. Its real path is the last of `spellings`.
    pub(crate) fn judge(&self, access: Access, spellings: &[VPath], is_directory: bool) -> Mode {
        match self {
            Self::Backend(_) => Mode::Allow,
            Self::Guard(rules, inner) => (rules.judge(access, spellings, is_directory))
                .max(inner.judge(access, spellings, is_directory)),
            Self::Mounts(routes) => {
                let path = spellings.last().unwrap();
                let Some((prefix, inner)) = route(routes, path) else { return Mode::Allow };
                let below =
                    Vec::from_iter(spellings.iter().filter_map(|it| it.strip_prefix(prefix)));
                let is_ours = is_directory && routes.keys().any(|mount| mount.starts_with(path));
                match inner.judge(access, &below, is_directory) {
                    // A guard inside a composite can't hide the composite's own directories,
                    // and guards one only if it has that directory too.
                    Mode::Deny if is_ours => Mode::Allow,
                    _ if is_ours && !inner.has_room_for(below.last().unwrap()) => Mode::Allow,
                    mode => mode,
                }
            }
        }
    }
}

fn route<'a>(routes: &'a BTreeMap<VPath, Layout>, path: &VPath) -> Option<(&'a VPath, &'a Layout)> {
    let holding = routes.iter().filter(|(prefix, _)| path.starts_with(prefix));
    holding.max_by_key(|(prefix, _)| prefix.names().count())
}
