//! Finding leashfs's own files in the mounts that happen to hold them.

use std::path::{Path, PathBuf};

use leashfs_backends::{Mount, Result, VPath, fold, pattern::Pattern};

use crate::{Operation, Rule};

/// The rules that deny `operations` on a host file wherever it shows.
pub(super) fn rules_for(
    host: &Path,
    operations: &[Operation],
    mounts: &[Mount],
) -> Result<Vec<Rule>> {
    let seen = |hosts: Vec<PathBuf>| {
        let paths = hosts
            .into_iter()
            .flat_map(|host| mounts.iter().filter_map(move |mount| seen_at(&host, mount)));
        paths.map(|path| Pattern::escape(&path))
    };
    let (spellings, mut steps) = ways_to(std::path::absolute(host)?);
    // A running command's mask sits on the directories that lead to the file, and would go with them.
    for folder in mounts.iter().filter(|it| it.executes).filter_map(|it| it.host.as_ref()) {
        let above = spellings.iter().flat_map(|spelling| spelling.ancestors().skip(1));
        steps.extend(above.filter(|it| it.starts_with(folder) && it != folder).map(PathBuf::from));
    }
    steps.sort();
    steps.dedup();
    let on_the_file =
        seen(spellings).map(|text| Ok(Rule::for_own_file(operations, Pattern::covering(&text)?)));
    // Removing a link on the way would take the file from its place as surely as removing the file.
    let on_the_way = seen(steps)
        .map(|text| Ok(Rule::for_own_file(&[Operation::Delete], Pattern::exact(&text)?)));
    on_the_file.chain(on_the_way).collect()
}

/// The spellings of a host path, with the links in each of its leading parts resolved, and those links.
fn ways_to(host: PathBuf) -> (Vec<PathBuf>, Vec<PathBuf>) {
    let (mut spellings, mut links, mut pending) = (Vec::new(), Vec::new(), vec![host]);
    while let Some(host) = pending.pop() {
        for part in host.ancestors() {
            let (Some(Ok(parent)), Some(name), Ok(rest)) =
                (part.parent().map(Path::canonicalize), part.file_name(), host.strip_prefix(part))
            else {
                continue;
            };
            let via = |step: &Path| -> PathBuf {
                parent.join(step).components().chain(rest.components()).collect()
            };
            if let Ok(target) = part.read_link()
                && !links.contains(&parent.join(name))
            {
                links.push(parent.join(name));
                pending.push(via(&target));
            }
            spellings
                .extend(Some(via(name.as_ref())).filter(|spelling| !spellings.contains(spelling)));
        }
    }
    (spellings, links)
}

/// Where a mount shows a host path. A mount that lies inside it is all of it.
fn seen_at(host: &Path, mount: &Mount) -> Option<VPath> {
    let (mut names, root) = (host.iter().map(|name| name.to_string_lossy()), mount.host.as_ref()?);
    let is_related = root
        .iter()
        .zip(names.by_ref())
        .all(|(root, name)| fold(&root.to_string_lossy()) == fold(&name));
    let inside = names.fold(String::new(), |path, name| format!("{path}/{name}"));
    is_related.then(|| Some(mount.path.join(&inside.parse().ok()?)))?
}
