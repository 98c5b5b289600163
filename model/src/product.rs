//! The real stack, built to hold what a model holds.

use std::{
    fs,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
    sync::Arc,
};

use leashfs::{
    Call, Composite, Disk, Filesystem, Guard, Kind, Operations, Policy, Result, State, VPath,
    block_on,
    strategies::{Action, Node, Tree},
};
use tempfile::TempDir;

use crate::{Backend, Layout, Model, Reply, model::parents};

/// A stack of real backends, mounts and guards.
pub struct Product {
    fs: Arc<dyn Filesystem>,
    /// Each backend that no other mount covers, by where it is mounted.
    stores: Vec<(VPath, Store)>,
    layout: Layout,
}

/// A way to a backend's content that goes round mounts and guards.
enum Store {
    State(Arc<State>),
    Disk(PathBuf, #[allow(dead_code, reason = "removes the folder when dropped")] TempDir),
}

impl Product {
    /// How far below its temporary folder a disk's root lies, so that links have room to climb.
    pub const ROOT_DEPTH: usize = 3;

    /// Builds the model's layout, and fills it with the model's tree.
    pub fn new(model: &Model) -> Self {
        let mut stores = Vec::new();
        let fs = build(&model.layout, &VPath::root(), &mut stores);
        let skeleton = model.layout.skeleton();
        for (mount, store) in &stores {
            for (path, node) in &model.tree {
                let Some(inside) = path.strip_prefix(mount).filter(|it| !it.is_root()) else {
                    continue;
                };
                if is_owner(&model.layout, mount, path) {
                    store.plant(&inside, node);
                } else if skeleton.contains(path) {
                    // Another mount covers this, so it must never show.
                    store.plant(&inside.child("covered"), &Node::File("hit\n".into()));
                }
            }
        }
        Self { fs, stores, layout: model.layout.clone() }
    }

    /// Runs one operation.
    pub fn run(&self, action: &Action, call: &Call) -> Result<Reply> {
        let fs = &*self.fs;
        let reply = match action {
            Action::Ls(ls) => block_on(ls.run(fs, call)).map(Reply::Ls),
            Action::Read(read) => block_on(read.run(fs, call)).map(Reply::Read),
            Action::Glob(glob) => block_on(glob.run(fs, call)).map(Reply::Glob),
            Action::Grep(grep) => block_on(grep.run(fs, call)).map(Reply::Grep),
            Action::Write(write) => block_on(write.run(fs, call)).map(Reply::Write),
            Action::Edit(edit) => block_on(edit.run(fs, call)).map(Reply::Edit),
            Action::Delete(delete) => block_on(delete.run(fs, call)).map(Reply::Delete),
            Action::MultiEdit(edits) => block_on(edits.run(fs, call)).map(Reply::Edit),
            Action::Mkdir(mkdir) => block_on(mkdir.run(fs, call)).map(Reply::Mkdir),
            Action::Copy(copy) => block_on(copy.run(fs, call)).map(Reply::Copy),
            Action::Move(rename) => block_on(rename.run(fs, call)).map(Reply::Move),
        };
        reply.map(Reply::comparable)
    }

    /// The top of the stack.
    pub fn filesystem(&self) -> Arc<dyn Filesystem> {
        self.fs.clone()
    }

    /// The roots of its disks, on the host.
    pub fn folders(&self) -> impl Iterator<Item = &Path> {
        self.stores.iter().filter_map(|(_, store)| match store {
            Store::Disk(root, _) => Some(&**root),
            Store::State(_) => None,
        })
    }

    /// What the backends really hold, hidden entries too.
    pub fn tree(&self) -> Tree {
        let mut tree =
            Tree::from_iter(self.layout.skeleton().into_iter().map(|dir| (dir, Node::Directory)));
        for (mount, store) in &self.stores {
            let mut dirs = vec![VPath::root()];
            while let Some(dir) = dirs.pop() {
                for (inside, node) in store.list(&dir) {
                    let path = mount.join(&inside);
                    if is_owner(&self.layout, mount, &path) {
                        dirs.extend((node == Node::Directory).then_some(inside));
                        tree.insert(path, node);
                    }
                }
            }
        }
        tree
    }
}

fn is_owner(layout: &Layout, mount: &VPath, path: &VPath) -> bool {
    layout.owner(path).is_some_and(|(owner, _)| owner == *mount)
}

fn build(layout: &Layout, at: &VPath, stores: &mut Vec<(VPath, Store)>) -> Arc<dyn Filesystem> {
    match layout {
        Layout::Backend(backend) => {
            let (fs, store) = open(*backend);
            stores.push((at.clone(), store));
            fs
        }
        Layout::Guard(rules, inner) => Arc::new(guard(build(inner, at, stores), rules.policy())),
        Layout::Mounts(routes) => {
            let mut composite = Composite::new();
            let first = stores.len();
            for (prefix, inner) in routes {
                // Shorter prefixes come first, and this one covers what they mounted below it.
                let (at, earlier) = (at.join(prefix), stores.split_off(first));
                stores.extend(earlier.into_iter().filter(|(mount, _)| !mount.starts_with(&at)));
                composite = composite.mount(prefix.as_str(), build(inner, &at, stores)).unwrap();
            }
            Arc::new(composite)
        }
    }
}

/// The one place where guards are built.
fn guard(fs: Arc<dyn Filesystem>, policy: &Policy) -> Guard {
    Guard::builder(fs).policy(policy.clone()).allow_holes().build().unwrap()
}

fn open(backend: Backend) -> (Arc<dyn Filesystem>, Store) {
    if backend == Backend::State {
        let state = Arc::new(State::new());
        return (state.clone(), Store::State(state));
    }
    let folder = temporary_folder();
    let root = folder.path().join(["root"; Product::ROOT_DEPTH].join("/"));
    fs::create_dir_all(&root).unwrap();
    let disk = if backend == Backend::Disk { Disk::new(&root) } else { Disk::portable(&root) };
    (Arc::new(disk.unwrap()), Store::Disk(root, folder))
}

/// A folder with no link in its path. It is in memory if possible, where a sync costs nothing.
pub fn temporary_folder() -> TempDir {
    let within = |folder: PathBuf| TempDir::new_in(folder.canonicalize()?);
    within("/dev/shm".into()).or_else(|_| within(std::env::temp_dir())).unwrap()
}

impl Store {
    fn plant(&self, path: &VPath, node: &Node) {
        match (self, node) {
            (Self::State(state), Node::File(text)) => {
                block_on(state.write(path.as_str(), text)).unwrap();
            }
            (Self::State(state), _) => _ = block_on(state.mkdir(path.as_str())).unwrap(),
            (Self::Disk(root, _), node) => {
                fs::create_dir_all(host(root, &parents(path).next().unwrap())).unwrap();
                let path = host(root, path);
                let planted = match node {
                    Node::File(text) => fs::write(path, text),
                    Node::Directory => fs::create_dir_all(path),
                    Node::Link(to) if to.starts_with('/') => {
                        symlink(format!("{}{to}", root.display()), path)
                    }
                    Node::Link(to) => symlink(to, path),
                };
                planted.unwrap();
            }
        }
    }

    fn list(&self, dir: &VPath) -> Vec<(VPath, Node)> {
        match self {
            Self::State(state) => {
                let entries = block_on(state.ls(dir.as_str())).unwrap().items.into_iter();
                let read = |path: &VPath| block_on(state.read_bytes(path.as_str())).unwrap();
                let node = |path: &VPath, kind| match kind {
                    Kind::Directory => Node::Directory,
                    _ => Node::File(String::from_utf8(read(path)).unwrap()),
                };
                entries.map(|it| (it.path.clone(), node(&it.path, it.metadata.kind))).collect()
            }
            Self::Disk(root, _) => {
                let entries = fs::read_dir(host(root, dir)).unwrap().map(Result::unwrap);
                let node = |path: PathBuf| match path.read_link() {
                    Ok(to) => Node::Link(to.to_str().unwrap().replace(root.to_str().unwrap(), "")),
                    Err(_) if path.is_dir() => Node::Directory,
                    Err(_) => Node::File(fs::read_to_string(path).unwrap()),
                };
                entries
                    .map(|it| (dir.child(it.file_name().to_str().unwrap()), node(it.path())))
                    .collect()
            }
        }
    }
}

fn host(root: &Path, path: &VPath) -> PathBuf {
    root.join(&path.as_str()[1..])
}
