//! A policy as a list of single patterns.

use std::{cell::OnceCell, ops::Deref};

use leashfs_backends::{
    VPath, fold,
    pattern::{Mark, Pattern, PatternSet, Segment},
};
use smallvec::SmallVec;

use super::{Example, Label, automaton::Region, shape::Shape};
use crate::{Mode, Operation, Policy, Rule};

/// One pattern of one rule.
pub(super) struct Line<'a> {
    pub rule: &'a Rule,
    pub rule_index: usize,
    pub mode: Mode,
    pub pattern: &'a Pattern,
    pattern_index: usize,
    /// The indices of the implied alternatives that cover what lies below a known folder.
    pub below_folders: Vec<usize>,
    folded: OnceCell<Pattern>,
}

pub(super) struct Lines<'a> {
    pub policy: &'a Policy,
    lines: Vec<Line<'a>>,
    /// Without those that have just the rules of an earlier one, and so its answers.
    pub operations: Vec<Operation>,
    /// For each pass. Most policies are cleared of holes without them.
    matchers: [OnceCell<PatternSet<Indices>>; 2],
}

#[derive(Clone, Default)]
struct Indices(SmallVec<[u32; 4]>);

impl Mark for Indices {
    fn merge(&mut self, other: &Self) {
        self.0.extend_from_slice(&other.0);
    }
}

impl<'a> Lines<'a> {
    pub fn new(policy: &'a Policy) -> Self {
        let rules = policy.rules();
        let lines = rules.iter().enumerate().flat_map(|(rule_index, rule)| {
            rule.paths().iter().enumerate().map(move |(pattern_index, pattern)| Line {
                rule,
                rule_index,
                mode: rule.mode(),
                pattern,
                pattern_index,
                below_folders: Vec::new(),
                folded: OnceCell::new(),
            })
        });
        let mut operations = Operation::ALL.to_vec();
        operations.dedup_by(|a, b| rules.iter().all(|rule| rule.covers(*a) == rule.covers(*b)));
        Self { policy, lines: lines.collect(), operations, matchers: Default::default() }
    }

    /// Notes which patterns name the directory `folder`.
    pub fn note_folder(&mut self, folder: &VPath) {
        for index in self.matching(false, folder, true) {
            let Line { pattern, below_folders, .. } = &mut self.lines[index];
            for (at, below) in
                pattern.alternatives().iter().enumerate().skip(pattern.written().len())
            {
                let names_it = || {
                    let named = [below[..below.len() - 1].to_vec()];
                    Region::within(&[Shape::written(&named)]).contains(folder, true)
                };
                if !below_folders.contains(&at) && names_it() {
                    below_folders.push(at);
                }
            }
        }
    }

    /// The deny and interrupt patterns.
    pub fn strict(&self) -> impl Iterator<Item = (usize, &Line<'a>)> {
        self.iter().enumerate().filter(|(_, line)| line.mode != Mode::Allow)
    }

    /// The lines that match an entry in one pass, in no order.
    pub fn matching(
        &self,
        folds: bool,
        path: &VPath,
        is_directory: bool,
    ) -> impl Iterator<Item = usize> + use<> {
        let set = self.matchers[usize::from(folds)].get_or_init(|| {
            let marks = (0..).map(|index| Indices(SmallVec::from_slice(&[index])));
            self.iter().map(|line| line.in_pass(folds)).zip(marks).collect()
        });
        let cursor = path.names().fold(set.root(), |cursor, name| {
            set.step(&cursor, &if folds { fold(name) } else { name.into() })
        });
        set.matched(&cursor, is_directory).0.into_iter().map(|index| index as usize)
    }

    pub fn example(&self, operation: Operation, (path, is_directory): (VPath, bool)) -> Example {
        Example::under(self.policy, operation, path, is_directory)
    }
}

impl<'a> Deref for Lines<'a> {
    type Target = [Line<'a>];

    fn deref(&self) -> &Self::Target {
        &self.lines
    }
}

impl Line<'_> {
    fn in_pass(&self, folds: bool) -> &Pattern {
        if folds { self.folded.get_or_init(|| self.pattern.folded()) } else { self.pattern }
    }

    /// All that it matches in one pass.
    pub fn shape(&self, folds: bool) -> Shape<'_> {
        Shape { alternatives: self.in_pass(folds).alternatives(), folds, spells: true, base: None }
    }

    /// What it names in one pass.
    pub fn written_shape(&self, folds: bool) -> Shape<'_> {
        Shape { folds, ..Shape::written(self.in_pass(folds).written()) }
    }

    /// Whether it is `/**`.
    pub fn is_closing(&self) -> bool {
        self.pattern.alternatives().iter().any(|segments| segments[..] == [Segment::Deep])
    }

    /// Whether it is `/**`, or the `/*` that people write by mistake for that.
    pub fn is_meant_to_close(&self) -> bool {
        self.is_closing() || self.pattern.as_str() == "/*"
    }

    pub fn label(&self, note: impl Into<String>) -> Label {
        Label::on_pattern(self.rule, self.pattern_index, note)
    }
}
