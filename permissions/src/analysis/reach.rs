//! Whether the rules let an access through anywhere.

use leashfs_backends::VPath;

use super::{
    budget::Budget,
    lines::Lines,
    solve::{Reading, solve},
};
use crate::{Mode, Operation, Policy};

/// Whether there may be an entry at or below `base` on which no policy denies any of the
/// operations. A question that is too hard counts as a yes.
pub(crate) fn may_pass(policies: &[Policy], base: &VPath, operations: &[Operation]) -> bool {
    let policies: Vec<_> = policies.iter().map(Lines::new).collect();
    let mut demands = Vec::new();
    for lines in &policies {
        for &operation in operations {
            let reading = Reading { base: Some(base), ..Reading::new(lines, operation) };
            demands.extend([false, true].map(|it| reading.in_pass(it).looser_than(Mode::Deny)));
        }
    }
    !matches!(Budget::new().ask(|budget| solve(&[], &demands, budget)), Ok(None))
}
