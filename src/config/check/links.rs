//! Guarded names that only lead, by a link, to files that anyone can reach by their own names.

use super::{mounts, survey::is_specific};
use crate::{
    Call, Diagnostic, ErrorKind, Example, Filesystem, Kind, Label, Operation, Policy, VPath,
    pattern::Pattern,
};

/// A link, and where it ends in the agent's tree.
pub(super) struct Link {
    at: VPath,
    target: VPath,
    is_directory: bool,
}

pub(super) async fn resolve(fs: &dyn Filesystem, links: &[VPath]) -> Vec<Link> {
    let end = |call: Call, path: VPath| async move {
        let kind = match fs.stat(&call, &path).await {
            // Whoever may create the target decides what the guarded name will hold.
            Err(error) if error.kind() == ErrorKind::NotFound => Kind::File,
            found => found?.kind,
        };
        if kind == Kind::Link {
            fs.open(&call, &path).await?;
        }
        Ok((path, kind == Kind::Directory))
    };
    let mut resolved = Vec::new();
    for at in links {
        let ends = match Call::new().follow(at, end).await {
            Ok(end) => vec![end],
            // It leaves its mount, but another may show the target.
            Err(_) => mounts::real_places(&fs.mounts(), at),
        };
        let link = |(target, is_directory)| Link { at: at.clone(), target, is_directory };
        resolved.extend(ends.into_iter().map(link));
    }
    resolved
}

impl Link {
    pub fn warning(&self, policy: &Policy) -> Option<Diagnostic> {
        let Self { at, target, is_directory } = self;
        let itself = Operation::ALL.into_iter().find_map(|operation| {
            let open = Example::under(policy, operation, target.clone(), *is_directory);
            let label = guard_of(policy, at, &open)?;
            let help = format!("add `{}` to {}", Pattern::escape(target), label.owner);
            Some(warning(format!("{at} is a link to {target}"), label, open).help(help))
        });
        if itself.is_some() || !is_directory {
            return itself;
        }
        let comparison = policy.compare_directories(at, target);
        let below = comparison.gains.into_iter().find_map(|gain| {
            let (guarded, open) = (gain.before.path, gain.after);
            let label = guard_of(policy, &guarded, &open)?;
            let help = format!("guard the same paths below `{}`", Pattern::escape(target));
            let fact = format!("{guarded} leads through a link to {}", open.path);
            Some(warning(fact, label, open).help(help))
        });
        below.or_else(|| comparison.undecided.into_iter().next().map(Diagnostic::undecided))
    }
}

fn warning(fact: String, label: Label, open: Example) -> Diagnostic {
    let message = format!("{fact}, which {} does not guard", label.owner);
    Diagnostic::warning("open-target", message).label(label).example(open)
}

/// The pattern that is stricter on `name` than the rules are on `open`, which is the same entry.
fn guard_of(policy: &Policy, name: &VPath, open: &Example) -> Option<Label> {
    let verdict = policy.verdict(open.operation, name, open.is_directory);
    let rule = verdict.rule.filter(|_| verdict.mode > open.mode)?;
    let folded = name.folded();
    let names_it = |it: &Pattern| {
        is_specific(it)
            && (it.matches(name, open.is_directory)
                || it.folded().matches(&folded, open.is_directory))
    };
    let index = rule.paths().iter().position(names_it)?;
    Some(Label::on_pattern(rule, index, "this guards only the link"))
}
