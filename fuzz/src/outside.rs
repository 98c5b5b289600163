//! The host around a mounted root.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

/// The files that lie around a root in its temporary folder. No call may show or change them.
pub struct Outside {
    folder: PathBuf,
    root: PathBuf,
    /// The folder's random name. No input can know it, and each host path and sentinel holds it.
    secret: String,
    before: Snapshot,
}

impl Outside {
    /// Puts a file `sentinel` beside `root`, and another in a folder whose name starts like the root's.
    pub fn plant(folder: &Path, root: &Path) -> Self {
        let secret = folder.file_name().unwrap().to_str().unwrap().to_owned();
        let twin = root.with_added_extension("old");
        fs::create_dir(&twin).unwrap();
        for file in [root.with_file_name("sentinel"), twin.join("sentinel"), twin.join(&secret)] {
            fs::write(file, format!("hit {secret}\n")).unwrap();
        }
        let before = snapshot(folder, Some(root));
        Self { folder: folder.into(), root: root.into(), secret, before }
    }

    /// Panics if `reply` shows a host path or a sentinel, or if anything outside has changed.
    pub fn assert_unreached(&self, reply: &str) {
        assert!(!reply.contains(&self.secret), "the host shows in {reply}");
        assert_eq!(snapshot(&self.folder, Some(&self.root)), self.before, "after {reply}");
    }
}

/// Each entry by its host path, with a file's bytes.
pub type Snapshot = BTreeMap<PathBuf, Option<Vec<u8>>>;

/// All below `folder`, without entering links or `except`.
pub fn snapshot(folder: &Path, except: Option<&Path>) -> Snapshot {
    let mut found = Snapshot::new();
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let (path, kind) = (entry.path(), entry.file_type().unwrap());
        if kind.is_dir() && Some(&*path) != except {
            found.extend(snapshot(&path, except));
        }
        let bytes = kind.is_file().then(|| fs::read(&path).unwrap());
        found.insert(path, bytes);
    }
    found
}
