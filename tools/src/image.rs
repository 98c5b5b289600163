//! Reading an image for a model that can look at it.

use std::sync::Arc;

use base64::{Engine, engine::general_purpose::STANDARD};
use leashfs_backends::{
    Call, Change, Command, Error, ErrorKind, Event, Executed, File, Filesystem, Metadata, Moment,
    Mount, Result, VPath, Visitor, async_trait,
    ops::{Content, ReadBytes, ReadFile},
};
use serde::Serialize;

use crate::Outcome;

/// The formats that models commonly take.
const MEDIA_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];

/// An image that `read_file` found. See [`AgentBuilder::show_images`](crate::AgentBuilder::show_images).
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(tag = "kind", rename = "image")]
pub struct Image {
    /// Its media type, going by its content.
    pub media_type: &'static str,
    /// Its size in bytes.
    pub size: u64,
    /// The whole file, in standard Base64.
    pub base64: String,
}

impl Image {
    /// The largest image that is shown. It takes 5 MB in Base64.
    pub const MAX_BYTES: u64 = 3_750_000;
}

/// Like [`ReadFile::run`], but an image comes with its bytes. Hooks see one read.
pub(crate) async fn read(read: &ReadFile, fs: &dyn Filesystem, call: &Call) -> Result<Outcome> {
    let work = async {
        match read.run(&Unheard(fs), call).await? {
            Content::Binary { media_type, size } if MEDIA_TYPES.contains(&media_type) => {
                fetch(&read.path, media_type, size, &Unheard(fs), call).await.map(Outcome::Image)
            }
            content => Ok(Outcome::Read(content)),
        }
    };
    read.event().around(fs, work).await
}

async fn fetch(
    path: &VPath,
    media_type: &'static str,
    size: u64,
    fs: &dyn Filesystem,
    call: &Call,
) -> Result<Image> {
    if size > Image::MAX_BYTES {
        let reason = format!(
            "this image ({media_type}) has {size} bytes, and at most {} can be shown",
            Image::MAX_BYTES
        );
        return Err(Error::new(ErrorKind::TooLarge, reason).at(path));
    }
    let bytes =
        ReadBytes { length: size + 1, ..ReadBytes::new(path.clone()) }.run(fs, call).await?;
    if bytes.len() as u64 != size || infer::get(&bytes).map(|it| it.mime_type()) != Some(media_type)
    {
        return Err(
            Error::new(ErrorKind::Changed, "changed as it was read; read it again").at(path)
        );
    }
    Ok(Image { media_type, size, base64: STANDARD.encode(bytes) })
}

/// For the steps of an operation that the hooks have heard of as a whole. The rules still hold.
struct Unheard<'a>(&'a dyn Filesystem);

#[async_trait]
#[deny(clippy::missing_trait_methods)]
impl Filesystem for Unheard<'_> {
    async fn stat(&self, call: &Call, path: &VPath) -> Result<Metadata> {
        self.0.stat(call, path).await
    }

    async fn open(&self, call: &Call, path: &VPath) -> Result<File> {
        self.0.open(call, path).await
    }

    async fn walk(&self, call: &Call, path: &VPath, visitor: Arc<dyn Visitor>) -> Result<()> {
        self.0.walk(call, path, visitor).await
    }

    async fn apply(&self, call: &Call, path: &VPath, change: Change) -> Result<()> {
        self.0.apply(call, path, change).await
    }

    async fn execute(&self, call: &Call, command: Command) -> Result<Executed> {
        self.0.execute(call, command).await
    }

    async fn notify(&self, _: &Event, _: Moment<'_>) -> Result<()> {
        Ok(())
    }

    fn mounts(&self) -> Vec<Mount> {
        self.0.mounts()
    }
}
