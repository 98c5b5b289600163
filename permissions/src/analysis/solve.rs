//! Finding a path on which the right rules decide.
//!
//! An automaton of a thousand patterns would be enormous, so a search starts with one or two. If
//! the wrong pattern decides on the path that it finds, then a better path must avoid that pattern
//! or match a right one above it. Each of those is a narrower search.

use std::ops::Range;

use leashfs_backends::VPath;

use super::{
    automaton::Region,
    budget::{Answer, Budget, Undecided},
    lines::Lines,
    shape::Shape,
};
use crate::{Mode, Operation};

/// One pass of a policy, for one operation.
#[derive(Clone, Copy)]
pub(super) struct Reading<'a> {
    pub lines: &'a Lines<'a>,
    pub operation: Operation,
    pub folds: bool,
    /// The directory in which paths start, if it is not `/`.
    pub base: Option<&'a VPath>,
    /// The lines to leave out.
    pub omits: &'a dyn Fn(usize) -> bool,
}

/// Which lines may be the first to match. `None` stands for no match.
pub(super) struct Demand<'a> {
    reading: Reading<'a>,
    accepts: Box<dyn Fn(Option<usize>) -> bool + 'a>,
}

/// A path, and whether it is a directory.
pub(super) type Entry = (VPath, bool);

/// The most patterns in one search. It also limits the recursion.
const MOST_SHAPES: usize = 64;

impl<'a> Reading<'a> {
    pub fn new(lines: &'a Lines<'a>, operation: Operation) -> Self {
        Self { lines, operation, folds: false, base: None, omits: &|_| false }
    }

    pub fn in_pass(self, folds: bool) -> Self {
        Self { folds, ..self }
    }

    pub fn decided_by(self, accepts: impl Fn(Option<usize>) -> bool + 'a) -> Demand<'a> {
        Demand { reading: self, accepts: Box::new(accepts) }
    }

    pub fn looser_than(self, mode: Mode) -> Demand<'a> {
        self.decided_by(move |line| self.mode(line) < mode)
    }

    pub fn mode(&self, line: Option<usize>) -> Mode {
        line.map_or(Mode::Allow, |line| self.lines[line].mode)
    }

    pub fn has(&self, line: usize) -> bool {
        self.lines[line].rule.covers(self.operation) && !(self.omits)(line)
    }

    pub fn shape(&self, line: usize) -> Shape<'a> {
        Shape { base: self.base, ..self.lines[line].shape(self.folds) }
    }

    pub fn first(&self, (path, is_directory): &Entry) -> Option<usize> {
        let joined = self.base.map(|base| base.join(path));
        let lines = self.lines.matching(self.folds, joined.as_ref().unwrap_or(path), *is_directory);
        lines.filter(|&line| self.has(line)).min()
    }

    /// Whether the `removed` lines of one rule decide in this pass on some entry
    /// `within` a shape, to which the `rest` of the policy would give another verdict.
    pub fn depends_on(
        self,
        removed: Range<usize>,
        rest: Self,
        within: Shape<'a>,
        budget: &mut Budget,
    ) -> Answer<bool> {
        let (rest, other) = (rest.in_pass(self.folds), !self.folds);
        for bar in [Mode::Deny, Mode::Interrupt] {
            let tightens = self.lines[removed.start].mode >= bar;
            let demands = [
                self.decided_by(|line| line.is_some_and(|line| removed.contains(&line))),
                // No line above them matches, so none of those is worth a search.
                rest.decided_by(|line| {
                    line.is_none_or(|line| line >= removed.end)
                        && (rest.mode(line) < bar) == tightens
                }),
                if tightens { rest } else { self }.in_pass(other).looser_than(bar),
            ];
            if solve(&[within], &demands, budget)?.is_some() {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// An entry in all the shapes that meets all the demands: a file, if there is one.
pub(super) fn solve<'a>(
    inside: &[Shape<'a>],
    demands: &[Demand<'a>],
    budget: &mut Budget,
) -> Answer<Option<Entry>> {
    let mut region = Region::within(inside);
    match narrow(&mut region, demands, false, budget)? {
        None => narrow(&mut region, demands, true, budget),
        file => Ok(file),
    }
}

/// Like [`solve`], for an entry that people will see: `/a.pem` rather than `/.pem`.
pub(super) fn illustrate<'a>(
    inside: &[Shape<'a>],
    demands: &[Demand<'a>],
    budget: &mut Budget,
) -> Answer<Option<Entry>> {
    let Some(mut entry) = solve(inside, demands, budget)? else { return Ok(None) };
    let region = Region::within(inside);
    let text = format!("{}/", entry.0.as_str());
    for (at, pair) in text.as_bytes().windows(2).enumerate().rev() {
        let ([b'/', b'.' | b'_' | b'-'] | [b'.' | b'_' | b'-', b'/']) = pair else { continue };
        let (before, after) = entry.0.as_str().split_at(at + 1);
        let Ok(path) = VPath::parse(&format!("{before}a{after}")) else { continue };
        let padded = (path, entry.1);
        let is_met = |demand: &Demand<'_>| (demand.accepts)(demand.reading.first(&padded));
        if region.contains(&padded.0, padded.1) && demands.iter().all(is_met) {
            entry = padded;
        }
    }
    Ok(Some(entry))
}

fn narrow<'a>(
    region: &mut Region<'a>,
    demands: &[Demand<'a>],
    is_directory: bool,
    budget: &mut Budget,
) -> Answer<Option<Entry>> {
    if region.inside.len() + region.outside.len() > MOST_SHAPES {
        return Err(Undecided);
    }
    let Some(path) = region.shortest(is_directory, budget)? else { return Ok(None) };
    let entry = (path, is_directory);
    let unmet = demands.iter().find_map(|demand| {
        let first = demand.reading.first(&entry);
        (!(demand.accepts)(first)).then_some((demand, first))
    });
    let Some((Demand { reading, accepts }, wrong)) = unmet else { return Ok(Some(entry)) };
    if let Some(wrong) = wrong {
        region.outside.push(reading.shape(wrong));
        let found = narrow(region, demands, is_directory, budget)?;
        region.outside.pop();
        if found.is_some() {
            return Ok(found);
        }
    }
    let above = wrong.unwrap_or(reading.lines.len());
    budget.spend(above / 4)?;
    for right in (0..above).filter(|&line| accepts(Some(line)) && reading.has(line)) {
        let right = reading.shape(right);
        budget.spend(region.inside.iter().map(|shape| shape.pairs(&right)).sum())?;
        if region.inside.iter().all(|shape| shape.may_meet(&right)) {
            region.inside.push(right);
            let found = narrow(region, demands, is_directory, budget)?;
            region.inside.pop();
            if found.is_some() {
                return Ok(found);
            }
        }
    }
    Ok(None)
}
