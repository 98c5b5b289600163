//! The policy analysis, against the naive matcher and every short path.

use leashfs::{
    Diagnostic, Example, Guard, Mode, Operation, Policy, Rule, State, VPath, strategies,
};
use leashfs_model::{Rules, naive::Pattern};
use proptest::{
    collection::vec,
    prelude::*,
    sample::{select, subsequence},
};

use crate::check;

/// A path for each way that the patterns of [`small_policy`] can match, and more.
fn entries() -> Vec<(VPath, bool)> {
    let mut paths = vec![VPath::root()];
    for at in 0..1 + 8 + 64 {
        let parent = paths[at].clone();
        paths.extend(["a", "b", "c", "ab", "cc", "A", "B", "Ab"].map(|name| parent.child(name)));
    }
    let entries = paths.into_iter().flat_map(|path| [(path.clone(), true), (path, false)]);
    entries.filter(|(path, is_directory)| *is_directory || !path.is_root()).collect()
}

fn small_policy() -> impl Strategy<Value = Policy> {
    let segment = select(&["a", "a", "b", "A", "*", "a*", "?", "**", "**"]);
    let pattern = vec(segment, 1..=2).prop_map(|segments| format!("/{}", segments.join("/")));
    let mode = select(&[Mode::Allow, Mode::Allow, Mode::Deny, Mode::Deny, Mode::Interrupt]);
    let rule = (mode, subsequence(&Operation::ALL, 1..=2), pattern)
        .prop_map(|(mode, operations, path)| Rule::new(mode, operations, [path]).unwrap());
    vec(rule, 1..=4).prop_map(Policy::new)
}

fn any_policy() -> impl Strategy<Value = Policy> {
    prop_oneof![small_policy(), strategies::policy()]
}

/// The index of the rule that a label is on.
fn rule_of(diagnostic: &Diagnostic, label: usize) -> usize {
    diagnostic.labels[label].owner["rule ".len()..].parse::<usize>().unwrap() - 1
}

fn changed(policy: &Policy, change: impl FnOnce(&mut Vec<Rule>)) -> Rules {
    let mut rules = policy.rules().to_vec();
    change(&mut rules);
    Rules::new(Policy::new(rules))
}

fn verdict(rules: &Rules, example: &Example) -> Mode {
    rules.verdict(example.operation, &example.path, example.is_directory)
}

#[test]
fn each_example_has_its_verdict_and_each_fix_works() {
    check(600, any_policy(), |policy| {
        let (rules, found) = (Rules::new(policy.clone()), policy.check());
        let has_hole = found.iter().any(|it| it.code == "hole");
        assert_eq!(Guard::new(State::new(), policy.clone()).is_err(), has_hole, "{rules:?}");
        for diagnostic in &found {
            let Some(example) = &diagnostic.example else { continue };
            assert_eq!(verdict(&rules, example), example.mode, "{diagnostic}");
            if let "hole" | "overlap" = diagnostic.code {
                let (loser, taker) = (rule_of(diagnostic, 0), rule_of(diagnostic, 1));
                let fixed = changed(&policy, |rules| rules[taker..=loser].rotate_right(1));
                let meant = policy.rules()[loser].mode();
                assert!(example.mode < meant && meant <= verdict(&fixed, example), "{diagnostic}");
                let mut moved = policy.rules().to_vec();
                moved[taker..=loser].rotate_right(1);
                let remains = |it: &Diagnostic| {
                    (it.code, &it.labels[0].text, rule_of(it, 0))
                        == (diagnostic.code, &diagnostic.labels[0].text, taker)
                };
                assert_eq!(Policy::new(moved).check().into_iter().find(remains), None, "{rules:?}");
            }
        }
    });
}

#[test]
fn a_useless_rule_changes_no_verdict() {
    let (entries, cases) = (entries(), any_policy());
    let near = |policy: Policy| (vec(strategies::path_near(&policy), 20), Just(policy));
    check(150, cases.prop_flat_map(near), |(paths, policy)| {
        let rules = Rules::new(policy.clone());
        for useless in policy.check().iter().filter(|it| it.code == "useless") {
            let rest = changed(&policy, |rules| drop(rules.remove(rule_of(useless, 0))));
            let near = paths.iter().map(|path| (path.clone(), true));
            for (path, is_directory) in near.chain(entries.clone()) {
                for operation in Operation::ALL {
                    let [with, without] =
                        [&rules, &rest].map(|it| it.verdict(operation, &path, is_directory));
                    assert_eq!(with, without, "{useless}: {operation} {path} in {rules:?}");
                }
            }
        }
    });
}

fn parse(mode: Mode, text: &str) -> Pattern {
    if mode == Mode::Allow { Pattern::exact(text) } else { Pattern::covering(text) }
}

/// How a pass spells text, what one pattern names in it, and what each rule matches.
type Pass = (fn(&str) -> String, Pattern, Vec<Pattern>);

/// The definition of a hole, on every entry. Each rule has one pattern.
fn is_hole(policy: &Policy, index: usize, entries: &[(VPath, bool)]) -> bool {
    let (all, rule) = (policy.rules(), &policy.rules()[index]);
    let text = |rule: &Rule| rule.paths()[0].as_str().to_owned();
    let written = |rule: &Rule| Pattern::exact(&text(rule));
    let real = |rule: &Rule| parse(rule.mode(), &text(rule));
    let is_inside = |a: Pattern, b: Pattern| {
        let mut paths = entries.iter().map(|(path, _)| path.as_str());
        paths.all(|path| !a.matches(path, true) || b.matches(path, true))
    };
    let is_exception = |looser: &Rule| {
        let has_fewer = Operation::ALL.iter().any(|&it| rule.covers(it) && !looser.covers(it));
        is_inside(written(looser), real(rule))
            && (has_fewer || !is_inside(written(rule), real(looser)))
    };
    let (with, without) = (changed(policy, |_| ()), changed(policy, |it| drop(it.remove(index))));
    let passes = [str::to_owned, str::to_lowercase].map(|spell: fn(&str) -> String| {
        let patterns = all.iter().map(|rule| parse(rule.mode(), &spell(&text(rule))));
        (spell, Pattern::exact(&spell(&text(rule))), Vec::from_iter(patterns))
    });
    let first = |patterns: &[Pattern], operation, path: &str, dir| {
        (0..all.len()).find(|&it| all[it].covers(operation) && patterns[it].matches(path, dir))
    };
    let (_, own, patterns) = &passes[0];
    Operation::ALL.into_iter().filter(|&it| rule.covers(it)).any(|operation| {
        let takes = |above: usize| {
            let theirs = written(&all[above]);
            let is_parent = text(rule).starts_with(&format!("{}/", text(&all[above])));
            entries.iter().any(|(path, dir)| {
                own.matches(path.as_str(), *dir)
                    && (is_parent || theirs.matches(path.as_str(), *dir))
                    && first(patterns, operation, path.as_str(), *dir) == Some(above)
                    && with.verdict(operation, path, *dir) < rule.mode()
            })
        };
        let is_changed = |(path, dir): &(VPath, bool)| {
            let decides_by_name = |(spell, named, patterns): &Pass| {
                let path = spell(path.as_str());
                named.matches(&path, *dir) && first(patterns, operation, &path, *dir) == Some(index)
            };
            passes.iter().any(decides_by_name)
                && with.verdict(operation, path, *dir) != without.verdict(operation, path, *dir)
        };
        (0..index).any(|it| all[it].mode() < rule.mode() && takes(it) && !is_exception(&all[it]))
            && !entries.iter().any(is_changed)
    })
}

#[test]
fn brute_force_finds_the_same_holes() {
    let entries = entries();
    check(400, small_policy(), |policy| {
        let found = policy.check();
        let holes = found.iter().filter(|it| it.code == "hole").map(|it| rule_of(it, 0));
        let expected = (0..policy.rules().len()).filter(|&it| is_hole(&policy, it, &entries));
        assert_eq!(Vec::from_iter(holes), Vec::from_iter(expected), "{:?}", Rules::new(policy));
    });
}

#[test]
fn a_comparison_misses_no_gain_and_invents_none() {
    let entries = entries();
    check(100, (any_policy(), any_policy()), |(first, second)| {
        let comparison = first.compare(&second);
        let [first, second] = [first, second].map(Rules::new);
        for gain in &comparison.gains {
            let modes = (verdict(&first, &gain.after), verdict(&second, &gain.after));
            assert!(modes == (gain.before.mode, gain.after.mode) && modes.0 > modes.1, "{gain:?}");
        }
        for operation in Operation::ALL {
            let is_gain = |(path, dir): &&(VPath, bool)| {
                first.verdict(operation, path, *dir) > second.verdict(operation, path, *dir)
            };
            let is_reported = comparison.gains.iter().any(|it| it.after.operation == operation);
            if !is_reported && comparison.undecided.is_empty() {
                assert_eq!(entries.iter().find(is_gain), None, "{operation}: {first:?} {second:?}");
            }
        }
    });
}
