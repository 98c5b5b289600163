//! Allow lists that no deny closes.

use super::{
    Diagnostic,
    budget::{Answer, Budget},
    lines::{Line, Lines},
    solve::{Reading, illustrate},
};
use crate::{Mode, Operation};

const CODE: &str = "no-closing-deny";

/// The warning for the list that `first` starts, unless every path has a rule for `operation`.
pub(super) fn unclosed(
    lines: &Lines<'_>,
    first: &Line<'_>,
    operation: Operation,
    budget: &mut Budget,
) -> Answer<Option<Diagnostic>> {
    let all = Reading::new(lines, operation);
    let demands = [false, true].map(|folds| all.in_pass(folds).decided_by(|it| it.is_none()));
    let message = format!("{} starts an allow list that no deny closes", first.rule.name());
    Ok(illustrate(&[], &demands, budget)?.map(|entry| {
        Diagnostic::warning(CODE, message)
            .label(first.label("this is allowed, but so is all that no rule matches"))
            .example(lines.example(operation, entry))
            .help(format!("end the rules with one that denies {operation} on `/**`"))
    }))
}

/// The warning for a closing rule that falls short: it is `/*`, or it stops reads and not the
/// writes that the list is also about. Leaving reads open is a common choice, and gets none.
pub(super) fn half_closed(lines: &Lines<'_>, budget: &mut Budget) -> Option<Diagnostic> {
    [Operation::Read, Operation::Write].into_iter().find_map(|operation| {
        let (end, closing) = lines
            .strict()
            .filter(|(_, it)| it.is_meant_to_close())
            .filter(|(_, it)| it.rule.covers(operation) || it.rule.covers(Operation::Read))
            .last()?;
        if closing.is_closing() && closing.rule.covers(operation) {
            return None;
        }
        let first =
            lines[..end].iter().find(|it| it.mode == Mode::Allow && it.rule.covers(operation))?;
        let note = match closing.is_closing() {
            true => format!("this says nothing of {operation}"),
            false => "this matches nothing inside a folder".into(),
        };
        match budget.ask(|budget| unclosed(lines, first, operation, budget)) {
            Ok(warning) => Some(warning?.label(closing.label(note))),
            Err(_) => Some(Diagnostic::undecided(closing.label(""))),
        }
    })
}

/// One warning for each operation is enough.
pub(super) fn drop_repeats(found: &mut Vec<Diagnostic>) {
    let mut open = Vec::new();
    found.retain(|it| {
        let operation = it.example.as_ref().map(|example| example.operation);
        let is_repeated = it.code == CODE && open.contains(&operation);
        open.extend((it.code == CODE).then_some(operation));
        !is_repeated
    });
}
