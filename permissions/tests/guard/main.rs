//! The rules and the guard, one decision at a time.

#![allow(clippy::unwrap_used, clippy::panic, reason = "a test fails by panicking")]

mod arrivals;
mod building;
mod changes;
mod explaining;
mod hooks;
mod policy;
mod reads;
mod support;
