//! A temporary folder, seen without leashfs.

use std::{
    collections::BTreeMap,
    fs,
    os::unix::fs::{PermissionsExt, symlink},
    path::{Path, PathBuf},
};

use leashfs::Disk;
use tempfile::TempDir;

pub struct Host(TempDir);

impl Host {
    /// A folder in which each of these files holds `hit`.
    pub fn with(files: &[&str]) -> Self {
        Self::within(std::env::temp_dir(), files)
    }

    pub fn within(folder: impl AsRef<Path>, files: &[&str]) -> Self {
        let host = Self(tempfile::tempdir_in(folder).unwrap());
        files.iter().for_each(|file| host.write(file, "hit"));
        host
    }

    pub fn at(&self, path: &str) -> PathBuf {
        self.0.path().join(path.trim_start_matches('/'))
    }

    pub fn disk(&self, root: &str) -> Disk {
        Disk::new(self.at(root)).unwrap()
    }

    /// The disk backend with and without its fast path.
    pub fn disks(&self, root: &str) -> [Disk; 2] {
        [self.disk(root), Disk::portable(self.at(root)).unwrap()]
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.at(path).parent().unwrap()).unwrap();
        fs::write(self.at(path), content).unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.at(path)).unwrap()
    }

    pub fn link(&self, path: &str, target: impl AsRef<Path>) {
        symlink(target, self.at(path)).unwrap();
    }

    pub fn mode(&self, path: &str) -> u32 {
        self.at(path).metadata().unwrap().permissions().mode() & 0o7777
    }

    pub fn set_mode(&self, path: &str, mode: u32) {
        fs::set_permissions(self.at(path), fs::Permissions::from_mode(mode)).unwrap();
    }

    /// The names in a directory, temporary ones too.
    pub fn names(&self, dir: &str) -> Vec<String> {
        let entries = fs::read_dir(self.at(dir)).unwrap().map(Result::unwrap);
        let mut names = Vec::from_iter(entries.map(|e| e.file_name().to_string_lossy().into()));
        names.sort();
        names
    }

    /// The mode and content of everything below a directory.
    pub fn snapshot(&self, dir: &str) -> BTreeMap<String, (u32, Option<String>)> {
        let mut all = BTreeMap::new();
        for name in self.names(dir) {
            let path = format!("{dir}/{name}");
            let is_directory = self.at(&path).is_dir();
            if is_directory {
                all.extend(self.snapshot(&path));
            }
            all.insert(path.clone(), (self.mode(&path), (!is_directory).then(|| self.read(&path))));
        }
        all
    }
}
