//! What the host does with paths and times.

use std::{
    path::{Component, Path, PathBuf},
    time::Duration,
};

use crate::limits;

/// How long after a change another may get the same time. A kernel stamps files by a clock that
/// ticks, and a coarse filesystem counts in seconds.
pub(crate) fn clock_tick(is_coarse: bool) -> Duration {
    Duration::from_millis(if is_coarse { 3000 } else { 20 })
}

/// Where an absolute host path really leads, with its links resolved. It need not exist.
pub fn real_path(host: &Path) -> PathBuf {
    resolve(PathBuf::new(), host, &mut Vec::new())
}

/// The real place of each link on the way to an absolute host path. Whoever can replace one chooses where it leads.
pub fn links_to(host: &Path) -> Vec<PathBuf> {
    let mut links = Vec::new();
    resolve(PathBuf::new(), host, &mut links);
    links
}

fn resolve(start: PathBuf, path: &Path, links: &mut Vec<PathBuf>) -> PathBuf {
    path.components().fold(start, |mut at, component| match component {
        Component::CurDir => at,
        Component::ParentDir => {
            at.pop();
            at
        }
        name => match at.join(name).read_link() {
            Ok(target) if links.len() < limits::LINK_HOPS => {
                links.push(at.join(name));
                resolve(at, &target, links)
            }
            _ => at.join(name),
        },
    })
}
