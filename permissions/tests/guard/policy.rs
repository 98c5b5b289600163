//! Rules and policies as plain values.

use leashfs_permissions::{Mode::*, Operation::*, Origin, Policy, Rule};

use crate::support::policy;

#[test]
fn the_first_rule_that_matches_decides_and_no_match_allows() {
    let policy = policy("allow r /a; interrupt r /b; deny d /c; interrupt w /c; deny rw /?");
    for (operation, path, mode, rule) in [
        (Read, "/a", Allow, Some("rule 1")),
        (Read, "/b", Interrupt, Some("rule 2")),
        (Delete, "/c", Deny, Some("rule 3")),
        (Write, "/c", Interrupt, Some("rule 4")),
        (Read, "/c", Deny, Some("rule 5")),
        (Delete, "/a", Deny, Some("rule 5")),
        (Read, "/other", Allow, None),
    ] {
        let verdict = policy.verdict(operation, &path.parse().unwrap(), false);
        assert_eq!(
            (verdict.mode, verdict.rule.map(Rule::name)),
            (mode, rule),
            "{operation} {path}"
        );
    }
}

#[test]
fn the_stricter_pass_holds_and_the_exact_one_wins_a_tie() {
    for (rules, rule) in [
        ("deny r /A", "rule 1"),
        ("allow r /A; deny r /**", "rule 2"),
        ("deny r /A; deny r /a", "rule 2"),
    ] {
        let policy = policy(rules);
        let verdict = policy.verdict(Read, &"/a".parse().unwrap(), false);
        assert_eq!((verdict.mode, verdict.rule.unwrap().name()), (Deny, rule), "{rules}");
    }
}

#[test]
fn a_policy_goes_through_json_unchanged() {
    let json = r#"[{"operations":["read","delete"],"paths":["/a","/b/**"],"mode":"interrupt"}]"#;
    let policy: Policy = serde_json::from_str(json).unwrap();
    assert_eq!(policy.rules()[0].operations(), [Read, Delete]);
    assert_eq!(serde_json::to_string(&policy).unwrap(), json);
}

#[test]
fn a_rule_remembers_where_it_was_written() {
    let origin = Origin { file: "leashfs.toml".into(), line: 3, patterns: Vec::new() };
    let rule = Rule::deny([Read], ["/a"]).unwrap().written_at(origin.clone());
    assert_eq!(rule.origin(), Some(&origin));
}
