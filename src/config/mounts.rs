//! From `[[mount]]` tables to backends.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
    sync::Arc,
};

use toml::Spanned;

use super::{
    agents::own_place,
    places::Places,
    tables::{Backend, DatabaseKeys, MountTable},
};
use crate::{
    Composite, Disk, Filesystem, Overlay, Result, Sandbox, State, Store, VPath, Version, real_path,
};

#[derive(Default)]
pub(super) struct Mounted {
    pub mounts: Composite,
    pub overlays: BTreeMap<VPath, Overlay>,
    pub in_memory: Vec<VPath>,
}

impl MountTable {
    pub fn quota(&self) -> u64 {
        self.quota.as_ref().map_or(State::DEFAULT_QUOTA, |quota| *quota.get_ref())
    }

    fn is_in_memory(&self) -> bool {
        let is_state = self.url.as_ref().is_some_and(|url| url.get_ref() == "state");
        self.backend == Backend::State || (self.backend == Backend::Overlay && is_state)
    }
}

impl Places<'_> {
    pub fn mount_all(&self, tables: &[Spanned<MountTable>]) -> Result<Mounted> {
        self.ensure_overlays_are_apart(tables)?;
        let mut all = Mounted::default();
        for table in tables {
            self.ensure_keys_fit(table.get_ref())?;
            let MountTable { path, backend, index, .. } = table.get_ref();
            let at = VPath::parse(path.get_ref()).map_err(|error| self.at(path, error))?;
            let indexing = index.as_ref().map(|index| *index.get_ref()).unwrap_or_default();
            let disk = || self.on_root(table, |root| Ok(Disk::new(root)?.indexing(indexing)));
            let fs: Arc<dyn Filesystem> = match backend {
                Backend::Disk => Arc::new(disk()?),
                Backend::Sandbox => Arc::new(
                    self.on_root(table, |root| Ok(Sandbox::new(root)?.indexing(indexing)))?,
                ),
                Backend::State => Arc::new(State::with_quota(table.get_ref().quota())),
                Backend::Store => Arc::new(self.store(&database_keys(table))?),
                Backend::Overlay => {
                    let overlay = self.overlay(table, disk()?)?;
                    all.overlays.insert(at.clone(), overlay.clone());
                    Arc::new(overlay)
                }
            };
            all.mounts = all.mounts.mount(at.as_str(), fs).map_err(|error| self.at(path, error))?;
            all.in_memory.extend(table.get_ref().is_in_memory().then_some(at));
        }
        Ok(all)
    }

    fn ensure_overlays_are_apart(&self, tables: &[Spanned<MountTable>]) -> Result<()> {
        let overlays =
            tables.iter().map(Spanned::get_ref).filter(|it| it.backend == Backend::Overlay);
        let reason = "another overlay has this namespace, and would show these changes on its folder; give each its own, or none";
        let mut taken = BTreeSet::new();
        (overlays.filter_map(|table| table.namespace.as_ref()))
            .find(|name| !taken.insert(name.get_ref()))
            .map_or(Ok(()), |name| Err(self.at(name, reason)))
    }

    fn ensure_keys_fit(&self, table: &MountTable) -> Result<()> {
        let (mount, takes): (_, &[_]) = match table.backend {
            Backend::Disk => ("a disk mount", &["root", "index"]),
            Backend::Sandbox => ("a sandbox mount", &["root", "index"]),
            Backend::State => ("a state mount", &["quota"]),
            Backend::Store => ("a store mount", &["url", "url_env", "namespace"]),
            Backend::Overlay if table.is_in_memory() => {
                ("an overlay in state", &["root", "index", "url", "quota"])
            }
            Backend::Overlay => {
                ("an overlay mount", &["root", "index", "url", "url_env", "namespace"])
            }
        };
        let given = [
            ("root", table.root.as_ref().map(Spanned::span)),
            ("quota", table.quota.as_ref().map(Spanned::span)),
            ("index", table.index.as_ref().map(Spanned::span)),
            ("url", table.url.as_ref().map(Spanned::span)),
            ("url_env", table.url_env.as_ref().map(Spanned::span)),
            ("namespace", table.namespace.as_ref().map(Spanned::span)),
        ];
        match given
            .into_iter()
            .find_map(|(key, span)| Some((key, span.filter(|_| !takes.contains(&key))?)))
        {
            Some((key, span)) => Err(self
                .source
                .error(span, format!("{mount} has no `{key}`; it takes {}", takes.join(", ")))),
            None => Ok(()),
        }
    }

    fn on_root<F: Filesystem>(
        &self,
        table: &Spanned<MountTable>,
        open: impl FnOnce(PathBuf) -> Result<F>,
    ) -> Result<F> {
        let needed = || self.at(table, "this mount needs `root`, its folder relative to this file");
        let root = table.get_ref().root.as_ref().ok_or_else(needed)?;
        let fs = open(self.folder.join(root.get_ref())).map_err(|error| self.at(root, error))?;
        let is_held = fs.mounts().iter().flat_map(|it| &it.host).all(|host| self.holds(host));
        self.ensure_trusted(root, is_held).map(|()| fs)
    }

    fn overlay(&self, table: &Spanned<MountTable>, disk: Disk) -> Result<Overlay> {
        let MountTable { root, url, url_env, namespace, .. } = table.get_ref();
        if table.get_ref().is_in_memory() {
            return Ok(Overlay::in_state(disk, State::with_quota(table.get_ref().quota()).into()));
        }
        let store = match (url, url_env) {
            (None, None) => {
                Store::open_in("sqlite:overlays.db", &own_place(&self.identity, "overlays")?)?
            }
            _ => self.store(&database_keys(table))?,
        };
        // Another folder's changes must never show on this one, even if the two share a database.
        let root = root.as_ref().map_or(Path::new(""), |root| root.get_ref());
        let real = real_path(&self.folder.join(root));
        // A database beside the file moves with it.
        let folder = match real.strip_prefix(self.real_folder()) {
            Ok(relative) if self.holds_store(&store) => relative,
            _ => &real,
        };
        let default = Version::of(folder.as_os_str().as_encoded_bytes()).to_string();
        let store = store.namespace(&namespace.clone().map_or(default, Spanned::into_inner));
        Ok(Overlay::in_store(disk, &store.map_err(|error| self.at(table, error))?))
    }
}

fn database_keys(table: &Spanned<MountTable>) -> Spanned<DatabaseKeys> {
    let MountTable { url, url_env, namespace, .. } = table.get_ref().clone();
    Spanned::new(table.span(), DatabaseKeys { url, url_env, namespace })
}
