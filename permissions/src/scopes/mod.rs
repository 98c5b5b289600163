//! Deep Code's permission scopes, as a second source of verdicts.

mod permissions;
mod settings;
mod zones;

use std::path::{Path, PathBuf};

use leashfs_backends::{Error, ErrorKind, Result, SETTINGS_FOLDER, Scope, real_path};
pub use permissions::{DefaultMode, Permissions};
use settings::SettingsFile;
pub(crate) use zones::{Zone, Zones};

use crate::{Mode, Operation};

/// The settings of one project and its user. They are read anew for each verdict, so a change
/// holds at once, in every process. Give them to [`GuardBuilder::scopes`](crate::GuardBuilder::scopes).
///
/// ```
/// use leashfs_backends::Scope::Network;
/// use leashfs_permissions::{Mode, Scopes};
///
/// # let (project, home) = (tempfile::tempdir()?, tempfile::tempdir()?);
/// let scopes = Scopes::with_home(&project, &home)?;
/// assert_eq!(scopes.decide(&[Network])?, Mode::Allow);
/// # Ok::<(), leashfs_backends::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Scopes {
    folder: PathBuf,
    user: SettingsFile,
    project: SettingsFile,
}

impl Scopes {
    /// Obeys `.deepcode/settings.json` in the user's home and in `project`. Neither need exist,
    /// and one that is malformed is an error.
    pub fn new(project: impl AsRef<Path>) -> Result<Self> {
        let reason = "the user's Deep Code settings can't be found; set HOME";
        let home =
            std::env::home_dir().ok_or_else(|| Error::new(ErrorKind::InvalidConfig, reason))?;
        Self::with_home(project, home)
    }

    /// Like [`new`](Self::new), for the user whose home is `home`.
    pub fn with_home(project: impl AsRef<Path>, home: impl AsRef<Path>) -> Result<Self> {
        let folder =
            project.as_ref().canonicalize().ok().filter(|it| it.is_dir()).ok_or_else(|| {
                let reason = format!("the project {} is no folder", project.as_ref().display());
                Error::new(ErrorKind::InvalidConfig, reason)
            })?;
        let scopes = Self {
            user: SettingsFile::within(&std::path::absolute(home)?, "~/.deepcode/settings.json"),
            project: SettingsFile::within(&folder, "the project's .deepcode/settings.json"),
            folder,
        };
        scopes.permissions().map(|_| scopes)
    }

    /// Where a project's folder, or a user's home, has its settings.
    pub fn file_in(folder: &Path) -> PathBuf {
        folder.join(SETTINGS_FOLDER).join("settings.json")
    }

    /// What the two files say now, merged.
    pub fn permissions(&self) -> Result<Permissions> {
        Ok(self.user.permissions()?.merged(self.project.permissions()?))
    }

    /// The verdict on a call that has all these scopes.
    pub fn decide(&self, scopes: &[Scope]) -> Result<Mode> {
        Ok(self.permissions()?.decide(scopes))
    }

    /// The scope of an operation on a host path, by where that really is. A relative one starts at the project.
    pub fn scope_of(&self, operation: Operation, host: impl AsRef<Path>) -> Result<Scope> {
        Ok(self
            .zones(&self.permissions()?)
            .of(&real_path(&self.folder.join(host)))
            .scope(operation))
    }

    /// Fails, with the reason, if [`allow_always`](Self::allow_always) would not stop the questions,
    /// or would stop them in other projects too.
    pub fn ensure_allowable(&self, scopes: &[Scope]) -> Result<()> {
        let (user, name) = (self.user.permissions()?, self.user.name);
        let reason = match scopes.iter().find(|it| user.ask.contains(it) || user.deny.contains(it))
        {
            _ if scopes.contains(&Scope::Unknown) => {
                "a call whose effects are unknown always asks".into()
            }
            _ if real_path(&self.user.path) == real_path(&self.project.path) => {
                format!("this project's settings are {name}, so it would hold in every project")
            }
            Some(scope) if user.deny.contains(scope) => format!("{name} denies {scope}"),
            Some(scope) => format!("{name} asks for {scope}, and a project can't overrule that"),
            None => return Ok(()),
        };
        Err(Error::new(ErrorKind::InvalidArgument, reason))
    }

    /// Adds the scopes to the project's `allow`, and takes them out of its `ask` and `deny`. The
    /// change is atomic, and the rest of the file stays as it is, byte for byte.
    pub async fn allow_always(&self, scopes: &[Scope]) -> Result<()> {
        self.ensure_allowable(scopes)?;
        self.project.allow(scopes).await
    }

    pub(crate) fn zones(&self, permissions: &Permissions) -> Zones {
        Zones::new(&self.folder, &permissions.add_working_dirs)
    }

    pub(crate) fn files(&self) -> [&Path; 2] {
        [&self.user.path, &self.project.path]
    }
}
