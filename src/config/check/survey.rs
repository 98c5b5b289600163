//! One walk of all that the deny and interrupt patterns could match.

use std::{
    collections::HashSet,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use crate::{
    Call, Diagnostic, Error, ErrorKind, Filesystem, Found, Kind, Mode, Policy, Rule, VPath,
    Visitor, Want, fold,
    limits::PATH_DEPTH,
    pattern::{Cursor, Pattern, PatternSet, Segment},
};

/// What the mounts hold at the guarded names, in path order.
#[derive(Default)]
pub(super) struct Survey {
    pub folders: Vec<VPath>,
    /// Also the links on the way to a guarded name.
    pub links: Vec<VPath>,
    unread: Vec<(VPath, Error)>,
}

impl Survey {
    pub async fn of(policies: &[&Policy], fs: &dyn Filesystem) -> Self {
        let rules = policies.iter().flat_map(|policy| policy.rules());
        let strict = rules.filter(|rule| rule.mode() != Mode::Allow).flat_map(Rule::paths);
        let folded = Vec::from_iter(strict.filter(|it| is_specific(it)).map(Pattern::folded));
        let segments = folded.iter().flat_map(Pattern::alternatives).flatten();
        let search = Arc::new(Search {
            patterns: folded.iter().map(|it| (it, true)).collect(),
            spelled: segments.filter_map(Segment::literal).collect(),
            survey: Mutex::default(),
        });
        let (root, cursor) = (VPath::root(), search.patterns.root());
        let visitor = Directory { search: search.clone(), path: root.clone(), cursor };
        let walked = fs.walk(&Call::new(), &root, Arc::new(visitor)).await;
        let mut survey = std::mem::take(&mut *search.survey());
        survey.unread.extend(walked.err().map(|error| (root, error)));
        survey.unread.sort_by(|a, b| a.0.cmp(&b.0));
        survey.links.sort();
        survey.folders.sort();
        survey
    }

    pub fn unsearched(&self) -> impl Iterator<Item = Diagnostic> {
        self.unread.iter().map(|(path, error)| {
            let message = format!("{path} was not searched for links: {}", error.reason());
            Diagnostic::warning("unsearched", message)
                .help("see for yourself that no guarded name there is a link to an open file")
        })
    }
}

/// A closing `/**` names nothing that it means to keep secret.
pub(super) fn is_specific(pattern: &Pattern) -> bool {
    !pattern.alternatives().contains(&vec![Segment::Deep])
}

struct Search {
    patterns: PatternSet<bool>,
    /// The plain names in the patterns. `/**/.env` could match below any link, but means none.
    spelled: HashSet<String>,
    survey: Mutex<Survey>,
}

impl Search {
    fn survey(&self) -> MutexGuard<'_, Survey> {
        self.survey.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

struct Directory {
    search: Arc<Search>,
    path: VPath,
    cursor: Cursor,
}

impl Visitor for Directory {
    fn begin(&self) -> bool {
        if self.search.patterns.matched(&self.cursor, true) {
            self.search.survey().folders.push(self.path.clone());
        }
        true
    }

    fn want(&self, name: &str, kind: Kind) -> Want {
        let Search { patterns, spelled, .. } = &*self.search;
        let cursor = || patterns.step(&self.cursor, &fold(name));
        let is_on_the_way = || spelled.contains(&*fold(name)) && patterns.some_below(&cursor());
        match kind {
            Kind::Link if patterns.matched(&cursor(), true) || is_on_the_way() => Want::Name,
            Kind::Directory if !patterns.some_below(&cursor()) => Want::Nothing,
            Kind::Directory if self.path.names().count() >= PATH_DEPTH => Want::Mention,
            Kind::Directory => {
                let (search, path) = (self.search.clone(), self.path.child(name));
                Want::Enter(Arc::new(Self { search, path, cursor: cursor() }))
            }
            _ => Want::Nothing,
        }
    }

    fn take(&self, name: &str, found: Found<'_>) {
        if let Found::Mention = found {
            let reason = format!("it lies past the limit of {PATH_DEPTH} levels");
            return self.miss(name, Error::new(ErrorKind::TooLarge, reason));
        }
        self.search.survey().links.push(self.path.child(name));
    }

    fn miss(&self, name: &str, error: Error) {
        self.search.survey().unread.push((self.path.child(name), error));
    }
}
