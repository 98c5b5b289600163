//! Inputs that break agent file tools, each with its right result.
//!
//! The cases on text and names hold for any backend, so they are in the conformance suite.

#![allow(clippy::unwrap_used, clippy::panic, reason = "a test fails by panicking")]

mod backends;
mod disk;
mod ignored;
mod limits;
mod mounts;
mod moves;
mod own_files;
mod rules;
mod sandbox;
mod scopes;
mod state;
#[allow(dead_code, reason = "the fault tests use the rest")]
mod support;
