//! The state mounts, whose files live in the memory of one process.

use super::{
    Config,
    tables::{Backend, Tables},
};
use crate::{Filesystem, Result, VPath};

impl Config {
    /// The mount that holds `path`, or lies below it, if it keeps its files or changes in memory.
    /// No other process sees them.
    pub fn state_mount_at(&self, path: &VPath) -> Option<&VPath> {
        let mounts = self.mounts.mounts();
        let owner = mounts.iter().map(|it| &it.path).filter(|at| path.starts_with(at)).max();
        self.in_memory.iter().find(|&at| Some(at) == owner || at.starts_with(path))
    }

    /// Puts another filesystem in the place of each `state` mount, for a framework that keeps
    /// such files with its conversations. `replace` gets the mount's path and its quota.
    pub fn replacing_states<F: Filesystem + 'static>(
        mut self,
        mut replace: impl FnMut(&VPath, u64) -> Result<F>,
    ) -> Result<Self> {
        for table in Tables::parse(&self.source)?.mount {
            let table = table.into_inner();
            if matches!(table.backend, Backend::State) {
                let path = table.path.get_ref().parse()?;
                let fs = replace(&path, table.quota())?;
                self.mounts = self.mounts.unmount(&path).mount(path.as_str(), fs)?;
            }
        }
        Ok(self)
    }
}
