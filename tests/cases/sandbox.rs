//! A shell escapes path rules, so a guard that it could get round is refused.

use std::sync::Arc;

use leashfs::{Composite, ErrorKind, Filesystem, Guard, Policy, Rule, Sandbox, State};

use crate::{backends::Fs, support::*};

/// No test here runs a command or changes a file, so any folder will do.
fn sandbox() -> Sandbox {
    Sandbox::new(env!("CARGO_MANIFEST_DIR")).unwrap()
}

fn with_memories(default: impl Filesystem + 'static) -> Composite {
    Composite::new().mount("/", default).unwrap().mount("/memories", State::new()).unwrap()
}

fn refusal(fs: impl Filesystem + 'static, pattern: &str) -> Option<String> {
    let error = Guard::new(fs, Policy::new([Rule::deny(RW, [pattern]).unwrap()])).err()?;
    assert_eq!(error.kind(), ErrorKind::InvalidConfig);
    Some(error.to_string())
}

#[test]
fn no_silent_gaps_a_rule_on_a_sandbox_is_refused() {
    assert_says(refusal(sandbox(), "/.env").unwrap(), "`/.env`");
    assert!(Guard::new(sandbox(), Policy::default()).is_ok());
}

#[test]
fn no_silent_gaps_every_pattern_must_lie_under_a_route_at_any_depth() {
    let nested = Composite::new().mount("/", sandbox()).unwrap();
    let defaults: [Fs; 3] =
        [Arc::new(sandbox()), Arc::new(nested.clone()), Arc::new(guard(nested, []))];
    for fs in defaults.map(with_memories) {
        for pattern in ["/**", "/w/**", "/**/.env", "/memories*/k", "/{memories,w}/k"] {
            let message = refusal(fs.clone(), pattern).unwrap();
            assert_says(&message, &format!("`{pattern}`"));
            assert_says(&message, ": /memories");
        }
        assert_eq!(refusal(fs, "/memories/**"), None);
    }
}

#[test]
fn a_route_that_the_shell_reaches_too_will_not_do() {
    let host = Host::with(&["memories/k"]);
    let shell = Composite::new().mount("/", Sandbox::new(host.at("")).unwrap()).unwrap();
    assert!(refusal(shell.clone().mount("/m", sandbox()).unwrap(), "/m/k").is_some());
    assert!(refusal(shell.mount("/m", host.disk("memories")).unwrap(), "/m/k").is_some());
}

#[test]
fn no_silent_gaps_a_guard_in_a_route_cannot_fence_the_sandboxs_folder() {
    let host = Host::with(&["box/.env", "apart/.env"]);
    let shell = Composite::new().mount("/", Sandbox::new(host.at("box")).unwrap()).unwrap();
    let fenced = |folder| guard(host.disk(folder), [Rule::deny(RW, ["/**/.env"])]);
    assert_says(shell.clone().mount("/m", fenced("")).err().unwrap(), "/m: has rules");
    assert!(
        shell.clone().mount("/m", fenced("apart")).is_ok()
            && shell.mount("/m", host.disk("")).is_ok()
    );
}

#[test]
fn a_sandbox_that_is_not_the_default_gets_no_commands() {
    assert_eq!(refusal(with_memories(State::new()).mount("/box", sandbox()).unwrap(), "/**"), None);
}
