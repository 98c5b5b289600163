//! The filesystem that you hand to an AI agent.

pub use futures_lite::future::block_on;
pub use leashfs_backends::*;
pub use leashfs_composite::*;
pub use leashfs_permissions::*;
