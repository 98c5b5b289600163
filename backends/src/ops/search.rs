//! Choosing the files of a glob or a grep: the pattern, `.git` and `.gitignore`, and the cap.

use std::sync::{Arc, OnceLock, atomic::Ordering::Relaxed};

use super::{
    ignore::Ignores,
    results::{Gatherer, Item},
};
use crate::{
    Call, Error, ErrorKind, Filesystem, Found, Kind, Result, Sieve, Sifting, VPath, Visitor, Want,
    limits,
    pattern::{Cursor, Pattern, PatternSet},
    sieve::Query,
};

/// What a search does with each file that it selects.
pub(super) trait Examine: Send + Sync + 'static {
    type Item: Item;
    const WANT: Want;

    /// What the content of a file must hold, if it is read at all.
    fn query(&self) -> Option<Query> {
        None
    }

    fn examine(&self, path: impl FnOnce() -> VPath, found: Found<'_>)
    -> Result<Option<Self::Item>>;
}

pub(super) struct Search<E: Examine> {
    start: VPath,
    glob: PatternSet<bool>,
    /// The places that the glob spells out. They are searched even if ignored.
    named: Vec<VPath>,
    include_ignored: bool,
    sieve: Sieve,
    pub examiner: E,
    pub found: Gatherer<E::Item>,
}

impl<E: Examine> Search<E> {
    pub fn new(
        start: &VPath,
        glob: &str,
        include_ignored: bool,
        cap: usize,
        examiner: E,
    ) -> Result<Arc<Self>> {
        // Callers often repeat the start at the head of the pattern.
        let glob = Pattern::glob(
            glob.strip_prefix(start.as_str()).filter(|rest| rest.starts_with('/')).unwrap_or(glob),
        )?;
        Ok(Arc::new(Self {
            start: start.clone(),
            named: glob
                .bases()
                .filter(|base| !base.is_root())
                .map(|base| start.join(&base))
                .collect(),
            glob: PatternSet::from_iter([(&glob, true)]),
            include_ignored,
            sieve: Sieve::new(&glob, examiner.query()),
            examiner,
            found: Gatherer::new(cap),
        }))
    }

    pub async fn walk(self: &Arc<Self>, fs: &dyn Filesystem, call: &Call) -> Result<()> {
        let inherited = if self.include_ignored {
            Ignores::default()
        } else {
            Ignores::above(fs, call, &self.start).await
        };
        let start = |pass| {
            let (search, path, cursor) = (self.clone(), self.start.clone(), self.glob.root());
            let inherited = inherited.clone();
            Arc::new(Directory { search, pass, path, cursor, inherited, own: OnceLock::new() }) as _
        };
        super::walk(fs, call, &self.start, &start(Pass::Finding)).await?;
        if self.sieve.has_skipped() && !self.include_ignored && self.lacks_a_hint() {
            super::walk(fs, call, &self.start, &start(Pass::Hinting)).await?;
        }
        Ok(())
    }

    fn lacks_a_hint(&self) -> bool {
        !self.found.skipped_ignored.load(Relaxed) && self.found.is_empty()
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Pass {
    Finding,
    /// An empty result says whether ignored entries were skipped, and an index may have passed over them.
    Hinting,
}

struct Directory<E: Examine> {
    search: Arc<Search<E>>,
    pass: Pass,
    path: VPath,
    cursor: Cursor,
    inherited: Ignores,
    own: OnceLock<Ignores>,
}

impl<E: Examine> Directory<E> {
    fn is_named(&self, name: &str) -> bool {
        self.search.named.iter().any(|named| named.starts_with(&self.path.child(name)))
    }
}

impl<E: Examine> Visitor for Directory<E> {
    fn begin(&self) -> bool {
        match self.pass {
            Pass::Finding => !self.search.found.is_past(|| self.path.clone()),
            Pass::Hinting => self.search.lacks_a_hint(),
        }
    }

    fn sifting(&self) -> Option<Sifting<'_>> {
        Some(Sifting { sieve: &self.search.sieve, skips: self.pass == Pass::Finding })
    }

    fn wants_ignore_file(&self) -> bool {
        !self.search.include_ignored
    }

    fn take_ignore_file(&self, bytes: &[u8]) {
        self.own.get_or_init(|| self.inherited.with(&self.path, bytes));
    }

    fn want(&self, name: &str, kind: Kind) -> Want {
        let search = &self.search;
        let cursor = search.glob.step(&self.cursor, name);
        let is_directory = match kind {
            Kind::File if search.glob.matched(&cursor, false) => false,
            Kind::Directory if search.glob.some_below(&cursor) => true,
            // A glob that spells out a way through a link would find nothing, and must say why.
            Kind::Link if search.glob.some_below(&cursor) && self.is_named(name) => {
                return Want::Mention;
            }
            _ => return Want::Nothing,
        };
        let path = self.path.child(name);
        let is_named = self.is_named(name);
        if name == ".git" && !is_named {
            return Want::Nothing;
        }
        let ignores = self.own.get().unwrap_or(&self.inherited);
        let is_ignored = ignores.covers(&path, is_directory);
        if (is_ignored && !is_named) || path.is_past_limits() {
            Want::Mention
        } else if is_directory {
            let inherited = if is_ignored { Ignores::default() } else { ignores.clone() };
            Want::Enter(Arc::new(Self {
                search: search.clone(),
                pass: self.pass,
                path,
                cursor,
                inherited,
                own: OnceLock::new(),
            }))
        } else if self.pass == Pass::Hinting {
            Want::Nothing
        } else if search.found.is_past(|| path) {
            // Still selected, so that a guard asks for approval whatever the cap.
            Want::Name
        } else {
            E::WANT
        }
    }

    fn take(&self, name: &str, found: Found<'_>) {
        let (search, path) = (&self.search, || self.path.child(name));
        match found {
            Found::Mention if path().is_past_limits() => {
                let (depth, bytes) = (limits::PATH_DEPTH, limits::PATH_BYTES);
                self.miss(
                    name,
                    Error::new(
                        ErrorKind::TooLarge,
                        format!("lies past the limit of {depth} levels or {bytes} bytes"),
                    ),
                );
            }
            Found::Mention if self.is_named(name) => {
                self.miss(
                    name,
                    Error::new(
                        ErrorKind::Link,
                        "is a link, which a search enters only if it is the `path`",
                    ),
                );
            }
            Found::Mention => search.found.skipped_ignored.store(true, Relaxed),
            _ if search.found.is_past(path) => {}
            found => match search.examiner.examine(path, found) {
                Ok(item) => item.into_iter().for_each(|item| search.found.add(item)),
                Err(error) => self.miss(name, error),
            },
        }
    }

    fn miss(&self, name: &str, error: Error) {
        if self.pass == Pass::Finding {
            self.search.found.add_gap(self.path.child(name), &error);
        }
    }
}
