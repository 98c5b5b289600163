//! Building a stack from `leashfs.toml`.

mod agents;
mod check;
mod draw;
mod mounts;
mod overlays;
mod places;
mod source;
mod states;
mod tables;

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::Arc,
};

pub use self::check::Findings;
use self::{
    agents::Subagent,
    mounts::Mounted,
    places::Places,
    source::Source,
    tables::{Gates, Tables},
};
use crate::{
    Composite, Disk, Filesystem, Guard, GuardBuilder, Overlay, Policy, Result, Scopes, Store, Tag,
    VPath, tools::Gate,
};

/// Mounts and rules, as a `leashfs.toml` gives them.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// # let file = folder.path().join("leashfs.toml");
/// # std::fs::write(&file, leashfs::Config::STARTER)?;
/// let tools = leashfs::tools::Toolbox::new(leashfs::Config::load(file)?.guard()?);
/// # Ok::<(), leashfs::Error>(())
/// ```
#[derive(Clone)]
pub struct Config {
    mounts: Composite,
    overlays: BTreeMap<VPath, Overlay>,
    branch: Tag,
    /// The mounts whose files, or changes, live in the memory of this process.
    in_memory: Vec<VPath>,
    /// Where paused calls wait, if not in this user's folder.
    checkpoints: Option<Store>,
    policy: Policy,
    gates: Gates,
    subagents: Vec<Subagent>,
    audit: Option<PathBuf>,
    scopes: Option<Scopes>,
    /// The file, or the folder under the starter rules. Each has paused calls of its own.
    identity: PathBuf,
    allows_holes: bool,
    source: Arc<Source>,
    /// The configuration that this run reads, and those that a later run might.
    own_files: Vec<PathBuf>,
}

impl Config {
    /// The name that [`discover`](Self::discover) looks for.
    pub const FILE_NAME: &str = crate::CONFIG_FILE;

    /// A configuration that mounts its own folder at `/`, hides common secret files and keeps `.git` read-only.
    pub const STARTER: &str = include_str!("starter.toml");

    /// Loads a file that the user chose. It may mount any folder.
    pub fn load(file: impl AsRef<Path>) -> Result<Self> {
        Self::from_file(file.as_ref(), false)
    }

    /// Loads the `leashfs.toml` of `folder`, if it has one. That file may have come with a
    /// download, so it can mount only what lies below it.
    pub fn discover(folder: impl AsRef<Path>) -> Result<Option<Self>> {
        let file = folder.as_ref().join(Self::FILE_NAME);
        match file.symlink_metadata() {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(None),
            // A sandbox keeps the name with an empty directory while a command runs.
            Ok(found) if found.is_dir() => Ok(None),
            _ => Self::from_file(&file, true).map(Some),
        }
    }

    /// Mounts `folder` at `/` under the [starter](Self::STARTER) rules.
    pub fn starter(folder: impl AsRef<Path>) -> Result<Self> {
        let source = Source::new("the starter rules".into(), Self::STARTER.into());
        let mounts = Composite::new().mount("/", Disk::new(&folder)?)?;
        Self::new(&source, &Tables::parse(&source)?, mounts, folder.as_ref().canonicalize()?)
    }

    fn from_file(file: &Path, confined: bool) -> Result<Self> {
        let source = Source::read(file)?;
        let tables = Tables::parse(&source)?;
        if tables.mount.is_empty() {
            return Err(source.error(0..0, "there is no [[mount]], so there would be no files; `leashfs init` writes an example"));
        }
        let places = Places::new(&source, file, confined)?;
        let Mounted { mounts, overlays, in_memory } = places.mount_all(&tables.mount)?;
        places.ensure_no_link_in_a_sandbox(&tables, &mounts)?;
        let mut config = Self {
            overlays,
            in_memory,
            checkpoints: tables.checkpointer.as_ref().map(|it| places.store(it)).transpose()?,
            audit: tables.audit.as_ref().map(|it| places.audit_log(&it.path)).transpose()?,
            scopes: tables.deepcode.as_ref().map(|it| places.scopes(&it.project)).transpose()?,
            ..Self::new(&source, &tables, mounts, places.identity.clone())?
        };
        config.own_files.push(std::path::absolute(file)?);
        Ok(config)
    }

    fn new(source: &Source, tables: &Tables, mounts: Composite, identity: PathBuf) -> Result<Self> {
        let folders = mounts
            .mounts()
            .into_iter()
            .filter_map(|mount| mount.host)
            .chain(std::env::current_dir());
        let own_files = folders.map(|folder| folder.join(Self::FILE_NAME)).collect();
        Ok(Self {
            mounts,
            overlays: BTreeMap::new(),
            branch: Tag::main(),
            in_memory: Vec::new(),
            checkpoints: None,
            policy: tables::policy(source, &tables.rule)?,
            gates: tables.interrupt_on.clone(),
            subagents: Subagent::all(source, tables)?,
            audit: None,
            scopes: None,
            identity,
            allows_holes: tables.allow_holes,
            source: Arc::new(source.clone()),
            own_files,
        })
    }

    /// The rules.
    pub fn policy(&self) -> &Policy {
        &self.policy
    }

    /// The mounts behind the rules. leashfs's own files can't be changed through it.
    /// Fails if `interrupt_on` gates a tool, because only an [`agent`](Self::agent) would heed that.
    pub fn guard(&self) -> Result<Guard> {
        if let Some((tool, _)) = self.gates.iter().find(|(_, gate)| **gate != Gate::Open) {
            return Err(self.source.error(
                tool.span(),
                "a bare guard would ignore this gate; build an agent from the configuration",
            ));
        }
        self.builder().build()
    }

    /// The mounts and rules alone, for those who would add to them.
    pub fn builder(&self) -> GuardBuilder {
        let builder = Guard::builder(self.mounts.clone()).policy(self.policy.clone());
        let builder = if self.allows_holes { builder.allow_holes() } else { builder };
        let builder = self.audit.iter().fold(builder, GuardBuilder::audit);
        let builder = self.scopes.iter().cloned().fold(builder, GuardBuilder::scopes);
        let builder = agents::state_folder().into_iter().fold(builder, GuardBuilder::conceal);
        let databases = self.checkpoints.iter().flat_map(Store::mounts).flat_map(|it| it.database);
        let builder = databases.fold(builder, GuardBuilder::conceal_database);
        let secret = self.source.has_password().then_some(&self.identity);
        let builder = secret.into_iter().fold(builder, GuardBuilder::conceal);
        // They hold API keys, and a later run may obey them, whether or not this one does.
        let folders = self.mounts.mounts().into_iter().filter_map(|mount| mount.host);
        let settings = folders.chain(std::env::home_dir()).map(|folder| Scopes::file_in(&folder));
        let builder = settings.fold(builder, GuardBuilder::conceal);
        self.own_files.iter().fold(builder, |builder, file| builder.protect(file))
    }
}
