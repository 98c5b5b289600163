//! Rules that don't fit the mounts.

use std::path::Path;

use crate::{
    Comparison, Diagnostic, Example, Gain, Label, Mount, Policy, VPath, fold,
    pattern::{Pattern, PatternSet},
};

/// Patterns that match nothing in any mount, or that spell a mount's host folder.
pub(super) fn stray_patterns(policy: &Policy, mounts: &[Mount]) -> Vec<Diagnostic> {
    let mut found = Vec::new();
    for rule in policy.rules() {
        for (index, pattern) in rule.paths().iter().enumerate() {
            let (fault, help, written, meant) = match (spelled_host(pattern, mounts), mounts) {
                (Some((host, Mount { path, .. })), _) => {
                    let help =
                        format!("patterns are paths in the agent's tree, where {host} is {path}");
                    ("is a host path", help, host, path)
                }
                (None, [first, ..]) if !mounts.iter().any(|it| reaches(pattern, &it.path)) => {
                    let paths = Vec::from_iter(mounts.iter().map(|mount| mount.path.to_string()));
                    let help = format!("start it with the path of a mount: {}", paths.join(", "));
                    ("lies under no mount", help, VPath::root(), &first.path)
                }
                _ => continue,
            };
            let example = Example::entry_of(pattern).and_then(|(path, is_directory)| {
                let path = meant.join(&path.strip_prefix(&written)?);
                Some(Example::under(policy, rule.operations()[0], path, is_directory))
            });
            let warning =
                Diagnostic::warning("unmounted", format!("`{pattern}` of {} {fault}", rule.name()))
                    .label(Label::on_pattern(rule, index, "no file of the agent's is here"))
                    .help(help);
            found.push(example.into_iter().fold(warning, Diagnostic::example));
        }
    }
    found
}

/// Whether the pattern can match in the mount, or a directory on the way to it.
fn reaches(pattern: &Pattern, mount: &VPath) -> bool {
    if pattern.bases().any(|base| base.starts_with(mount)) {
        return true;
    }
    let set = PatternSet::from_iter([(&pattern.folded(), true)]);
    let mut cursor = set.root();
    for name in mount.names() {
        if set.matched(&cursor, true) {
            return true;
        }
        cursor = set.step(&cursor, &fold(name));
    }
    set.matched(&cursor, true) || set.some_below(&cursor)
}

/// The host folder that the pattern starts with, unless the agent's tree has such a path too.
fn spelled_host<'a>(pattern: &Pattern, mounts: &'a [Mount]) -> Option<(VPath, &'a Mount)> {
    mounts.iter().find_map(|mount| {
        let host = as_path(mount.host.as_ref()?)?;
        let is_in_tree = || {
            mounts.iter().any(|it| it.path.starts_with(&host))
                || route(mounts, &host).is_some_and(|(mount, inside)| match &mount.host {
                    Some(folder) => folder.join(&inside.as_str()[1..]).exists(),
                    None => false,
                })
        };
        let is_spelled = pattern.bases().any(|base| base.starts_with(&host));
        (is_spelled && !is_in_tree()).then_some((host, mount))
    })
}

/// Host folders that two mounts show under different verdicts.
pub(super) fn shared_folders(policy: &Policy, mounts: &[Mount]) -> Vec<Diagnostic> {
    let mut found = Vec::new();
    for (outer, inner) in mounts.iter().flat_map(|a| mounts.iter().map(move |b| (a, b))) {
        let below = outer.host.as_ref().zip(inner.host.as_ref());
        let Some(below) = below.and_then(|(a, b)| as_path(b.strip_prefix(a).ok()?)) else {
            continue;
        };
        let twin = outer.path.join(&below);
        if twin == inner.path || (below.is_root() && outer.path > inner.path) {
            continue;
        }
        let sides = [(outer, &twin), (inner, &inner.path)];
        for [(strict, first), (loose, second)] in [sides, [sides[1], sides[0]]] {
            let Comparison { gains, undecided } = policy.compare_directories(first, second);
            let is_shared = |gain: &&Gain| {
                [(strict, &gain.before.path), (loose, &gain.after.path)]
                    .iter()
                    .all(|(mount, path)| route(mounts, path).is_some_and(|(it, _)| it == *mount))
            };
            let mut gains = Vec::from_iter(gains.iter().filter(is_shared));
            gains.sort_by_key(|gain| (&gain.guarded_by.owner, &gain.guarded_by.text));
            gains.dedup_by_key(|gain| (&gain.guarded_by.owner, &gain.guarded_by.text));
            found.extend(gains.into_iter().map(|gain| shared(gain, strict, loose)));
            found.extend(undecided.into_iter().map(Diagnostic::undecided));
        }
    }
    found
}

fn shared(gain: &Gain, strict: &Mount, loose: &Mount) -> Diagnostic {
    let (before, after) = (&gain.before.path, &gain.after.path);
    let message = format!(
        "the mounts at {} and {} share a host folder, so {before} is also {after}",
        strict.path, loose.path
    );
    Diagnostic::warning("shared-folder", message)
        .label(gain.guarded_by.clone())
        .example(gain.after.clone())
        .help("guard both paths, or mount the folder once")
}

/// Where the mounts show what the host finds at the end of `link`, and whether that is a directory.
pub(super) fn real_places(mounts: &[Mount], link: &VPath) -> Vec<(VPath, bool)> {
    let real = route(mounts, link).and_then(|(mount, inside)| {
        mount.host.as_ref()?.join(&inside.as_str()[1..]).canonicalize().ok()
    });
    let place = |mount: &Mount| {
        let real = real.as_ref()?;
        let path = mount.path.join(&as_path(real.strip_prefix(mount.host.as_ref()?).ok()?)?);
        (route(mounts, &path)?.0 == mount).then(|| (path, real.is_dir()))
    };
    mounts.iter().filter_map(place).collect()
}

/// The mount that serves `path`, and the path inside it.
fn route<'a>(mounts: &'a [Mount], path: &VPath) -> Option<(&'a Mount, VPath)> {
    let routes = mounts.iter().filter_map(|mount| Some((mount, path.strip_prefix(&mount.path)?)));
    routes.max_by_key(|(mount, _)| &mount.path)
}

fn as_path(host: &Path) -> Option<VPath> {
    Path::new("/").join(host).to_str()?.parse().ok()
}
