//! What a guard tells a person of a verdict.

use futures_lite::future::block_on;
use leashfs_permissions::{Access, Guard, Rule};

use crate::support::*;

/// The verdict and the entry that it is on, then the deciding rule and those that it overrode.
fn explain(rules: &str, access: Access, path: &str) -> String {
    let tree = Tree::with("d/a f link->f folder->d out->..");
    let guard = Guard::builder(tree.disk()).policy(policy(rules)).allow_holes().build().unwrap();
    match block_on(guard.explain(access, &path.parse().unwrap())) {
        Ok(it) => {
            let rules = Vec::from_iter(it.rule.iter().chain(&it.overridden).map(Rule::name));
            format!("{} {}: {}", it.mode, it.path, rules.join(", "))
        }
        Err(error) => format!("{:?}", error.kind()),
    }
}

#[test]
fn an_explanation_lists_the_other_rules_that_match_in_either_pass() {
    let rules = "deny r /a; deny r /b; deny r /A; deny w /a; deny r /*";
    assert_eq!(explain(rules, Access::Read, "/a"), "deny /a: rule 1, rule 5, rule 3");
}

#[test]
fn an_explanation_is_of_the_entry_that_the_call_would_reach() {
    for (rules, access, path, expected) in [
        ("deny rw /f", Access::Read, "/link", "deny /f: rule 1"),
        ("deny rw /f", Access::Delete, "/link", "allow /link: "),
        ("deny r /link", Access::Write, "/link", "deny /link: rule 1"),
        ("deny r /f", Access::Write, "/f", "allow /f: "),
        ("deny w /d/new", Access::Write, "/folder/new", "deny /d/new: rule 1"),
        ("deny r /d; deny r /d/**", Access::Read, "/d", "deny /d: rule 1, rule 2"),
        ("deny r /f; deny r /f/**", Access::Read, "/f", "deny /f: rule 1"),
        ("deny r /f", Access::Read, "/out", "Link"),
    ] {
        assert_eq!(explain(rules, access, path), expected, "{rules}: {access:?} {path}");
    }
}
