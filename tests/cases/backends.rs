//! The backends that cases run on.

use std::sync::Arc;

use leashfs::{
    Call, Change, Composite, File, Filesystem, Metadata, Mount, Result, State, VPath, Visitor,
    async_trait,
};

use crate::support::{Host, plant};

pub type Fs = Arc<dyn Filesystem>;

/// Runs a case on each backend, with `hit` in each of these files.
pub fn on_each(files: &[&str], case: impl Fn(Fs)) {
    let host = Host::with(&[]);
    let [disk, portable, mounted] = ["disk", "portable", "mounted"].map(|name| {
        std::fs::create_dir(host.at(name)).unwrap();
        host.disks(name)[usize::from(name == "portable")].clone()
    });
    let inner = Composite::new().mount("/", mounted).unwrap();
    let backends: [(_, Fs); 4] = [
        ("state", Arc::new(State::new())),
        ("disk", Arc::new(disk)),
        ("portable disk", Arc::new(portable)),
        ("nested composite", Arc::new(Composite::new().mount("/", inner).unwrap())),
    ];
    for (name, fs) in backends {
        println!("on {name}");
        plant(&fs, files);
        case(fs);
    }
}

/// A backend with one part swapped.
pub enum Odd {
    /// Its walks fail.
    Down(Fs),
    /// Its open files go through this.
    Watched(Fs, Box<dyn Fn(File) -> File + Send + Sync>),
}

impl Odd {
    fn inner(&self) -> &Fs {
        let (Self::Down(fs) | Self::Watched(fs, _)) = self;
        fs
    }
}

#[async_trait]
impl Filesystem for Odd {
    async fn stat(&self, call: &Call, path: &VPath) -> Result<Metadata> {
        self.inner().stat(call, path).await
    }

    async fn open(&self, call: &Call, path: &VPath) -> Result<File> {
        let file = self.inner().open(call, path).await?;
        Ok(if let Self::Watched(_, watch) = self { watch(file) } else { file })
    }

    async fn walk(&self, call: &Call, path: &VPath, visitor: Arc<dyn Visitor>) -> Result<()> {
        match self {
            Self::Down(_) => Err(std::io::Error::other("the server is down").into()),
            _ => self.inner().walk(call, path, visitor).await,
        }
    }

    async fn apply(&self, call: &Call, path: &VPath, change: Change) -> Result<()> {
        self.inner().apply(call, path, change).await
    }

    fn mounts(&self) -> Vec<Mount> {
        self.inner().mounts()
    }
}
