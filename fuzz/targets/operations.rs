//! Any sequence of operations, on any stack, does what the model does and obeys the view law.
#![no_main]

use leashfs_fuzz::script;
use leashfs_model::{Product, Tally};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let case = script::parse(input, is_simple);
    case.check_against_the_model(&mut Tally::default());
    case.check_the_view_law(&mut Tally::default());
});

/// The model knows targets that climb first, and don't come back in by the root's name on the host.
/// The target `resolution` has the others.
fn is_simple(target: &str) -> bool {
    let below = target.trim_start_matches("../");
    target.matches("..").count() <= Product::ROOT_DEPTH
        && (below == ".." || script::path(below).is_some())
        && !target.contains("root")
}
