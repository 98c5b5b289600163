//! Races and faults on real folders. Each test also shows that its race or fault happened.
//!
//! The long runs, and those that mount filesystems, are ignored. As root, this runs them and prints
//! their figures: `cargo test --test faults -- --ignored --nocapture`

#![allow(clippy::unwrap_used, clippy::panic, reason = "a test fails by panicking")]
#![allow(clippy::redundant_closure, reason = "a child finds its test by the name of a closure")]

mod hook;
mod kills;
#[cfg(target_os = "linux")]
mod mounted;
mod moves;
mod races;
mod scarcity;
#[allow(dead_code, reason = "the cases use the rest")]
#[path = "../cases/support/mod.rs"]
mod support;
mod unpromised;

/// How many rounds a test may add to its count while it waits for its race to happen.
const PATIENCE: usize = 20_000;

/// Runs `count` rounds, and more until one reports that all that the test is about has happened.
fn rounds(count: usize, mut round: impl FnMut(usize) -> bool) -> usize {
    let last = (0..count + PATIENCE).find(|&n| round(n) && n + 1 >= count);
    last.unwrap_or_else(|| panic!("the race never happened")) + 1
}
