//! The file tools as a model calls them: schemas, dispatch from JSON, and replies that fit a budget.
//!
//! Most programs depend on the `leashfs` crate, which re-exports this one as `leashfs::tools`.

mod arguments;
mod definition;
mod reply;
mod request;
mod suggest;
mod toolbox;

pub use arguments::Payload;
pub use definition::Definition;
pub use reply::{Outcome, Reply, Row};
pub use suggest::with_nearest_word;
pub use toolbox::Toolbox;
