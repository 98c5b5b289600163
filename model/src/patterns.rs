//! The product's matcher against the naive one.

use leashfs::{
    Result, VPath,
    pattern::{Pattern, PatternSet},
};

use crate::naive;

/// Panics unless the two matchers agree on `paths`. Each of `texts` is read in every way in which
/// it is well-formed: as the pattern of an allow rule, of a deny rule and of a search.
pub fn check_patterns(texts: &[&str], paths: &[VPath]) {
    let check = |real: fn(&str) -> Result<Pattern>, naive: fn(&str) -> naive::Pattern| {
        let pairs = texts.iter().filter_map(|text| Some((real(text).ok()?, naive(text))));
        compare(&Vec::from_iter(pairs), paths);
    };
    check(Pattern::exact, naive::Pattern::exact);
    check(Pattern::covering, naive::Pattern::covering);
    check(Pattern::glob, naive::Pattern::glob);
}

fn compare(pairs: &[(Pattern, naive::Pattern)], paths: &[VPath]) {
    let set = PatternSet::from_iter(pairs.iter().map(|(real, _)| (real, true)));
    let any = |test: &dyn Fn(&naive::Pattern) -> bool| pairs.iter().any(|(_, it)| test(it));
    for path in paths {
        let (at, text) =
            (path.names().fold(set.root(), |at, name| set.step(&at, name)), path.as_str());
        assert_eq!(set.some_below(&at), any(&|it| it.matches_some_below(text)), "{path}");
        assert_eq!(set.all_below(&at), any(&|it| it.matches_all_below(text)), "{path}");
        for is_directory in [false, true] {
            let matches = |naive: &naive::Pattern| naive.matches(text, is_directory);
            assert_eq!(set.matched(&at, is_directory), any(&matches), "{path}");
            for (real, naive) in pairs {
                assert_eq!(real.matches(path, is_directory), matches(naive), "{real} on {path}");
            }
        }
    }
}
