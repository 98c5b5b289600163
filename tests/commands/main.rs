//! Commands in a real sandbox.
#![allow(clippy::unwrap_used, clippy::panic, reason = "a test fails by panicking")]

#[allow(dead_code, reason = "the cases use the rest")]
#[path = "../cases/support/mod.rs"]
mod support;

mod masks;
mod rules;
mod running;
mod walls;

use std::{fs, thread, time::Duration};

use futures_lite::future;
use leashfs::{
    Call, Composite, Disk,
    ErrorKind::*,
    Executed, Filesystem, Guard, Operations, Policy, Rule, Sandbox,
    Scope::{self, *},
    Scopes, State, VPath, block_on, conformance,
    ops::Execute,
    tools::{Agent, Checkpointer, Decision, Progress, ToolCall, Toolbox},
};
use serde_json::json;
use support::*;

fn sandbox(host: &Host, folder: &str) -> Sandbox {
    Sandbox::new(host.at(folder)).unwrap()
}

fn run(fs: &impl Filesystem, command: &str, effects: &[Scope]) -> Executed {
    let approved = Call::new().approving([VPath::root()]);
    Execute::new(command, effects.to_vec()).run(fs, &approved).done()
}

#[track_caller]
fn assert_fails(fs: &impl Filesystem, command: &str, effects: &[Scope]) {
    let ended = run(fs, command, effects);
    assert!(ended.exit_code == Some(1) && !ended.output.contains("hit"), "{command}: {ended:?}");
}

fn wait_until(holds: impl Fn() -> bool) {
    assert!((0..3000).any(|_| holds() || (thread::sleep(Duration::from_millis(10)), false).1));
}

#[test]
fn one_meaning_a_sandbox_is_a_disk() {
    let (host, made) = (Host::with(&[]), std::cell::Cell::new(0));
    let report = block_on(conformance::run(|| async {
        let folder = host.at(&made.replace(made.get() + 1).to_string());
        fs::create_dir(&folder)?;
        Sandbox::new(folder)
    }));
    assert!(report.passed(), "{report}");
}
