//! Building a stack from `leashfs.toml`.

mod agents;
mod check;
mod draw;
mod source;
mod states;
mod tables;

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use toml::Spanned;

pub use self::check::Findings;
use self::{
    agents::Subagent,
    source::Source,
    tables::{Backend, Gates, MountTable, Tables},
};
use crate::{
    Composite, Disk, Filesystem, Guard, GuardBuilder, Policy, Result, Sandbox, Scopes, State,
    tools::Gate,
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
        let folder = std::path::absolute(file)?.with_file_name("");
        let mounts = tables.mount.iter().try_fold(Composite::new(), |mounts, table| {
            mount(mounts, table, &source, &folder, confined)
        })?;
        ensure_no_link_in_a_sandbox(&tables, &mounts, &source, &folder.canonicalize()?)?;
        let mut config = Self::new(
            &source,
            &tables,
            mounts,
            folder.canonicalize()?.join(file.file_name().unwrap_or_default()),
        )?;
        config.audit = tables
            .audit
            .map(|audit| audit_log(&audit.path, &source, &folder, confined))
            .transpose()?;
        config.scopes = tables
            .deepcode
            .map(|it| scopes(&it.project, &source, &folder, confined))
            .transpose()?;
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
        // They hold API keys, and a later run may obey them, whether or not this one does.
        let folders = self.mounts.mounts().into_iter().filter_map(|mount| mount.host);
        let settings = folders.chain(std::env::home_dir()).map(|folder| Scopes::file_in(&folder));
        let builder = settings.fold(builder, GuardBuilder::conceal);
        self.own_files.iter().fold(builder, |builder, file| builder.protect(file))
    }
}

const UNTRUSTED: &str =
    "this lies outside the file's own folder; if you trust the file, name it with --config";

/// A command could turn such a link, and so choose the folders of the next run.
fn ensure_no_link_in_a_sandbox(
    tables: &Tables,
    mounts: &Composite,
    source: &Source,
    folder: &Path,
) -> Result<()> {
    let sandboxes = mounts.mounts().into_iter().filter(|mount| mount.executes);
    let sandboxes = Vec::from_iter(sandboxes.filter_map(|mount| mount.host));
    let is_open = |link: &PathBuf| sandboxes.iter().any(|sandbox| link.starts_with(sandbox));
    let mut named = (tables.mount.iter().filter_map(|table| table.get_ref().root.as_ref()))
        .chain(tables.audit.iter().map(|audit| &audit.path))
        .chain(tables.deepcode.iter().map(|deepcode| &deepcode.project));
    let reason = "this leads through a link in a sandbox's folder, which a command could replace; name the real place";
    named
        .find(|path| crate::links_to(&folder.join(path.get_ref())).iter().any(is_open))
        .map_or(Ok(()), |path| Err(source.error(path.span(), reason)))
}

fn audit_log(
    path: &Spanned<PathBuf>,
    source: &Source,
    folder: &Path,
    confined: bool,
) -> Result<PathBuf> {
    let given = folder.join(path.get_ref());
    let (Some(Ok(parent)), Some(name)) =
        (given.parent().map(Path::canonicalize), given.file_name())
    else {
        return Err(
            source.error(path.span(), "the audit log must be a file in a folder that exists")
        );
    };
    if confined && !parent.starts_with(folder.canonicalize()?) {
        return Err(source.error(path.span(), UNTRUSTED));
    }
    Ok(parent.join(name))
}

fn scopes(
    project: &Spanned<PathBuf>,
    source: &Source,
    folder: &Path,
    confined: bool,
) -> Result<Scopes> {
    let given = folder.join(project.get_ref());
    if confined && !crate::real_path(&given).starts_with(folder.canonicalize()?) {
        return Err(source.error(project.span(), UNTRUSTED));
    }
    Scopes::new(given).map_err(|error| source.error(project.span(), error))
}

fn mount(
    mounts: Composite,
    table: &Spanned<MountTable>,
    source: &Source,
    folder: &Path,
    confined: bool,
) -> Result<Composite> {
    let MountTable { path, backend, root, quota, index } = table.get_ref();
    if let (Backend::State, Some(index)) = (backend, index) {
        return Err(source.error(index.span(), "a state mount has no `index`"));
    }
    let indexing = index.as_ref().map(|index| *index.get_ref()).unwrap_or_default();
    let mounted = match (backend, root, quota) {
        (Backend::State, None, quota) => mounts.mount(
            path.get_ref(),
            State::with_quota(
                quota.as_ref().map_or(State::DEFAULT_QUOTA, |quota| *quota.get_ref()),
            ),
        ),
        (Backend::Disk | Backend::Sandbox, Some(root), None) => {
            let opened: Result<Arc<dyn Filesystem>> = match (backend, folder.join(root.get_ref())) {
                (Backend::Sandbox, root) => {
                    Sandbox::new(root).map(|it| Arc::new(it.indexing(indexing)) as _)
                }
                (_, root) => Disk::new(root).map(|it| Arc::new(it.indexing(indexing)) as _),
            };
            let disk = opened.map_err(|error| source.error(root.span(), error))?;
            let (own, hosts) =
                (folder.canonicalize()?, disk.mounts().into_iter().filter_map(|mount| mount.host));
            if confined && hosts.into_iter().any(|host| !host.starts_with(&own)) {
                return Err(source.error(root.span(), UNTRUSTED));
            }
            mounts.mount(path.get_ref(), disk)
        }
        (Backend::State, Some(root), _) => {
            return Err(
                source.error(root.span(), "a state mount lives in memory, and has no `root`")
            );
        }
        (_, _, Some(quota)) => {
            return Err(source.error(quota.span(), "only a state mount has a `quota`"));
        }
        (_, None, _) => {
            return Err(source.error(
                table.span(),
                "a disk or sandbox mount needs `root`, its folder relative to this file",
            ));
        }
    };
    mounted.map_err(|error| source.error(path.span(), error))
}
