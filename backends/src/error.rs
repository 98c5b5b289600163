use std::{
    fmt, io,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use crate::{Scope, VPath, limits};

/// The result of anything in leashfs that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, for programs. In JSON a kind is its name in snake case.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ErrorKind {
    /// A path is malformed.
    InvalidPath,
    /// A glob, rule pattern or regular expression is malformed.
    InvalidPattern,
    /// Another argument is missing, unknown or out of range.
    InvalidArgument,
    /// Mounts or rules can't be built as given.
    InvalidConfig,
    /// Nothing is at the path.
    NotFound,
    /// Something is at the path, and the call was to create it.
    AlreadyExists,
    /// A file was needed.
    IsADirectory,
    /// A directory was needed.
    NotADirectory,
    /// The path is a pipe, socket or device.
    SpecialFile,
    /// A link is on the way. Operations follow it, so they report only one that leaves its mount or loops.
    Link,
    /// The rules or the mounts refuse the call.
    Denied,
    /// A person must approve the call. [`Error::guarded`] lists what it would touch.
    ApprovalRequired,
    /// A person rejected the call.
    Rejected,
    /// The thread has no request to resume, or has one in the way.
    WrongThread,
    /// The text to replace is not in the file.
    NoMatch,
    /// The text to replace is in the file more than once.
    AmbiguousMatch,
    /// The file is not text in the encoding given, or that encoding can't hold the new text.
    Encoding,
    /// The file is not the version that the call expected.
    Changed,
    /// A limit or quota would be passed, or the disk is full.
    TooLarge,
    /// The caller cancelled the call.
    Cancelled,
    /// The call's deadline passed.
    TimedOut,
    /// The system below failed or refused.
    Io,
}

/// A path that a person must approve before a call touches it.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Guarded {
    /// Where the entry really is, with links resolved.
    pub path: VPath,
    /// The rule that asks for the approval.
    pub rule: String,
    /// The scopes that ask for it. None if a path rule does.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub scopes: Vec<Scope>,
}

/// A link that a primitive met.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Link {
    /// The link itself.
    pub at: VPath,
    /// The whole path that was asked for, rewritten through the link. `None` if it can't be followed.
    pub rewritten: Option<VPath>,
}

#[derive(Clone, PartialEq, Eq)]
struct MetLink {
    link: Link,
    target: Option<PathBuf>,
}

/// Without the target, because some frameworks show a model this form of an error.
impl fmt::Debug for MetLink {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.link.fmt(f)
    }
}

/// The one error of leashfs. Its text is fit to show to a model: it never holds the host path of a
/// mount, a link's target or the guarded paths.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error, Serialize, Deserialize)]
#[error("{}{reason}", .path.as_ref().map(|path| format!("{path}: ")).unwrap_or_default())]
pub struct Error {
    kind: ErrorKind,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    path: Option<VPath>,
    reason: String,
    #[serde(skip)]
    link: Option<Box<MetLink>>,
    #[serde(skip)]
    guarded: Vec<Guarded>,
    #[serde(skip)]
    if_hidden: Option<Box<Self>>,
    #[serde(skip)]
    rule: Option<Box<str>>,
}

impl Error {
    /// An error with its cause and, where there is one, the fix. `reason` holds no path: mounts
    /// can rewrite only the one given to [`at`](Self::at).
    pub fn new(kind: ErrorKind, reason: impl Into<String>) -> Self {
        Self {
            kind,
            path: None,
            reason: reason.into(),
            link: None,
            guarded: Vec::new(),
            if_hidden: None,
            rule: None,
        }
    }

    /// Nothing is at `path`, which may also be because a file stands where a parent should be.
    pub fn not_found(path: &VPath) -> Self {
        Self::missing().at(path)
    }

    pub(crate) fn missing() -> Self {
        Self::new(
            ErrorKind::NotFound,
            "no such file or directory; list its parent to see what is there",
        )
    }

    /// `path` is a directory, and a file was needed.
    pub fn is_a_directory(path: &VPath) -> Self {
        Self::new(ErrorKind::IsADirectory, "is a directory; name a file, or list it with ls")
            .at(path)
    }

    /// `path` exists, and a directory was needed.
    pub fn not_a_directory(path: &VPath) -> Self {
        Self::new(ErrorKind::NotADirectory, "is not a directory; read it, or name its parent")
            .at(path)
    }

    /// `path` can't be created because one of its parents is no directory.
    pub fn parent_is_a_file(path: &VPath) -> Self {
        Self::new(
            ErrorKind::NotADirectory,
            "one of its parents is not a directory; choose another path",
        )
        .at(path)
    }

    /// An entry is where another was to arrive.
    pub fn occupied() -> Self {
        Self::new(
            ErrorKind::AlreadyExists,
            "exists already; give the whole new path, or set overwrite to replace a file with a file",
        )
    }

    /// `path` is the root of a mount, or holds one, so it can't go.
    pub fn holds_a_mount(path: &VPath) -> Self {
        Self::new(
            ErrorKind::Denied,
            "is or holds the root of a mount, which has to stay; name the entries inside",
        )
        .at(path)
    }

    /// The default mount is no sandbox.
    pub fn cannot_execute() -> Self {
        Self::new(ErrorKind::Denied, "commands can't be run here; use the file tools")
    }

    /// The wait for another process's change ran out.
    pub(crate) fn locked() -> Self {
        Self::new(ErrorKind::TimedOut, "another process keeps it locked; try again later")
    }

    /// Refuses a file that is too large to hold in memory.
    pub fn check_file_size(bytes: u64) -> Result<()> {
        if bytes <= limits::FILE_BYTES {
            return Ok(());
        }
        let reason =
            format!("the file is larger than the limit of {} MiB", limits::FILE_BYTES >> 20);
        Err(Self::new(ErrorKind::TooLarge, reason))
    }

    /// A primitive met the link `at`. With `rewritten`, the operation tries again there.
    pub fn met_link(at: VPath, rewritten: Option<VPath>) -> Self {
        let reason = match rewritten {
            Some(_) => "leads through too many links, or they form a loop",
            None => "leads through a link that can't be followed within its mount",
        };
        let error = Self::new(ErrorKind::Link, reason).at(&at);
        Self {
            link: Some(Box::new(MetLink { link: Link { at, rewritten }, target: None })),
            ..error
        }
    }

    /// Notes what the link that was [met](Self::met_link) holds. No message shows it.
    #[must_use]
    pub fn pointing_to(self, target: PathBuf) -> Self {
        let link = self.link.map(|met| Box::new(MetLink { target: Some(target), ..*met }));
        Self { link, ..self }
    }

    /// Fails with [`ErrorKind::ApprovalRequired`] unless `guarded` is empty.
    pub fn require_approval(mut guarded: Vec<Guarded>) -> Result<()> {
        if guarded.is_empty() {
            return Ok(());
        }
        guarded.sort();
        guarded.dedup_by(|a, b| a.path == b.path);
        let reason = "a person must approve this call before it runs; nothing was changed";
        Err(Self { guarded, ..Self::new(ErrorKind::ApprovalRequired, reason) })
    }

    /// Stops a change that was only a question. Each guard on the way adds what it awaits.
    pub fn only_asked() -> Self {
        Self::new(ErrorKind::ApprovalRequired, "only asked")
    }

    /// Whether nothing but [`only_asked`](Self::only_asked) stopped the change.
    pub fn was_only_asked(&self) -> bool {
        self.kind == ErrorKind::ApprovalRequired && self.guarded.is_empty()
    }

    /// Sets the path that the error is about.
    #[must_use]
    pub fn at(self, path: &VPath) -> Self {
        Self { path: Some(path.clone()), ..self }
    }

    /// Sets the path that the error is about, unless it has one.
    #[must_use]
    pub fn or_at(self, path: &VPath) -> Self {
        if self.path.is_some() { self } else { self.at(path) }
    }

    /// Like [`at`](Self::at), for a file that a walk has listed. A name that is not UTF-8 is
    /// listed with replacement characters, and then can't be opened.
    #[must_use]
    pub fn of_listed(self, path: &VPath) -> Self {
        if self.kind == ErrorKind::NotFound && path.as_str().contains(char::REPLACEMENT_CHARACTER) {
            let reason = "has a name that is not UTF-8, so it can't be opened";
            return Self::new(ErrorKind::InvalidPath, reason).at(path);
        }
        self.at(path)
    }

    /// Notes which rule refused or paused the call.
    #[must_use]
    pub fn by_rule(self, name: &str) -> Self {
        Self { rule: Some(name.into()), ..self }
    }

    /// Replaces the reason.
    #[must_use]
    pub fn because(self, reason: impl Into<String>) -> Self {
        Self { reason: reason.into(), ..self }
    }

    /// For an error that tells of an entry, sets the one that would be given were nothing there.
    #[must_use]
    pub fn or_if_hidden(self, absent: Self) -> Self {
        Self { if_hidden: Some(Box::new(absent)), ..self }
    }

    /// What a guard that hides the entry at `path` gives in place of this error. The guards below
    /// it may have their own reply to a missing entry, and the two must not differ.
    pub fn if_hidden(&self, path: &VPath) -> Self {
        self.if_hidden.as_deref().cloned().unwrap_or_else(|| Self::not_found(path))
    }

    /// Puts back the prefix of the mount that the error came from.
    #[must_use]
    pub fn under(self, prefix: &VPath) -> Self {
        self.map_paths(&|path| prefix.join(path))
    }

    /// The error as the mount at `prefix` would tell it. [`under`](Self::under) undoes this.
    #[must_use]
    pub fn within(self, prefix: &VPath) -> Self {
        self.map_paths(&|path| path.strip_prefix(prefix).unwrap_or_else(|| path.clone()))
    }

    fn map_paths(mut self, rewrite: &dyn Fn(&VPath) -> VPath) -> Self {
        self.if_hidden = self.if_hidden.map(|error| Box::new(error.map_paths(rewrite)));
        let link = self
            .link
            .iter_mut()
            .flat_map(|met| met.link.rewritten.iter_mut().chain([&mut met.link.at]));
        let guarded = self.guarded.iter_mut().map(|guarded| &mut guarded.path);
        for path in self.path.iter_mut().chain(link).chain(guarded) {
            *path = rewrite(path);
        }
        self
    }

    /// The stable kind.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The path that the error is about.
    pub fn path(&self) -> Option<&VPath> {
        self.path.as_ref()
    }

    /// The message without the path.
    pub fn reason(&self) -> &str {
        &self.reason
    }

    /// The name of the rule that refused or paused the call, if one did.
    pub fn rule(&self) -> Option<&str> {
        self.rule.as_deref().or(self.guarded.first().map(|guarded| guarded.rule.as_str()))
    }

    /// The link behind an [`ErrorKind::Link`].
    pub fn link(&self) -> Option<&Link> {
        self.link.as_ref().map(|met| &met.link)
    }

    /// What that link holds, if its backend says. It may be a host path, so it is not for the model.
    pub fn link_target(&self) -> Option<&Path> {
        self.link.as_ref()?.target.as_deref()
    }

    /// What a person must approve, in path order. It is for the reviewer, not for the model.
    pub fn guarded(&self) -> &[Guarded] {
        &self.guarded
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        use io::ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull};
        error.downcast().unwrap_or_else(|error: io::Error| match error.kind() {
            StorageFull | QuotaExceeded | FileTooLarge => {
                Self::new(ErrorKind::TooLarge, format!("there is no room for it: {error}"))
            }
            _ => Self::new(ErrorKind::Io, format!("the system reports: {error}")),
        })
    }
}
