//! Rules that change no verdict.

use std::ops::Range;

use super::{
    Diagnostic,
    budget::{Answer, Budget},
    closing,
    lines::Lines,
    solve::{Reading, illustrate, solve},
};
use crate::{Mode, Operation};

/// The warnings for the rules that are not `reported` yet.
pub(super) fn rules(lines: &Lines<'_>, reported: &[bool], budget: &mut Budget) -> Vec<Diagnostic> {
    // Of two rules that say the same, only the later is to blame. So it leaves before the other is judged.
    let (mut idle, mut found) = (vec![false; lines.len()], Vec::new());
    let mut end = lines.len();
    for (rule, &is_reported) in lines.policy.rules().iter().zip(reported).rev() {
        let own = end - rule.paths().len()..end;
        end = own.start;
        if is_reported {
            continue;
        }
        let question = Question { lines, own: own.clone(), idle: &idle };
        match budget.ask(|budget| question.warning(budget)) {
            Ok(None) => {}
            Ok(Some(warning)) => {
                idle[own].fill(true);
                found.push(warning);
            }
            Err(_) => found.push(Diagnostic::undecided(lines[own.start].label(""))),
        }
    }
    found.reverse();
    found
}

/// Whether the rule that has the lines `own` changes anything.
struct Question<'a> {
    lines: &'a Lines<'a>,
    own: Range<usize>,
    idle: &'a [bool],
}

impl Question<'_> {
    fn warning(&self, budget: &mut Budget) -> Answer<Option<Diagnostic>> {
        // It must be safe to remove this rule alone, and also along with the idle ones.
        if self.matters(&|it| self.idle[it], budget)? || self.matters(&|_| false, budget)? {
            return Ok(None);
        }
        let (line, is_idle) = (&self.lines[self.own.start], |it: usize| self.idle[it]);
        let is_own = |it: usize| self.own.contains(&it);
        let is_gone = |it: usize| is_own(it) || is_idle(it);
        for operation in self.operations().filter(|_| line.mode == Mode::Allow) {
            let all = Reading { omits: &is_idle, ..Reading::new(self.lines, operation) };
            let rest = Reading { omits: &is_gone, ..all };
            let demands =
                [all.decided_by(|it| it.is_some_and(is_own)), rest.decided_by(|it| it.is_none())];
            for own in self.own.clone() {
                if solve(&[all.shape(own)], &demands, budget)?.is_some() {
                    // It allows what no match would allow too.
                    return closing::unclosed(self.lines, line, operation, budget);
                }
            }
        }
        self.useless(budget).map(Some)
    }

    fn operations(&self) -> impl Iterator<Item = Operation> {
        let rule = self.lines[self.own.start].rule;
        self.lines.operations.iter().copied().filter(|&operation| rule.covers(operation))
    }

    fn matters(&self, is_idle: &dyn Fn(usize) -> bool, budget: &mut Budget) -> Answer<bool> {
        let mode = self.lines[self.own.start].mode;
        let is_own = |it: usize| self.own.contains(&it);
        // Naming what a closing deny would catch anyway is prudent: it holds when the list grows.
        let is_backstop = |it: usize| {
            let line = &self.lines[it];
            it >= self.own.end && mode != Mode::Allow && line.mode == mode && line.is_closing()
        };
        let is_gone = |it: usize| is_own(it) || is_idle(it) || is_backstop(it);
        for folds in [false, true] {
            for operation in self.operations() {
                let all = Reading { folds, omits: is_idle, ..Reading::new(self.lines, operation) };
                let rest = Reading { omits: &is_gone, ..all };
                for own in self.own.clone() {
                    if all.depends_on(self.own.clone(), rest, all.shape(own), budget)? {
                        return Ok(true);
                    }
                }
            }
        }
        Ok(false)
    }

    fn useless(&self, budget: &mut Budget) -> Answer<Diagnostic> {
        let line = &self.lines[self.own.start];
        let name = line.rule.name();
        let warning = Diagnostic::warning("useless", format!("{name} changes nothing"))
            .label(line.label("without this rule, every verdict is the same"));
        let entry = illustrate(&[line.shape(false)], &[], budget)?;
        let Some((entry, operation)) = entry.zip(self.operations().next()) else {
            return Ok(warning.help("no path can match it; correct or remove it"));
        };
        let is_gone = |it: usize| self.own.contains(&it) || self.idle[it];
        let rest = Reading { omits: &is_gone, ..Reading::new(self.lines, operation) };
        let deciders = [true, false].map(|folds| rest.in_pass(folds).first(&entry));
        let other = deciders.into_iter().flatten().max_by_key(|&it| self.lines[it].mode);
        let help = match other.filter(|&it| it < self.own.start && self.lines[it].mode != line.mode)
        {
            Some(it) => format!("move {name} above {}, or remove it", self.lines[it].rule.name()),
            None => format!("remove {name}"),
        };
        let label = |it: usize| {
            self.lines[it]
                .label(format!("this {} rule decides on {}", self.lines[it].mode, entry.0))
        };
        let warning = other.map(label).into_iter().fold(warning, Diagnostic::label);
        Ok(warning.example(self.lines.example(operation, entry)).help(help))
    }
}
