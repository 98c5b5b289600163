//! leashfs backends made of other backends.
//!
//! Most programs depend on the `leashfs` crate, which re-exports this one.

mod mounts;

pub use mounts::Composite;
