//! Real backends, and a way to their content that goes round mounts and guards.

use std::{
    env, fs,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
    sync::{Arc, LazyLock},
};

use leashfs::{
    Disk, Filesystem, Kind, Operations, Overlay, State, Store, Timestamp, VPath, block_on,
    strategies::Node,
};
use tempfile::TempDir;

use crate::{Backend, Product, model::parents};

pub(crate) enum Holder {
    /// One whose own calls are the only way in.
    Closed(Arc<dyn Filesystem>),
    Disk(PathBuf),
    /// An overlay, and what lies below it.
    Overlay(Overlay, Box<Holder>),
}

/// Where the files of a product's backends lie, as long as it lives.
#[derive(Default)]
pub(crate) struct Folders(Vec<TempDir>);

impl Folders {
    fn add(&mut self) -> &Path {
        self.0.push_mut(temporary_folder()).path()
    }
}

impl Holder {
    pub fn open(backend: Backend, folders: &mut Folders) -> (Arc<dyn Filesystem>, Self) {
        let closed = |fs: Arc<dyn Filesystem>| (fs.clone(), Self::Closed(fs));
        match backend {
            Backend::State => closed(Arc::new(State::new())),
            Backend::Sqlite | Backend::Postgres => closed(Arc::new(store(backend, folders))),
            Backend::Disk | Backend::PortableDisk => {
                let root = folders.add().join(["root"; Product::ROOT_DEPTH].join("/"));
                fs::create_dir_all(&root).unwrap();
                let disk =
                    if backend == Backend::Disk { Disk::new(&root) } else { Disk::portable(&root) };
                (Arc::new(disk.unwrap()), Self::Disk(root))
            }
            Backend::Overlay { below, above } => {
                let (fs, below) = Self::open(*below, folders);
                let overlay = match above {
                    Backend::State => Overlay::new(fs),
                    _ => Overlay::in_store(fs, &store(*above, folders)),
                };
                (Arc::new(overlay.clone()), Self::Overlay(overlay, below.into()))
            }
        }
    }

    /// What lies below an overlay, or else itself.
    pub fn bottom(&self) -> &Self {
        match self {
            Self::Overlay(_, below) => below,
            _ => self,
        }
    }

    /// The root of a disk, on the host.
    pub fn folder(&self) -> Option<&Path> {
        match self {
            Self::Disk(root) => Some(root),
            _ => None,
        }
    }

    pub fn plant(&self, path: &VPath, node: &Node) {
        match (self, node) {
            (Self::Overlay(_, below), _) => below.plant(path, node),
            (Self::Closed(fs), Node::File(text)) => {
                block_on(fs.write(path.as_str(), text)).unwrap();
            }
            (Self::Closed(fs), _) => _ = block_on(fs.mkdir(path.as_str())).unwrap(),
            (Self::Disk(root), node) => {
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

    pub fn list(&self, dir: &VPath) -> Vec<(VPath, Node)> {
        let fs: Arc<dyn Filesystem> = match self {
            Self::Closed(fs) => fs.clone(),
            Self::Overlay(overlay, _) => Arc::new(overlay.clone()),
            Self::Disk(root) => {
                let entries = fs::read_dir(host(root, dir)).unwrap().map(Result::unwrap);
                let paths = entries.map(|it| dir.child(it.file_name().to_str().unwrap()));
                return paths.map(|path| (path.clone(), on_disk(root, &path))).collect();
            }
        };
        let read = |path: &VPath| block_on(fs.read_bytes(path.as_str())).unwrap();
        let node = |path: &VPath, kind| match kind {
            Kind::Directory => Node::Directory,
            // No call gives a link's target.
            Kind::Link => on_disk(self.bottom().folder().unwrap(), path),
            _ => Node::File(String::from_utf8(read(path)).unwrap()),
        };
        let entries = block_on(fs.ls(dir.as_str())).unwrap().items.into_iter();
        entries.map(|it| (it.path.clone(), node(&it.path, it.metadata.kind))).collect()
    }
}

fn store(engine: Backend, folders: &mut Folders) -> Store {
    static POSTGRES: LazyLock<Store> = LazyLock::new(|| {
        let Ok(url) = env::var("LEASHFS_TEST_POSTGRES") else {
            panic!("set LEASHFS_TEST_POSTGRES to a URL; tests/store/cluster starts a server")
        };
        Store::open(&url).unwrap()
    });
    let folder = folders.add();
    match engine {
        Backend::Sqlite => Store::open_in("sqlite:files.db", folder),
        Backend::Postgres => POSTGRES.namespace(&format!("{folder:?} {}", Timestamp::now())),
        _ => panic!("{engine:?} is no store"),
    }
    .unwrap()
}

/// A folder with no link in its path. It is in memory if possible, where a sync costs nothing.
pub fn temporary_folder() -> TempDir {
    let within = |folder: PathBuf| TempDir::new_in(folder.canonicalize()?);
    within("/dev/shm".into()).or_else(|_| within(env::temp_dir())).unwrap()
}

fn on_disk(root: &Path, path: &VPath) -> Node {
    let path = host(root, path);
    match path.read_link() {
        Ok(to) => Node::Link(to.to_str().unwrap().replace(root.to_str().unwrap(), "")),
        Err(_) if path.is_dir() => Node::Directory,
        Err(_) => Node::File(fs::read_to_string(path).unwrap()),
    }
}

fn host(root: &Path, path: &VPath) -> PathBuf {
    root.join(&path.as_str()[1..])
}
