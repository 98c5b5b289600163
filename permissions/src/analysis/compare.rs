//! What one policy permits that another does not.

use leashfs_backends::VPath;
use rustc_hash::FxHashMap;

use super::{
    Diagnostic, Example, Label,
    budget::{Answer, Budget},
    lines::Lines,
    solve::{Reading, illustrate},
};
use crate::{Mode, Operation, Policy};

/// What a second policy permits that a first does not.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Comparison {
    /// One for each operation, pattern of the first, and pattern of the second that is looser on
    /// some of its paths. No match in the second counts as one more pattern.
    pub gains: Vec<Gain>,
    /// The patterns of the first that were too tangled to compare. There may be gains on them too.
    pub undecided: Vec<Label>,
}

/// Something that the second policy permits and the first does not, or only with an approval.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Gain {
    /// The example under the first policy.
    pub before: Example,
    /// The example under the second, where its verdict is looser.
    pub after: Example,
    /// The pattern of the first that guards it.
    pub guarded_by: Label,
    /// The pattern of the second that matches it first, if any does.
    pub opened_by: Option<Label>,
}

impl Policy {
    /// What `second` permits that this policy does not.
    ///
    /// ```
    /// use leashfs_permissions::{Operation::Read, Policy, Rule};
    ///
    /// let parent = Policy::new([Rule::deny([Read], ["/**/*.pem"])?]);
    /// let child = Policy::new([Rule::allow([Read], ["/w/**"])?, Rule::deny([Read], ["/**"])?]);
    /// assert_eq!(parent.compare(&child).gains[0].after.path.as_str(), "/w/a.pem");
    /// assert!(parent.compare(&parent).permits_no_more());
    /// # Ok::<(), leashfs_backends::Error>(())
    /// ```
    pub fn compare(&self, second: &Self) -> Comparison {
        self.compare_within(second, &Self::default())
    }

    /// What `second` and `limit` both permit that this policy does not.
    pub fn compare_within(&self, second: &Self, limit: &Self) -> Comparison {
        compare([(&Lines::new(self), None), (&Lines::new(second), None)], limit)
    }

    /// What this policy permits in the directory `second`, but not at the same place in `first`.
    pub fn compare_directories(&self, first: &VPath, second: &VPath) -> Comparison {
        let lines = Lines::new(self);
        compare([(&lines, Some(first)), (&lines, Some(second))], &Self::default())
    }
}

fn compare(sides: [(&Lines<'_>, Option<&VPath>); 2], limit: &Policy) -> Comparison {
    let limit = Lines::new(limit);
    let (mut comparison, mut budget) = (Comparison::default(), Budget::new());
    for operation in Operation::ALL {
        let [first, second] =
            sides.map(|(lines, base)| Reading { base, ..Reading::new(lines, operation) });
        let (twins, limit) = (twins(first, second), Reading::new(&limit, operation));
        for (index, line) in first.lines.strict().filter(|&(index, _)| first.has(index)) {
            let found = &mut comparison.gains;
            if budget
                .ask(|budget| gains(first, index, [second, limit], &twins, found, budget))
                .is_err()
                && !comparison.undecided.contains(&line.label(""))
            {
                comparison.undecided.push(line.label(""));
            }
        }
    }
    comparison
}

/// For each line of `second`, the first line of `first` that has the same paths.
fn twins(first: Reading<'_>, second: Reading<'_>) -> Vec<Option<usize>> {
    let shared =
        (0..first.lines.len()).rev().filter(|&it| first.base == second.base && first.has(it));
    let known: FxHashMap<_, _> = shared.map(|it| (first.shape(it).alternatives, it)).collect();
    second.lines.iter().map(|line| known.get(line.pattern.alternatives()).copied()).collect()
}

/// Adds the gains on the paths that the line at `index` decides.
fn gains(
    first: Reading<'_>,
    index: usize,
    [second, limit]: [Reading<'_>; 2],
    twins: &[Option<usize>],
    found: &mut Vec<Gain>,
    budget: &mut Budget,
) -> Answer<()> {
    let (line, mut openers) = (&first.lines[index], Vec::new());
    for folds in [false, true] {
        let first = first.in_pass(folds);
        loop {
            let opens = |pass: bool, it: Option<usize>| {
                // No path on which `line` decides can match a pattern above it.
                let is_above = it.and_then(|it| twins[it]).is_some_and(|twin| twin < index);
                second.mode(it) < line.mode && !(pass == folds && is_above)
            };
            let demands = [
                first.decided_by(|it| it == Some(index)),
                second.in_pass(folds).decided_by(|it| opens(folds, it)),
                second.in_pass(!folds).decided_by(|it| opens(!folds, it)),
                second.decided_by(|it| opens(false, it) && !openers.contains(&it)),
                limit.looser_than(line.mode),
                limit.in_pass(true).looser_than(line.mode),
            ];
            let Some(entry) = illustrate(&[first.shape(index)], &demands, budget)? else { break };
            drop(demands);
            let opener = second.first(&entry);
            let [before, mut after, at_most] = [first, second, limit].map(|side| {
                let path = side.base.map_or_else(|| entry.0.clone(), |base| base.join(&entry.0));
                side.lines.example(side.operation, (path, entry.1))
            });
            after.mode = after.mode.max(at_most.mode);
            found.push(Gain {
                guarded_by: line.label(format!("this {} rule guards {}", line.mode, before.path)),
                opened_by: opener.map(|it| second.lines[it].label("this matches it first")),
                before,
                after,
            });
            openers.push(opener);
        }
    }
    Ok(())
}

impl Comparison {
    /// Whether it is proved that the second policy permits nothing more than the first.
    pub fn permits_no_more(&self) -> bool {
        self.gains.is_empty() && self.undecided.is_empty()
    }

    /// Warnings that call the two policies by these names. Gains that differ only in their
    /// operation share one.
    pub fn diagnostics(&self, first: &str, second: &str) -> Vec<Diagnostic> {
        let (mut groups, mut known) = (Vec::<(&Gain, Vec<String>)>::new(), FxHashMap::default());
        for gain in &self.gains {
            let key = (&gain.guarded_by, &gain.opened_by, gain.after.mode);
            let group = *known.entry(key).or_insert(groups.len());
            if group == groups.len() {
                groups.push((gain, Vec::new()));
            }
            groups[group].1.push(gain.after.operation.to_string());
        }
        let warning = |(gain, operations): (&Gain, Vec<String>)| {
            let how = if gain.after.mode == Mode::Allow { "" } else { " with an approval" };
            let (operations, path) = (operations.join(", "), &gain.after.path);
            let message =
                format!("{second} permits {operations} on {path}{how}, and {first} does not");
            let labels = gain.opened_by.iter().chain([&gain.guarded_by]).cloned();
            labels
                .fold(Diagnostic::warning("wider", message), Diagnostic::label)
                .example(gain.after.clone())
                .help(format!(
                    "unless that is meant, guard `{}` in {second} too",
                    gain.guarded_by.text
                ))
        };
        let undecided = self.undecided.iter().cloned().map(Diagnostic::undecided);
        groups.into_iter().map(warning).chain(undecided).collect()
    }
}
