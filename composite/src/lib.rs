//! leashfs backends made of other backends.
//!
//! Most programs depend on the `leashfs` crate, which re-exports this one.

mod mounts;
mod overlay;

pub use mounts::Composite;
pub use overlay::{Changed, Chosen, Overlay};
