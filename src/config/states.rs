//! Keeping the files of the state mounts somewhere else.

use super::{
    Config,
    tables::{Backend, Tables},
};
use crate::{Filesystem, Result, State, VPath};

impl Config {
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
