//! The product's matcher against the naive one.

use leashfs::{
    Operation, Policy, Rule,
    pattern::{Pattern, PatternSet},
    strategies::{glob, path_near, pattern, policy},
};
use leashfs_model::{Rules, naive};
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
        let both = |real: fn(&str) -> leashfs::Result<Pattern>,
                    naive: fn(&str) -> naive::Pattern,
                    texts: &[String]| {
            Vec::from_iter(texts.iter().map(|text| (real(text).unwrap(), naive(text))))
        };
        for pairs in [
            both(Pattern::exact, naive::Pattern::exact, &texts),
            both(Pattern::covering, naive::Pattern::covering, &texts),
            both(Pattern::glob, naive::Pattern::glob, &[glob]),
        ] {
            let set = PatternSet::from_iter(pairs.iter().map(|(real, _)| (real, true)));
            let any = |test: &dyn Fn(&naive::Pattern) -> bool| pairs.iter().any(|(_, it)| test(it));
            for path in &paths {
                let (at, text) =
                    (path.names().fold(set.root(), |at, name| set.step(&at, name)), path.as_str());
                assert_eq!(set.some_below(&at), any(&|it| it.matches_some_below(text)), "{path}");
                assert_eq!(set.all_below(&at), any(&|it| it.matches_all_below(text)), "{path}");
                for is_directory in [false, true] {
                    assert_eq!(
                        set.matched(&at, is_directory),
                        any(&|it| it.matches(text, is_directory)),
                        "{path}"
                    );
                    let (real, naive) = &pairs[0];
                    assert_eq!(
                        real.matches(path, is_directory),
                        naive.matches(text, is_directory),
                        "{path}"
                    );
                }
            }
        }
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
