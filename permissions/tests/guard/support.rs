//! Trees, rules, calls and replies, each as a line of text.

use std::{fmt::Display, fs, os::unix::fs::symlink, path::PathBuf, sync::Arc};

use futures_lite::future::block_on;
use leashfs_backends::{
    Call, Change, Consent, Disk, Error, ErrorKind, File, Filesystem, Metadata, Mount, Rename,
    Result, VPath, Visitor, async_trait,
    ops::{
        Copy, Delete, EditFile, Expect, Glob, Grep, Ls, MakeDirectory, Move, ReadBytes, WriteFile,
    },
};
use leashfs_permissions::{Guard, Operation, Policy, Rule};
use tempfile::TempDir;

/// From `deny rw /.env; allow r /**`.
pub fn policy(rules: &str) -> Policy {
    Policy::new(rules.split_terminator(';').map(|rule| {
        let words: Vec<_> = rule.split_whitespace().collect();
        let operations = words[1].chars().map(|letter| Operation::ALL["rwd".find(letter).unwrap()]);
        Rule::new(serde_json::from_value(words[0].into()).unwrap(), operations, &words[2..])
            .unwrap()
    }))
}

/// One guard for each list of rules. They are separated by `|`, the innermost first.
pub fn guard(fs: impl Filesystem + 'static, layers: &str) -> Arc<dyn Filesystem> {
    layers.split('|').fold(Arc::new(fs), |fs, rules| {
        Arc::new(Guard::builder(fs).policy(policy(rules)).allow_holes().build().unwrap())
    })
}

pub struct Tree(TempDir);

impl Tree {
    /// From `dir/file other=text link->target`. A file holds `hit` unless it says otherwise.
    pub fn with(entries: &str) -> Self {
        let tree = Self(TempDir::new().unwrap());
        for entry in entries.split_whitespace() {
            let link = entry.split_once("->");
            let (name, text) = link.or(entry.split_once('=')).unwrap_or((entry, "hit"));
            let path = tree.at(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            if link.is_some() { symlink(text, path) } else { fs::write(path, text) }.unwrap();
        }
        tree
    }

    pub fn at(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn disk(&self) -> Disk {
        Disk::new(self.0.path()).unwrap()
    }
}

/// Checks each row of rules, a call and its reply, on a fresh tree.
#[track_caller]
pub fn check(entries: &str, rows: &[(&str, &str, &str)]) {
    for (layers, command, expected) in rows {
        let tree = Tree::with(entries);
        assert_eq!(reply(&*guard(tree.disk(), layers), command), *expected, "{layers}: {command}");
    }
}

/// Runs `OPERATION PATH` or `OPERATION SOURCE>DESTINATION`, with any further paths approved.
pub fn reply(fs: &dyn Filesystem, command: &str) -> String {
    let (operation, paths) = command.split_once(' ').unwrap();
    let has_two_ends = paths.contains('>');
    let mut paths = paths.split([' ', '>']).map(|path| VPath::parse(path).unwrap());
    let (path, destination) = (paths.next().unwrap(), has_two_ends.then(|| paths.next().unwrap()));
    let call = Call::new().approving(paths);
    let replied = match destination {
        Some(destination) => block_on(carry(fs, &call, operation, path, destination)),
        None => block_on(run(fs, &call, operation, path)),
    };
    replied.unwrap_or_else(|error| gist(&error))
}

/// Each may overwrite. `rename` is the primitive, which asks at neither end first.
async fn carry(
    fs: &dyn Filesystem,
    call: &Call,
    operation: &str,
    source: VPath,
    destination: VPath,
) -> Result<String> {
    let overwrite = true;
    match operation {
        "copy" => Copy { source, destination, overwrite }.run(fs, call).await.map(drop),
        "move" => Move { source, destination, overwrite }.run(fs, call).await.map(drop),
        "rename" => {
            let consent = Consent::overwriting(overwrite);
            let rename = Rename { to: destination, call: call.clone(), consent };
            fs.apply(call, &source, Change::Rename(rename)).await
        }
        other => panic!("there is no operation `{other}`"),
    }?;
    Ok("arrived".into())
}

async fn run(fs: &dyn Filesystem, call: &Call, operation: &str, path: VPath) -> Result<String> {
    Ok(match operation {
        "stat" => format!("{:?}", fs.stat(call, &path).await?.kind),
        "read" => String::from_utf8(ReadBytes::new(path).run(fs, call).await?).unwrap(),
        "ls" => {
            let found = Ls::new(path).run(fs, call).await?;
            let gaps = found.gaps.iter().map(|gap| format!("gap:{}", gap.path));
            list(found.items.iter().map(|entry| entry.path.to_string()).chain(gaps))
        }
        "glob" => list(Glob::new("*", path).run(fs, call).await?.items),
        "grep" => {
            list(Grep::new("hit", path).run(fs, call).await?.items.iter().map(|file| &file.path))
        }
        "write" | "create" => {
            let expect = if operation == "create" { Expect::Absent } else { Expect::Anything };
            WriteFile { expect, ..WriteFile::new(path, "new") }.run(fs, call).await?;
            "written".into()
        }
        "edit" => match EditFile::new(path, "hit", "new").run(fs, call).await?.replacements {
            Some(count) => format!("edited {count}"),
            None => "edited".into(),
        },
        "mkdir" => format!("created {}", MakeDirectory::new(path).run(fs, call).await?.created),
        "delete" => format!("deleted {}", Delete::new(path).run(fs, call).await?.entries),
        other => panic!("there is no operation `{other}`"),
    })
}

fn gist(error: &Error) -> String {
    let (path, reason) = (list(error.path()), error.reason());
    match error.kind() {
        ErrorKind::ApprovalRequired => {
            format!("paused {}", list(error.guarded().iter().map(|guarded| &guarded.path)))
        }
        ErrorKind::Denied if reason.contains("out of view") => format!("blocked {path}"),
        ErrorKind::Denied => format!("{path}: {}", reason.split(';').next().unwrap()),
        kind => format!("{kind:?} {path}"),
    }
}

fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    Vec::from_iter(items.into_iter().map(|item| item.to_string())).join(" ")
}

/// A backend that holds nothing, has these mounts, and walks as it is told.
pub struct Fake {
    pub mounts: Vec<Mount>,
    pub walk: fn(&dyn Visitor) -> Result<()>,
}

impl Default for Fake {
    fn default() -> Self {
        Self { mounts: Vec::new(), walk: |_| Ok(()) }
    }
}

#[async_trait]
impl Filesystem for Fake {
    async fn stat(&self, _: &Call, path: &VPath) -> Result<Metadata> {
        Err(Error::not_found(path))
    }

    async fn open(&self, _: &Call, path: &VPath) -> Result<File> {
        Err(Error::not_found(path))
    }

    async fn walk(&self, _: &Call, _: &VPath, visitor: Arc<dyn Visitor>) -> Result<()> {
        (self.walk)(&*visitor)
    }

    async fn apply(&self, _: &Call, path: &VPath, _: Change) -> Result<()> {
        Err(Error::not_found(path))
    }

    fn mounts(&self) -> Vec<Mount> {
        self.mounts.clone()
    }
}
