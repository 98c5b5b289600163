//! Sequences of operations, on every kind of stack.

use std::cell::RefCell;

use leashfs::{
    VPath,
    strategies::{self, Action, Node, Tree, action, name, path, tree},
};
use leashfs_model::{
    Backend::{self, *},
    Case, Layout, Rules, Step, Tally,
};
use proptest::{
    collection::{btree_map, vec},
    option,
    prelude::*,
    sample::{Index, select},
};

use crate::check;

#[test]
fn one_meaning_on_each_backend() {
    run(60, backend(), Case::check_against_the_model, &["Ok", "NotFound", "Link"]);
}

#[test]
fn one_meaning_behind_a_guard() {
    run(150, guarded(backend()), Case::check_against_the_model, FENCED);
}

#[test]
fn one_meaning_behind_two_guards() {
    run(150, guarded(guarded(backend())), Case::check_against_the_model, FENCED);
}

#[test]
fn one_meaning_in_nested_mounts_and_guards() {
    run(150, stack(), Case::check_against_the_model, FENCED);
}

#[test]
fn the_view_behind_a_guard() {
    run(100, guarded(backend()), Case::check_the_view_law, FENCED);
}

#[test]
fn the_view_behind_two_guards() {
    run(100, guarded(guarded(backend())), Case::check_the_view_law, FENCED);
}

#[test]
fn the_view_in_nested_mounts_and_guards() {
    run(100, guarded(stack()), Case::check_the_view_law, FENCED);
}

#[test]
fn one_meaning_in_sqlite_and_overlays() {
    run(100, bare_or_stacked(EMBEDDED), Case::check_against_the_model, FENCED);
}

#[test]
fn the_view_in_sqlite_and_overlays() {
    run(60, guarded(bare_or_stacked(EMBEDDED)), Case::check_the_view_law, FENCED);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn one_meaning_in_postgres() {
    run(60, bare_or_stacked(SERVED), Case::check_against_the_model, FENCED);
}

const PLAIN: &[Backend] = &[State, Disk, PortableDisk];
const EMBEDDED: &[Backend] = &[
    Overlay { below: &Disk, above: &State },
    Overlay { below: &State, above: &State },
    Sqlite,
    Overlay { below: &Disk, above: &Sqlite },
    Overlay { below: &Sqlite, above: &State },
];
const SERVED: &[Backend] = &[Postgres, Overlay { below: &Disk, above: &Postgres }];

const FENCED: &[&str] = &["Ok", "NotFound", "Link", "Denied", "ApprovalRequired"];

/// Checks `law`, and that the cases were varied enough to give each operation each of `outcomes`.
fn run(
    cases: u32,
    layouts: impl Strategy<Value = Layout>,
    law: fn(&Case, &mut Tally),
    outcomes: &[&str],
) {
    let tally = RefCell::new(Tally::default());
    check(cases, case(layouts), |case| law(&case, &mut tally.borrow_mut()));
    let Tally { outcomes: seen, through_links } = tally.into_inner();
    let count =
        |wanted| seen.iter().filter(|((_, it), _)| it == wanted).map(|(_, n)| n).sum::<usize>();
    let counts = Vec::from_iter(outcomes.iter().map(|it| format!("{} {it}", count(it))));
    let total: usize = seen.values().sum();
    println!("{total} operations: {}, {through_links} Ok through links", counts.join(", "));
    assert!(through_links > 0);
    for operation in [
        "Ls",
        "Read",
        "Glob",
        "Grep",
        "Write",
        "Edit",
        "Delete",
        "MultiEdit",
        "Mkdir",
        "Copy",
        "Move",
    ] {
        for &outcome in outcomes.iter().filter(|&&it| !["NotFound", "Link"].contains(&it)) {
            assert!(
                seen.contains_key(&(operation.into(), outcome.into())),
                "no {operation} was {outcome}"
            );
        }
    }
}

pub fn backend() -> impl Strategy<Value = Layout> {
    one_of(PLAIN)
}

fn one_of(backends: &'static [Backend]) -> impl Strategy<Value = Layout> {
    select(backends).prop_map(Layout::Backend)
}

fn bare_or_stacked(backends: &'static [Backend]) -> impl Strategy<Value = Layout> {
    prop_oneof![1 => one_of(backends), 2 => guarded(one_of(backends)), 2 => stack_of(backends)]
}

pub fn guarded(inner: impl Strategy<Value = Layout>) -> impl Strategy<Value = Layout> {
    (strategies::policy(), inner)
        .prop_map(|(policy, inner)| Layout::Guard(Rules::new(policy), inner.into()))
}

fn mounted(inner: BoxedStrategy<Layout>) -> impl Strategy<Value = Layout> {
    let prefix = vec(name(), 1..=2).prop_map(|names| names.join("/").parse::<VPath>().unwrap());
    (option::weighted(0.8, inner.clone()), btree_map(prefix, inner, 1..=2)).prop_map(
        |(default, mut routes)| {
            routes.extend(default.map(|default| (VPath::root(), default)));
            Layout::Mounts(routes)
        },
    )
}

pub fn stack() -> BoxedStrategy<Layout> {
    stack_of(PLAIN)
}

/// Up to three levels of mounts and guards, in any order.
fn stack_of(backends: &'static [Backend]) -> BoxedStrategy<Layout> {
    let wrap =
        |inner: BoxedStrategy<Layout>| prop_oneof![guarded(inner.clone()), mounted(inner)].boxed();
    let perhaps_wrap =
        |inner: BoxedStrategy<Layout>| prop_oneof![1 => one_of(backends), 3 => wrap(inner)].boxed();
    wrap(perhaps_wrap(perhaps_wrap(one_of(backends).boxed())))
}

pub fn case(layouts: impl Strategy<Value = Layout>) -> impl Strategy<Value = Case> {
    let aim = option::weighted(0.85, (any::<Index>(), option::weighted(0.25, name())));
    let steps = vec((action(path()), aim, any::<bool>()), 1..=40);
    (layouts, tree(), steps).prop_map(|(layout, tree, steps)| {
        let steps = steps.into_iter().map(|(action, aim, approve)| {
            let Some((index, below)) = aim else { return Step { action, approve } };
            let path = index.get(&targets(&tree, &action)).clone();
            Step {
                action: action.at(below.into_iter().fold(path, |path, name| path.child(name))),
                approve,
            }
        });
        Case { layout, steps: steps.collect(), tree }
    })
}

/// The entries on which `action` is likely to get somewhere.
fn targets(tree: &Tree, action: &Action) -> Vec<VPath> {
    let suits = |path: &VPath, node: &Node| match (action, node) {
        (Action::Ls(_) | Action::Glob(_), Node::File(_)) => false,
        (Action::Read(_) | Action::Edit(_) | Action::MultiEdit(_), Node::Directory) => {
            path.is_root()
        }
        _ => true,
    };
    tree.iter().filter(|(path, node)| suits(path, node)).map(|(path, _)| path.clone()).collect()
}
