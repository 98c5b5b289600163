//! The `.gitignore` files in force in a directory.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, OnceLock, PoisonError},
};

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::{Call, Filesystem, IGNORE_FILE, VPath, limits};

/// The nearest file first.
#[derive(Clone, Default)]
pub(super) struct Ignores(Option<Arc<Level>>);

struct Level {
    text: Box<[u8]>,
    /// Compiled on first use: many directories hold nothing that a search would ask about.
    rules: OnceLock<Arc<Gitignore>>,
    /// How many bytes of a path lead to the file's directory, with the slash after it.
    prefix: usize,
    outer: Ignores,
}

impl Ignores {
    /// The files above `dir` that the caller may read outright. Naming an ignored place lifts
    /// the files that ignore it.
    pub async fn above(fs: &dyn Filesystem, call: &Call, dir: &VPath) -> Self {
        let (call, mut ignores, mut at) =
            (call.clone().approving([]), Self::default(), VPath::root());
        for name in dir.names() {
            if let Ok(file) = fs.open(&call, &at.child(IGNORE_FILE)).await
                && file.size <= limits::IGNORE_FILE_BYTES
                && let Ok(bytes) = file.whole().await
            {
                ignores = ignores.with(&at, &bytes);
            }
            at = at.child(name);
            if ignores.covers(&at, true) {
                ignores = Self::default();
            }
        }
        ignores
    }

    /// Adds the file of `dir`.
    pub fn with(&self, dir: &VPath, bytes: &[u8]) -> Self {
        let prefix = if dir.is_root() { 1 } else { dir.as_str().len() + 1 };
        let (text, rules) = (bytes.into(), OnceLock::new());
        Self(Some(Arc::new(Level { text, rules, prefix, outer: self.clone() })))
    }

    pub fn covers(&self, path: &VPath, is_directory: bool) -> bool {
        std::iter::successors(self.0.as_ref(), |level| level.outer.0.as_ref())
            .map(|level| {
                let rules = level.rules.get_or_init(|| compiled(&level.text));
                rules.matched(&path.as_str()[level.prefix..], is_directory)
            })
            .find(|matched| !matched.is_none())
            .is_some_and(|matched| matched.is_ignore())
    }
}

/// Compiling costs more than a search's matching, so later searches reuse it. It goes by content, and so is never stale.
fn compiled(text: &[u8]) -> Arc<Gitignore> {
    const MOST_FILES: usize = 512;
    const MOST_BYTES: usize = 16 << 10;
    static KNOWN: Mutex<BTreeMap<Box<[u8]>, Arc<Gitignore>>> = Mutex::new(BTreeMap::new());
    let known = || KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(rules) = known().get(text) {
        return rules.clone();
    }
    let mut builder = GitignoreBuilder::new(".");
    for line in encoding_rs::UTF_8.decode(text).0.lines() {
        // As in git, a malformed line ignores nothing.
        _ = builder.add_line(None, line);
    }
    let rules = Arc::new(builder.build().unwrap_or_else(|_| Gitignore::empty()));
    if text.len() <= MOST_BYTES {
        let mut known = known();
        if known.len() == MOST_FILES {
            known.clear();
        }
        known.insert(text.into(), rules.clone());
    }
    rules
}
