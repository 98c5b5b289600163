use super::{
    results::{Item, Results},
    search::{Examine, Search},
};
use crate::{Call, Event, Filesystem, Found, Result, VPath, Want, limits};

/// Finds regular files by name. It skips `.git` and ignored entries unless the call names them.
#[derive(Debug, Clone)]
pub struct Glob {
    /// Without a `/` it matches the name at any depth, and otherwise the path below `path`.
    pub pattern: String,
    /// The directory to search.
    pub path: VPath,
    /// Also search what a `.gitignore` names. Off by default.
    pub include_ignored: bool,
    /// The most files to return. By default, all.
    pub max_count: usize,
}

impl Glob {
    /// Finds all that `pattern` matches below `path`.
    pub fn new(pattern: impl Into<String>, path: VPath) -> Self {
        Self { pattern: pattern.into(), path, include_ignored: false, max_count: usize::MAX }
    }

    /// The operation as hooks see it.
    pub fn event(&self) -> Event {
        Event::new("glob", &self.path)
    }

    /// Runs the operation.
    pub async fn run(&self, fs: &dyn Filesystem, call: &Call) -> Result<Results<VPath>> {
        self.event().around(fs, self.perform(fs, call)).await
    }

    async fn perform(&self, fs: &dyn Filesystem, call: &Call) -> Result<Results<VPath>> {
        let search =
            Search::new(&self.path, &self.pattern, self.include_ignored, self.max_count, Names)?;
        search.found.finish(search.walk(fs, &call.clone().within(limits::SEARCH_TIME)).await)
    }
}

struct Names;

impl Examine for Names {
    type Item = VPath;
    const WANT: Want = Want::Name;

    fn examine(&self, path: impl FnOnce() -> VPath, _: Found<'_>) -> Result<Option<VPath>> {
        Ok(Some(path()))
    }
}

impl Item for VPath {
    fn path(&self) -> &VPath {
        self
    }
}
