//! What a guard tells its hooks, and what it makes of their answers.

use std::sync::{Arc, Mutex};

use futures_lite::future::block_on;
use leashfs_backends::{Moment, Operations, async_trait};
use leashfs_permissions::{Activity, Guard, GuardBuilder, Hook, HookResult};

use crate::support::*;

/// Notes each activity before it runs.
#[derive(Clone, Default)]
struct Notes(Arc<Mutex<Vec<String>>>);

#[async_trait]
impl Hook for Notes {
    async fn before(&self, it: &Activity) -> HookResult {
        let paths = Vec::from_iter(it.paths.iter().map(ToString::to_string)).join(" ");
        let agent = it.agent.as_deref().unwrap_or("main");
        self.0.lock().unwrap().push(format!("{agent} {} {paths}: {}", it.operation, it.mode));
        Ok(())
    }
}

#[test]
fn a_hook_sees_the_real_path_and_the_verdict_for_its_operation() {
    let (tree, notes) = (Tree::with("f link->f"), Notes::default());
    let rules = policy("deny d /f; interrupt w /f");
    let fs = Guard::builder(tree.disk()).policy(rules).hook(notes.clone()).agent("a");
    let fs = fs.build().unwrap();
    assert_eq!(fs.agent(), Some("a"));
    for command in ["grep /link", "write /f", "edit /f", "delete /f"] {
        reply(&fs, command);
    }
    assert_eq!(
        *notes.0.lock().unwrap(),
        [
            "a grep /link /f: allow",
            "a write_file /f: interrupt",
            "a edit_file /f: interrupt",
            "a delete /f: deny"
        ]
    );
}

#[test]
fn the_hooks_of_a_guard_below_run_too() {
    let (tree, notes) = (Tree::with("f"), Notes::default());
    let below = Guard::builder(tree.disk()).hook(notes.clone()).build().unwrap();
    assert_eq!(below.agent(), None);
    reply(&*guard(below, "deny r /other"), "ls /");
    assert_eq!(*notes.0.lock().unwrap(), ["main ls /: allow"]);
}

enum Fails {
    Before,
    After,
}

#[async_trait]
impl Hook for Fails {
    async fn before(&self, _: &Activity) -> HookResult {
        if let Self::Before = self { Err("no".into()) } else { Ok(()) }
    }

    async fn after(&self, _: &Activity, _: Moment<'_>) -> HookResult {
        if let Self::After = self { Err("no".into()) } else { Ok(()) }
    }
}

#[test]
fn no_silent_gaps_a_failed_hook_says_whether_the_call_ran() {
    for (hook, reason, ran) in [
        (Fails::Before, "a hook refused the call: no", false),
        (Fails::After, "the call ran, but then a hook failed: no", true),
    ] {
        let tree = Tree::with("");
        let fs = Guard::builder(tree.disk()).hook(hook).build().unwrap();
        assert_eq!(block_on(fs.write("/f", "")).unwrap_err().reason(), reason);
        assert_eq!(tree.at("f").exists(), ran);
    }
}

#[test]
fn a_derived_guard_keeps_the_hooks_and_may_drop_the_rules() {
    let (tree, notes) = (Tree::with("f"), Notes::default());
    let parent = Guard::builder(tree.disk()).policy(policy("deny r /f")).hook(notes.clone());
    let derived = GuardBuilder::from(parent.build().unwrap()).without_policies().build().unwrap();
    assert_eq!(reply(&derived, "grep /"), "/f");
    assert_eq!(notes.0.lock().unwrap().len(), 1);
}
