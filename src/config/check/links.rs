//! Guarded names that are only links, to files that anyone can reach by their own names.

use std::sync::{Arc, Mutex, PoisonError};

use crate::{
    Call, Diagnostic, Error, Example, Filesystem, Found, Kind, Label, Mode, Operation, Policy,
    Rule, VPath, Visitor, Want, fold,
    pattern::{Cursor, Pattern, PatternSet, Segment},
};

pub(super) async fn to_open_files(policy: &Policy, fs: &dyn Filesystem) -> Vec<Diagnostic> {
    let strict = policy.rules().iter().filter(|rule| rule.mode() != Mode::Allow);
    let named = strict.flat_map(Rule::paths).filter(|it| is_specific(it)).map(Pattern::folded);
    let patterns: PatternSet<bool> = Vec::from_iter(named).iter().map(|it| (it, true)).collect();
    let (root, cursor) = (VPath::root(), patterns.root());
    let search = Arc::new(Search { patterns, met: Mutex::default() });
    let visitor = Directory { search: search.clone(), path: root.clone(), cursor };
    if let Err(error) = fs.walk(&Call::new(), &root, Arc::new(visitor)).await {
        search.note(root, Some(error));
    }
    let mut met = std::mem::take(&mut *search.met.lock().unwrap_or_else(PoisonError::into_inner));
    met.sort_by(|a, b| a.0.cmp(&b.0));
    let mut found = Vec::new();
    for (path, error) in met {
        found.extend(match error {
            Some(error) => Some(Diagnostic::warning(
                "unsearched",
                format!("{path} was not searched for links: {}", error.reason()),
            )),
            None => target(fs, &path).await.and_then(|target| warning(policy, &path, target)),
        });
    }
    found
}

/// A closing `/**` names nothing that it means to keep secret.
fn is_specific(pattern: &Pattern) -> bool {
    !pattern.alternatives().contains(&vec![Segment::Deep])
}

/// Where a link ends, and whether that is a directory. One that dangles or escapes opens nothing.
async fn target(fs: &dyn Filesystem, link: &VPath) -> Option<(VPath, bool)> {
    let resolve = |call: Call, path: VPath| async move {
        let kind = fs.stat(&call, &path).await?.kind;
        if kind == Kind::Link {
            fs.open(&call, &path).await?;
        }
        Ok((path, kind == Kind::Directory))
    };
    Call::new().follow(link, resolve).await.ok()
}

fn warning(
    policy: &Policy,
    link: &VPath,
    (target, is_directory): (VPath, bool),
) -> Option<Diagnostic> {
    [Operation::Read, Operation::Write].into_iter().find_map(|operation| {
        let example = Example::under(policy, operation, target.clone(), is_directory);
        let verdict = policy.verdict(operation, link, is_directory);
        let rule = verdict.rule.filter(|_| verdict.mode > example.mode)?;
        let folded = link.names().fold(VPath::root(), |path, name| path.child(&fold(name)));
        let names_it = |it: &Pattern| is_specific(it) && it.folded().matches(&folded, is_directory);
        let index = rule.paths().iter().position(names_it)?;
        let message = format!("{link} is a link to {target}, which {} does not guard", rule.name());
        Some(
            Diagnostic::warning("open-target", message)
                .label(Label::on_pattern(rule, index, "this guards only the link"))
                .example(example)
                .help(format!("add `{}` to {}", Pattern::escape(&target), rule.name())),
        )
    })
}

/// A walk of all that some patterns could match.
struct Search {
    patterns: PatternSet<bool>,
    /// The links that they match, and the entries that could not be read.
    met: Mutex<Vec<(VPath, Option<Error>)>>,
}

impl Search {
    fn note(&self, path: VPath, error: Option<Error>) {
        self.met.lock().unwrap_or_else(PoisonError::into_inner).push((path, error));
    }
}

struct Directory {
    search: Arc<Search>,
    path: VPath,
    cursor: Cursor,
}

impl Visitor for Directory {
    fn want(&self, name: &str, kind: Kind) -> Want {
        let patterns = &self.search.patterns;
        let cursor = || patterns.step(&self.cursor, &fold(name));
        match kind {
            Kind::Link if patterns.matched(&cursor(), true) => Want::Name,
            Kind::Directory if patterns.some_below(&cursor()) => {
                let (search, path) = (self.search.clone(), self.path.child(name));
                Want::Enter(Arc::new(Self { search, path, cursor: cursor() }))
            }
            _ => Want::Nothing,
        }
    }

    fn take(&self, name: &str, _: Found<'_>) {
        self.search.note(self.path.child(name), None);
    }

    fn miss(&self, name: &str, error: Error) {
        self.search.note(self.path.child(name), Some(error));
    }
}
