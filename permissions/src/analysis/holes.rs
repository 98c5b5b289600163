//! Deny and interrupt patterns that lose paths to a looser rule above them.

use std::slice;

use leashfs_backends::pattern::{Segment, Token::Char};

use super::{
    Diagnostic, Example,
    automaton::Region,
    budget::{Answer, Budget},
    lines::{Line, Lines},
    shape::Shape,
    solve::{Reading, illustrate},
};
use crate::Operation;

/// Which paths count as a pattern's own.
#[derive(Clone, Copy, PartialEq)]
enum Reach {
    /// Those that it names. `/**/.env` also covers `/.env/a.md`, but nobody meant that.
    Written,
    /// Also those below a name that is a folder's, or looks like one.
    Folders,
}

/// A path that a looser line takes.
struct Loss<'a> {
    taker: &'a Line<'a>,
    example: Example,
}

/// The error, if the line at `index` is a hole.
pub(super) fn hole(
    lines: &Lines<'_>,
    index: usize,
    budget: &mut Budget,
) -> Answer<Option<Diagnostic>> {
    let line = &lines[index];
    let loss = highest(lines, index, |operation, end| {
        Ok(match loss(lines, index, end, operation, Reach::Written, budget)? {
            Some(loss) if !matters(lines, index, operation, budget)? => Some(loss),
            _ => None,
        })
    })?;
    Ok(loss.map(|loss| {
        let message = format!(
            "`{}` of {} has no effect on {}, because {} comes first",
            line.pattern,
            line.rule.name(),
            loss.example.operation,
            loss.taker.rule.name()
        );
        loss.explain(line, Diagnostic::error("hole", message))
    }))
}

/// The error if the line at `index` is a hole, or else the warning if it loses any path.
pub(super) fn overlap(
    lines: &Lines<'_>,
    index: usize,
    budget: &mut Budget,
) -> Answer<Option<Diagnostic>> {
    let line = &lines[index];
    let find = |operation, end| loss(lines, index, end, operation, Reach::Folders, budget);
    let Some(loss) = highest(lines, index, find)? else { return Ok(None) };
    let message = format!(
        "{} takes some of the paths of `{}` in {}",
        loss.taker.rule.name(),
        line.pattern,
        line.rule.name()
    );
    let warning = || loss.explain(line, Diagnostic::warning("overlap", message));
    Ok(Some(hole(lines, index, budget)?.unwrap_or_else(warning)))
}

/// Of the losses that `find` gives for an operation before some line, the one to the highest rule.
/// Only a move above that rule mends them all.
fn highest<'a>(
    lines: &Lines<'_>,
    index: usize,
    mut find: impl FnMut(Operation, usize) -> Answer<Option<Loss<'a>>>,
) -> Answer<Option<Loss<'a>>> {
    let mut found: Option<Loss<'a>> = None;
    for &operation in lines.operations.iter().filter(|&&it| lines[index].rule.covers(it)) {
        let end = found.as_ref().map_or(index, |loss| {
            lines.partition_point(|line| line.rule_index < loss.taker.rule_index)
        });
        found = match find(operation, end) {
            // A tangle in one operation must not hide what another has proved.
            Err(_) if found.is_some() => found,
            higher => higher?.or(found),
        };
    }
    Ok(found)
}

impl Loss<'_> {
    fn explain(self, loser: &Line<'_>, diagnostic: Diagnostic) -> Diagnostic {
        let (path, Self { taker, example }) = (self.example.path.clone(), self);
        let (name, above) = (loser.rule.name(), taker.rule.name());
        let help = match loser.rule.paths() {
            [_] => format!("move {name} above {above}"),
            // The others may be meant to come after, as a closing `/**` is.
            _ => format!(
                "move {name} above {above}, or only `{}` as a rule of its own",
                loser.pattern
            ),
        };
        diagnostic
            .label(loser.label(format!("this would {} {path}", loser.mode)))
            .label(taker.label(format!("but this {} rule matches it first", taker.mode)))
            .example(example)
            .help(help)
    }
}

/// The first looser line before `end` that is no exception, and takes a path from the line at `index`.
fn loss<'a>(
    lines: &'a Lines<'a>,
    index: usize,
    end: usize,
    operation: Operation,
    reach: Reach,
    budget: &mut Budget,
) -> Answer<Option<Loss<'a>>> {
    let (line, exact) = (&lines[index], Reading::new(lines, operation));
    for above in (0..end).filter(|&above| lines[above].mode < line.mode && exact.has(above)) {
        let taker = &lines[above];
        budget.spend(taker.shape(false).pairs(&line.shape(false)))?;
        for theirs in alternatives(taker) {
            let contested = alternatives(line).filter(|ours| {
                reach.counts(&theirs, ours) && theirs.shape().may_meet(&ours.shape())
            });
            let mut contested = contested.peekable();
            if contested.peek().is_none() || is_exception(taker, &theirs, line, budget)? {
                continue;
            }
            let demands = [
                exact.decided_by(move |first| first == Some(above)),
                exact.in_pass(true).looser_than(line.mode),
            ];
            for ours in contested {
                if let Some(entry) = illustrate(&[theirs.shape(), ours.shape()], &demands, budget)?
                {
                    return Ok(Some(Loss { taker, example: lines.example(operation, entry) }));
                }
            }
        }
    }
    Ok(None)
}

/// One way to choose within a pattern's braces.
struct Alternative<'a> {
    segments: &'a Vec<Segment>,
    /// Whether it only stands for what lies below a written one.
    is_implied: bool,
    /// Whether that written one names a folder that is known to exist.
    is_below_a_folder: bool,
}

fn alternatives<'a>(line: &'a Line<'a>) -> impl Iterator<Item = Alternative<'a>> {
    let all = line.pattern.alternatives().iter().enumerate();
    all.map(|(at, segments)| Alternative {
        segments,
        is_implied: at >= line.pattern.written().len(),
        is_below_a_folder: line.below_folders.contains(&at),
    })
}

impl<'a> Alternative<'a> {
    fn shape(&self) -> Shape<'a> {
        Shape::written(slice::from_ref(self.segments))
    }

    fn written(&self) -> &'a [Segment] {
        &self.segments[..self.segments.len() - usize::from(self.is_implied)]
    }
}

impl Reach {
    fn counts(self, theirs: &Alternative<'_>, ours: &Alternative<'_>) -> bool {
        let is_meant = |it: &Alternative<'_>| {
            let is_folder =
                || it.is_below_a_folder || it.written().last().is_none_or(looks_like_a_folder);
            !it.is_implied || (self == Self::Folders && is_folder())
        };
        // `/w/.env` itself says that `/w` is a folder.
        is_meant(ours) && (is_meant(theirs) || ours.segments.starts_with(theirs.written()))
    }
}

fn looks_like_a_folder(name: &Segment) -> bool {
    matches!(name, Segment::Name(tokens) if tokens.iter().all(|it| matches!(it, Char(c) if *c != '.')))
}

/// Whether `theirs` lies inside `line`, and its rule leaves `line` a path or an operation. Paths
/// are compared as directories, so that `/w` lies inside `/w/**`.
fn is_exception(
    taker: &Line<'_>,
    theirs: &Alternative<'_>,
    line: &Line<'_>,
    budget: &mut Budget,
) -> Answer<bool> {
    let written = [theirs.written().to_vec()];
    let beyond =
        Region { inside: vec![Shape::written(&written)], outside: vec![line.shape(false)] };
    if !line.is_closing() && beyond.shortest(true, budget)?.is_some() {
        return Ok(false);
    }
    if Operation::ALL.iter().any(|&it| line.rule.covers(it) && !taker.rule.covers(it)) {
        return Ok(true);
    }
    let taken = taker.rule.paths().iter().map(|pattern| Shape::written(pattern.alternatives()));
    let left = Region { inside: vec![line.written_shape(false)], outside: taken.collect() };
    Ok(left.shortest(true, budget)?.is_some())
}

/// Whether removing the line at `index` would change the verdict on a path that it names.
fn matters(
    lines: &Lines<'_>,
    index: usize,
    operation: Operation,
    budget: &mut Budget,
) -> Answer<bool> {
    let (line, removed) = (&lines[index], |it| it == index);
    for folds in [false, true] {
        let all = Reading::new(lines, operation).in_pass(folds);
        let rest = Reading { omits: &removed, ..all };
        if all.depends_on(index..index + 1, rest, line.written_shape(folds), budget)? {
            return Ok(true);
        }
    }
    Ok(false)
}
