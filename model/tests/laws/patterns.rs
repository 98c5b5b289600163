//! The product's matcher against the naive one.

use leashfs::{
    Operation, Policy, Rule,
    pattern::Pattern,
    strategies::{glob, path_near, pattern, policy},
};
use leashfs_model::{Rules, check_patterns};
use proptest::{collection::vec, prelude::*};

use crate::check;

#[test]
fn patterns_agree_with_the_naive_matcher() {
    let cases = (vec(pattern(), 1..=3), glob()).prop_flat_map(|(texts, glob)| {
        let all = [texts.clone(), vec![format!("/{glob}")]].concat();
        let near = path_near(&Policy::new([Rule::deny([Operation::Read], all).unwrap()]));
        (Just(texts), Just(glob), vec(near, 8))
    });
    check(300, cases, |(texts, glob, paths)| {
        assert!(Pattern::glob(&glob).is_ok() && texts.iter().all(|it| Pattern::exact(it).is_ok()));
        check_patterns(&Vec::from_iter(texts.iter().map(String::as_str)), &paths);
        check_patterns(&[&glob], &paths);
    });
}

#[test]
fn verdicts_agree_with_the_naive_rules() {
    let cases = policy()
        .prop_flat_map(|policy| (Just(Rules::new(policy.clone())), vec(path_near(&policy), 8)));
    check(300, cases, |(rules, paths)| {
        for path in &paths {
            for (operation, is_directory) in
                Operation::ALL.into_iter().flat_map(|it| [(it, false), (it, true)])
            {
                let real = rules.policy().verdict(operation, path, is_directory).mode;
                assert_eq!(
                    real,
                    rules.verdict(operation, path, is_directory),
                    "{operation} {path}"
                );
            }
        }
    });
}
