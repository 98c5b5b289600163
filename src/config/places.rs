//! The files, folders and databases that a configuration names, and how far it may reach.

use std::path::{Path, PathBuf};

use toml::Spanned;

use super::{
    source::Source,
    tables::{DatabaseKeys, Tables},
};
use crate::{Composite, Error, Filesystem, Result, Scopes, Store, links_to, real_path};

pub(super) struct Places<'a> {
    pub source: &'a Source,
    /// The file's folder as it was spelled, from which relative paths start.
    pub folder: PathBuf,
    /// The file, in its real folder.
    pub identity: PathBuf,
    /// The file may have come with a download, so it reaches only what lies below its folder.
    is_confined: bool,
}

impl<'a> Places<'a> {
    pub fn new(source: &'a Source, file: &Path, is_confined: bool) -> Result<Self> {
        let folder = std::path::absolute(file)?.with_file_name("");
        let identity = folder.canonicalize()?.join(file.file_name().unwrap_or_default());
        Ok(Self { source, folder, identity, is_confined })
    }

    pub fn real_folder(&self) -> PathBuf {
        self.identity.with_file_name("")
    }

    pub fn holds(&self, host: &Path) -> bool {
        real_path(host).starts_with(self.real_folder())
    }

    pub fn holds_store(&self, store: &Store) -> bool {
        let files = Vec::from_iter(store.mounts().into_iter().flat_map(|mount| mount.database));
        !files.is_empty() && files.iter().all(|file| self.holds(file))
    }

    pub fn ensure_trusted<T>(&self, key: &Spanned<T>, is_held: bool) -> Result<()> {
        let reason =
            "this lies outside the file's own folder; if you trust the file, name it with --config";
        if is_held || !self.is_confined { Ok(()) } else { Err(self.at(key, reason)) }
    }

    pub fn at<T>(&self, key: &Spanned<T>, cause: impl std::fmt::Display) -> Error {
        self.source.error(key.span(), cause)
    }

    pub fn store(&self, keys: &Spanned<DatabaseKeys>) -> Result<Store> {
        let DatabaseKeys { url, url_env, namespace } = keys.get_ref();
        let (key, url) = match (url, url_env) {
            (Some(url), None) => (url, url.get_ref().clone()),
            (None, Some(name)) => {
                self.ensure_trusted(name, false)?;
                let unset = "`url_env` must name an environment variable that is set";
                (name, std::env::var(name.get_ref()).map_err(|_| self.at(name, unset))?)
            }
            _ => {
                let reason = "give either `url`, such as \"sqlite:files.db\", or `url_env`, the name of an environment variable that holds it";
                return Err(self.at(keys, reason));
            }
        };
        let store = Store::open_in(&url, &self.folder).map_err(|error| self.at(key, error))?;
        self.ensure_trusted(key, self.holds_store(&store))?;
        let Some(name) = namespace else { return Ok(store) };
        store.namespace(name.get_ref()).map_err(|error| self.at(name, error))
    }

    pub fn audit_log(&self, path: &Spanned<PathBuf>) -> Result<PathBuf> {
        let given = self.folder.join(path.get_ref());
        let (Some(Ok(parent)), Some(name)) =
            (given.parent().map(Path::canonicalize), given.file_name())
        else {
            return Err(self.at(path, "the audit log must be a file in a folder that exists"));
        };
        self.ensure_trusted(path, self.holds(&parent)).map(|()| parent.join(name))
    }

    pub fn scopes(&self, project: &Spanned<PathBuf>) -> Result<Scopes> {
        let given = self.folder.join(project.get_ref());
        self.ensure_trusted(project, self.holds(&given))?;
        Scopes::new(given).map_err(|error| self.at(project, error))
    }

    /// A command could turn such a link, and so choose the folders of the next run.
    pub fn ensure_no_link_in_a_sandbox(&self, tables: &Tables, mounts: &Composite) -> Result<()> {
        let sandboxes = mounts.mounts().into_iter().filter(|mount| mount.executes);
        let sandboxes = Vec::from_iter(sandboxes.filter_map(|mount| mount.host));
        let is_open = |link: &PathBuf| sandboxes.iter().any(|sandbox| link.starts_with(sandbox));
        let mut named = (tables.mount.iter().filter_map(|table| table.get_ref().root.as_ref()))
            .chain(tables.audit.iter().map(|audit| &audit.path))
            .chain(tables.deepcode.iter().map(|deepcode| &deepcode.project));
        let reason = "this leads through a link in a sandbox's folder, which a command could replace; name the real place";
        named
            .find(|path| links_to(&self.real_folder().join(path.get_ref())).iter().any(is_open))
            .map_or(Ok(()), |path| Err(self.at(path, reason)))
    }
}
