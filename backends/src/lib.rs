//! The core of leashfs: paths, patterns, the [`Filesystem`] trait, the [operations](ops) written
//! on it, and the [`State`], [`Disk`] and [`Sandbox`] backends.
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
mod host;
pub mod limits;
mod name;
pub mod ops;
mod path;
pub mod pattern;
mod pool;
mod sandbox;
mod scope;
mod sieve;
mod state;
mod suggest;
mod threads;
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
pub use sieve::{Sieve, Sifting};
pub use state::State;
pub use suggest::with_nearest_word;
pub use threads::{Wait, on_one_thread, unblock};
pub use walk::{Found, IGNORE_FILE, List, Visitor, Want, walk_by_listing};
