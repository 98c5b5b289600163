//! Patterns match and prune as the naive matcher does, and a denied name is denied in every spelling.
//! The input is a path, then up to three patterns, a line each.
#![no_main]

use leashfs::{Mode, Operation::Read, Policy, Rule, VPath, pattern::Pattern};
use leashfs_model::{check_patterns, naive};
use unicode_normalization::UnicodeNormalization;

/// The naive matcher backtracks.
const LINE_BYTES: usize = 28;

libfuzzer_sys::fuzz_target!(|input: &str| {
    let mut lines = input.split('\n').filter(|line| line.len() <= LINE_BYTES);
    let Some(Ok(path)) = lines.next().map(VPath::parse) else { return };
    check_patterns(&Vec::from_iter(lines.take(3)), std::slice::from_ref(&path));
    check_spellings(&path);
});

fn check_spellings(path: &VPath) {
    // No rule can name `/~/..`, which is likely meant for a home directory.
    let Ok(rule) = Rule::deny([Read], [Pattern::escape(path)]) else {
        return assert!(path.as_str().starts_with("/~/"));
    };
    let (policy, text) = (Policy::new([rule]), path.as_str());
    let spellings =
        [text.to_uppercase(), text.to_lowercase(), text.nfd().collect(), text.nfc().collect()];
    for other in spellings.iter().filter(|other| naive::fold(other) == naive::fold(text)) {
        let Ok(other) = VPath::parse(other) else { continue };
        assert_eq!(policy.verdict(Read, &other, false).mode, Mode::Deny, "{other:?}");
    }
}
