//! Properties of leashfs, on generated cases. The docs of `leashfs-model` tell how to run more.
#![allow(clippy::unwrap_used, clippy::panic, reason = "a panic is how a test fails")]

mod analysis;
mod approvals;
mod patterns;
mod rare;
mod scopes;
mod stacks;

use std::env;

use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed, TestError, TestRunner},
};

/// Checks the same `cases` values each time, unless proptest's own variables ask for others.
fn check<S: Strategy>(cases: u32, values: S, property: impl Fn(S::Value)) {
    let mut config = Config { failure_persistence: None, ..Config::default() };
    if env::var_os("PROPTEST_CASES").is_none() {
        config.cases = cases;
    }
    if config.rng_seed == RngSeed::Random {
        config.rng_seed = RngSeed::Fixed(1);
    }
    let checked = TestRunner::new(config).run(&values, |value| {
        property(value);
        Ok(())
    });
    match checked {
        Err(TestError::Fail(reason, value)) => panic!("{reason}\nsmallest case: {value:?}"),
        other => other.unwrap(),
    }
}
