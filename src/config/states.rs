//! The state mounts, whose files live in the memory of one process.

use super::{
    Config,
    tables::{Backend, Tables},
};
use crate::{Filesystem, Result, State, VPath};

impl Config {
    /// The `state` mount that holds `path`, or lies below it. No other process sees its files.
    pub fn state_mount_at(&self, path: &VPath) -> Result<Option<VPath>> {
        let mut mounts = Vec::new();
        for table in Tables::parse(&self.source)?.mount {
            let table = table.into_inner();
            mounts.push((VPath::parse(table.path.get_ref())?, table.backend));
        }
        let owner = mounts.iter().filter(|(at, _)| path.starts_with(at)).max_by_key(|(at, _)| at);
        let mut reached =
            owner.into_iter().chain(mounts.iter().filter(|it| it.0.starts_with(path)));
        Ok(reached.find(|(_, backend)| matches!(backend, Backend::State)).map(|it| it.0.clone()))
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
                let fs =
                    replace(&path, table.quota.map_or(State::DEFAULT_QUOTA, |it| *it.get_ref()))?;
                self.mounts = self.mounts.unmount(&path).mount(path.as_str(), fs)?;
            }
        }
        Ok(self)
    }
}
