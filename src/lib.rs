//! The filesystem that you hand to an AI agent: backends mounted into one tree, behind rules that hold.
//!
//! ```
//! use leashfs::{Disk, ErrorKind, Guard, Operation::*, Operations, Policy, Rule};
//!
//! # let folder = tempfile::tempdir().unwrap();
//! # leashfs::block_on(async {
//! let rules = [Rule::deny([Read, Write], ["/**/.env"])?, Rule::deny([Write], ["/.git"])?];
//! let fs = Guard::new(Disk::new(&folder)?, Policy::new(rules))?;
//!
//! fs.write("/src/app.py", "print('hello')\n").await?;
//! fs.edit("/src/app.py", "hello", "hi").await?;
//! assert_eq!(fs.read("/.env").await.unwrap_err().kind(), ErrorKind::Denied);
//! # Ok::<(), leashfs::Error>(()) }).unwrap();
//! ```
//!
//! | To | Use |
//! |---|---|
//! | hold files | [`Disk`], [`State`], [`Store`], or a [`Filesystem`] of your own |
//! | mount several as one tree | [`Composite`] |
//! | review changes before they land | [`Overlay`] |
//! | fence them | [`Guard`], [`Policy`], [`Rule`] |
//! | build all that from `leashfs.toml` | [`Config`] |
//! | work on them from Rust | [`Operations`], [`ops`] |
//! | hand them to a model | [`tools::Toolbox`] |
//!
//! The futures run on any executor. A program that has none can use [`block_on`].

mod config;
#[cfg(feature = "proptest")]
pub mod strategies;

pub use config::{Config, Findings};
pub use futures_lite::future::block_on;
pub use leashfs_backends::*;
pub use leashfs_composite::*;
pub use leashfs_permissions::*;
pub use leashfs_tools as tools;

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
