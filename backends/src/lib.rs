//! The core of leashfs: paths, patterns, the [`Filesystem`] trait, the [operations](ops) written
//! on it, and the [`State`], [`Disk`], [`Sandbox`] and [`Store`] backends.
//!
//! Most programs depend on the `leashfs` crate, which re-exports this one.

mod arrival;
mod call;
mod carry;
mod change;
mod command;
pub mod conformance;
pub mod diff;
mod disk;
mod error;
mod event;
mod filesystem;
mod flock;
mod host;
pub mod limits;
mod name;
pub mod ops;
mod path;
pub mod pattern;
mod pool;
mod reserved;
mod sandbox;
mod scope;
mod sieve;
mod state;
mod store;
mod suggest;
mod tag;
mod threads;
mod transactional;
mod walk;

pub use arrival::{Consent, Create, Rename};
pub use async_trait::async_trait;
pub use bytes::Bytes;
pub use call::Call;
pub use carry::rename_by_copying;
pub use change::{Affected, Before, Change, Check, Put, Version};
pub use command::{Command, Executed, Mask};
pub use disk::{Disk, IndexStatus, Indexing};
pub use error::{Error, ErrorKind, Guarded, Link, Result};
pub use event::{Event, Moment};
pub use filesystem::{File, Filesystem, Kind, Metadata, Mount, Source};
pub use host::{links_to, real_path};
pub use jiff::Timestamp;
pub use name::{CONFIG_FILE, SETTINGS_FOLDER, fold, printable};
pub use ops::Operations;
pub use path::VPath;
pub use sandbox::Sandbox;
pub use scope::Scope;
pub use sieve::{Sieve, Sifting, Summary};
pub use state::State;
pub use store::Store;
pub use suggest::with_nearest_word;
pub use tag::Tag;
pub use threads::{Wait, on_one_thread, unblock};
pub use transactional::{Hold, Transactional};
pub use walk::{Found, IGNORE_FILE, List, Take, Visitor, Want, walk_by_listing};
