//! Batches of tool calls that pause and resume. Each call that ran must have had the approval that
//! the model needs for it, and must have changed only what its preview showed.

mod calls;
mod previews;
mod trial;

use std::{cell::RefCell, collections::BTreeMap};

use leashfs::{ops::WriteFile, strategies::Action};
use leashfs_model::Layout;
use proptest::{
    bool::weighted,
    collection::vec,
    prelude::*,
    sample::{select, subsequence},
};

use self::{
    calls::{TOOLS, uncapped},
    trial::Trial,
};
use crate::{
    check,
    stacks::{backend, case, guarded, stack},
};

#[test]
fn nothing_guarded_happens_without_its_approval_behind_a_guard() {
    run(150, guarded(backend()));
}

#[test]
fn nothing_guarded_happens_without_its_approval_in_nested_mounts_and_guards() {
    run(60, guarded(stack()));
}

/// What becomes of one step of a case.
#[derive(Debug, Clone, Copy)]
struct Fate {
    /// It is in the batch of the step before it.
    joins: bool,
    /// It takes the path of the step before it, so that calls build on each other.
    follows: bool,
    /// If it is a change, its batch goes on to write to the same path.
    is_overwritten: bool,
    /// Somebody else writes to its path while it waits.
    is_disturbed: bool,
    /// The first answer to it. Any later one approves.
    choice: Choice,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Choice {
    Approve,
    /// Put the first step of the case in its place.
    Replace,
    /// Make the same call on its parent.
    Redirect,
    Reject,
    Respond,
}

fn fate() -> impl Strategy<Value = Fate> {
    use Choice::*;
    let choice = prop_oneof![Just(Approve), select(&[Replace, Redirect, Reject, Respond])];
    (weighted(0.6), weighted(0.4), weighted(0.4), weighted(0.3), choice).prop_map(
        |(joins, follows, is_overwritten, is_disturbed, choice)| Fate {
            joins,
            follows,
            is_overwritten,
            is_disturbed,
            choice,
        },
    )
}

/// Checks the cases, and that they were varied enough to reach each branch of the check.
fn run(cases: u32, layouts: impl Strategy<Value = Layout>) {
    let tally = RefCell::new(BTreeMap::new());
    let gates = subsequence(TOOLS, 0..=TOOLS.len());
    check(cases, (case(layouts), gates, vec(fate(), 40)), |(case, gates, fates)| {
        let mut trial = Trial::new(&case, gates);
        let mut steps: Vec<(Action, Fate)> = Vec::new();
        // Changes have more ways to go wrong, so most reads make room for them.
        let kept = case
            .steps
            .into_iter()
            .enumerate()
            .filter(|(index, step)| step.action.is_change() || index % 3 == 0);
        for ((_, step), fate) in kept.zip(fates) {
            let before = steps.last().filter(|_| fate.follows).map(|(action, _)| action);
            let path = before.unwrap_or(&step.action).path().clone();
            let is_overwritten = fate.is_overwritten && step.action.is_change();
            steps.push((uncapped(step.action.at(path.clone())), fate));
            if is_overwritten {
                let write = Action::Write(WriteFile::new(path, "anew\n"));
                steps.push((write, Fate { joins: true, choice: Choice::Approve, ..fate }));
            }
        }
        for batch in steps.chunk_by(|_, (_, fate)| fate.joins) {
            trial.see_through(batch, &steps[0].0);
        }
        for event in trial.events {
            *tally.borrow_mut().entry(event).or_insert(0) += 1;
        }
    });
    let tally = tally.into_inner();
    println!("{tally:?}");
    let events = ["by a rule", "by a gate", "edited", "declined", "disturbed", "asked again"];
    for event in events.iter().chain(TOOLS) {
        assert!(tally.contains_key(event), "never happened: {event}");
    }
}
