//! The real stack, built to hold what a model holds.

use std::{path::Path, sync::Arc};

use leashfs::{
    Call, Composite, Filesystem, Guard, Policy, Result, VPath, block_on,
    strategies::{Action, Node, Tree},
};

use crate::{
    Layout, Model, Reply,
    holder::{Folders, Holder},
};

/// A stack of real backends, mounts and guards.
pub struct Product {
    fs: Arc<dyn Filesystem>,
    /// Each backend that no other mount covers, by where it is mounted.
    holders: Vec<(VPath, Holder)>,
    layout: Layout,
    _folders: Folders,
}

impl Product {
    /// How far below its temporary folder a disk's root lies, so that links have room to climb.
    pub const ROOT_DEPTH: usize = 3;

    /// Builds the model's layout, and fills it with the model's tree.
    pub fn new(model: &Model) -> Self {
        let (mut holders, mut folders) = (Vec::new(), Folders::default());
        let fs = build(&model.layout, &VPath::root(), &mut holders, &mut folders);
        let skeleton = model.layout.skeleton();
        for (mount, holder) in &holders {
            for (path, node) in &model.tree {
                let Some(inside) = path.strip_prefix(mount).filter(|it| !it.is_root()) else {
                    continue;
                };
                if is_owner(&model.layout, mount, path) {
                    holder.plant(&inside, node);
                } else if skeleton.contains(path) {
                    // Another mount covers this, so it must never show.
                    holder.plant(&inside.child("covered"), &Node::File("hit\n".into()));
                }
            }
        }
        Self { fs, holders, layout: model.layout.clone(), _folders: folders }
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
        self.holders.iter().filter_map(|(_, holder)| holder.folder())
    }

    /// What the backends really hold, hidden entries too.
    pub fn tree(&self) -> Tree {
        self.tree_of(|holder| holder)
    }

    /// Below its overlays lies what was `planted` until they are committed, and then what is `expected`.
    pub(crate) fn check_commits(&self, planted: &Tree, expected: &Tree) {
        for (mount, holder) in &self.holders {
            let Holder::Overlay(overlay, _) = holder else { continue };
            let its_part = |tree: &Tree| {
                let mut part = tree.clone();
                part.retain(|path, _| is_owner(&self.layout, mount, path));
                part
            };
            let below = || its_part(&self.tree_of(Holder::bottom));
            assert_eq!(below(), its_part(planted), "below {mount}, before the commit");
            block_on(overlay.commit()).unwrap();
            assert_eq!(below(), its_part(expected), "below {mount}, after the commit");
            assert_eq!(block_on(overlay.changes()).unwrap(), [], "left in {mount}");
            assert_eq!(self.tree(), *expected, "after the commit of {mount}");
        }
    }

    fn tree_of(&self, layer: fn(&Holder) -> &Holder) -> Tree {
        let mut tree =
            Tree::from_iter(self.layout.skeleton().into_iter().map(|dir| (dir, Node::Directory)));
        for (mount, holder) in &self.holders {
            let mut dirs = vec![VPath::root()];
            while let Some(dir) = dirs.pop() {
                for (inside, node) in layer(holder).list(&dir) {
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

fn build(
    layout: &Layout,
    at: &VPath,
    holders: &mut Vec<(VPath, Holder)>,
    folders: &mut Folders,
) -> Arc<dyn Filesystem> {
    match layout {
        Layout::Backend(backend) => {
            let (fs, holder) = Holder::open(*backend, folders);
            holders.push((at.clone(), holder));
            fs
        }
        Layout::Guard(rules, inner) => {
            Arc::new(guard(build(inner, at, holders, folders), rules.policy()))
        }
        Layout::Mounts(routes) => {
            let mut composite = Composite::new();
            let first = holders.len();
            for (prefix, inner) in routes {
                // Shorter prefixes come first, and this one covers what they mounted below it.
                let (at, earlier) = (at.join(prefix), holders.split_off(first));
                holders.extend(earlier.into_iter().filter(|(mount, _)| !mount.starts_with(&at)));
                composite =
                    composite.mount(prefix.as_str(), build(inner, &at, holders, folders)).unwrap();
            }
            Arc::new(composite)
        }
    }
}

/// The one place where guards are built.
fn guard(fs: Arc<dyn Filesystem>, policy: &Policy) -> Guard {
    Guard::builder(fs).policy(policy.clone()).allow_holes().build().unwrap()
}
