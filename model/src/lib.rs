//! What leashfs should do, written the slow and obvious way, and the means to compare the two.
//!
//! The [`Model`] is a map of paths, with the [`naive`] matcher for its [`Rules`]. A [`Product`] is
//! the real thing, stacked by the same [`Layout`]. A [`Case`] runs operations on both.
//!
//! `cargo test -p leashfs-model` is seeded and quick. For a long run, which prints what it ran:
//!
//! ```text
//! PROPTEST_CASES=7000 PROPTEST_RNG_SEED=$RANDOM cargo test -p leashfs-model --release -- --nocapture
//! ```
//!
//! `--include-ignored` adds PostgreSQL, at the URL in `LEASHFS_TEST_POSTGRES`.
#![allow(clippy::unwrap_used, clippy::panic, reason = "a panic is how a test fails")]

mod arrivals;
mod case;
mod holder;
mod layout;
mod model;
pub mod naive;
mod patterns;
mod product;
mod reply;
mod rules;
mod search;

pub use case::{Case, Step, Tally};
pub use holder::temporary_folder;
pub use layout::{Backend, Layout};
pub use model::Model;
pub use patterns::check_patterns;
pub use product::Product;
pub use reply::{Refusal, Reply};
pub use rules::Rules;
