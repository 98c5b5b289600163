use std::path::{Component, Path, PathBuf};

use crate::limits;

/// Where an absolute host path really leads, with its links resolved. It need not exist.
pub fn real_path(host: &Path) -> PathBuf {
    resolve(PathBuf::new(), host, &mut 0)
}

fn resolve(start: PathBuf, path: &Path, hops: &mut usize) -> PathBuf {
    path.components().fold(start, |mut at, component| match component {
        Component::CurDir => at,
        Component::ParentDir => {
            at.pop();
            at
        }
        name => match at.join(name).read_link() {
            Ok(target) if *hops < limits::LINK_HOPS => {
                *hops += 1;
                resolve(at, &target, hops)
            }
            _ => at.join(name),
        },
    })
}
