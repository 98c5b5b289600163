//! Finding the mistakes in a policy, by reasoning on its patterns.
//!
//! Every question asks whether there is a path of some sort. [`search`] finds one that is inside
//! some patterns and outside others, and [`solve`] adds patterns to those until the whole policy
//! agrees. So a yes comes with an example that the policy's own matcher has judged, and a no holds
//! for all paths.

mod automaton;
mod budget;
mod closing;
mod compare;
mod diagnostic;
mod holes;
mod idle;
mod lines;
mod reach;
mod search;
mod shape;
mod solve;
#[cfg(test)]
mod tests;

pub use compare::{Comparison, Gain};
pub use diagnostic::{Diagnostic, Example, Label, Place, Severity};
pub(crate) use reach::may_pass;

use leashfs_backends::VPath;

use self::{budget::Budget, lines::Lines};
use crate::Policy;

impl Policy {
    /// The holes in the rules, as errors, and then the warnings.
    ///
    /// ```
    /// use leashfs_permissions::{Operation::Read, Policy, Rule};
    ///
    /// let policy = Policy::new([Rule::allow([Read], ["/w/**"])?, Rule::deny([Read], ["/w/.env"])?]);
    /// let hole = &policy.check()[0];
    /// assert_eq!((hole.code, hole.help.as_str()), ("hole", "move rule 2 above rule 1"));
    /// # Ok::<(), leashfs_backends::Error>(())
    /// ```
    pub fn check(&self) -> Vec<Diagnostic> {
        self.check_with_folders(&[])
    }

    /// Like [`check`](Self::check), given directories that exist. A name alone does not tell
    /// `.ssh` from `.env`, and only what lies below a real folder is worth a warning.
    pub fn check_with_folders(&self, folders: &[VPath]) -> Vec<Diagnostic> {
        let (mut lines, mut budget) = (Lines::new(self), Budget::new());
        folders.iter().for_each(|folder| lines.note_folder(folder));
        let (mut found, mut reported) = (Vec::new(), vec![false; self.rules().len()]);
        for (index, line) in lines.strict() {
            let overlap = budget.ask(|budget| holes::overlap(&lines, index, budget));
            let overlap = overlap.unwrap_or_else(|_| Some(Diagnostic::undecided(line.label(""))));
            reported[line.rule_index] |= overlap.as_ref().is_some_and(|it| it.code != "overlap");
            found.extend(overlap);
        }
        found.extend(idle::rules(&lines, &reported, &mut budget));
        found.extend(closing::half_closed(&lines, &mut budget));
        closing::drop_repeats(&mut found);
        found.sort_by_key(|diagnostic| diagnostic.severity);
        found
    }

    /// The first hole that can be proved.
    pub(crate) fn hole(&self) -> Option<Diagnostic> {
        let (lines, mut budget) = (Lines::new(self), Budget::new());
        lines
            .strict()
            .find_map(|(index, _)| budget.ask(|budget| holes::hole(&lines, index, budget)).ok()?)
    }
}
