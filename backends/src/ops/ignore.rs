//! The `.gitignore` files in force in a directory.

use std::sync::Arc;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::{Call, Filesystem, IGNORE_FILE, VPath, limits};

/// The nearest file first.
#[derive(Clone, Default)]
pub(super) struct Ignores(Option<Arc<Level>>);

struct Level {
    rules: Gitignore,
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
                && let Ok(bytes) = blocking::unblock(|| file.into_bytes()).await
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
        let mut builder = GitignoreBuilder::new(".");
        for line in encoding_rs::UTF_8.decode(bytes).0.lines() {
            // As in git, a malformed line ignores nothing.
            _ = builder.add_line(None, line);
        }
        let prefix = if dir.is_root() { 1 } else { dir.as_str().len() + 1 };
        builder.build().map_or_else(
            |_| self.clone(),
            |rules| Self(Some(Arc::new(Level { rules, prefix, outer: self.clone() }))),
        )
    }

    pub fn covers(&self, path: &VPath, is_directory: bool) -> bool {
        std::iter::successors(self.0.as_ref(), |level| level.outer.0.as_ref())
            .map(|level| level.rules.matched(&path.as_str()[level.prefix..], is_directory))
            .find(|matched| !matched.is_none())
            .is_some_and(|matched| matched.is_ignore())
    }
}
