//! Generated histories of an agent's changes and an operator's commands, beside a plain state.

use std::sync::Arc;

use leashfs::{ErrorKind, Filesystem, Kind, Operations, Overlay, State, VPath};
use proptest::{
    collection::vec,
    prelude::*,
    sample::{Index, select},
};

use crate::{Tree, support::*, tree};

#[derive(Debug, Clone)]
pub enum Action {
    Write(VPath, &'static str),
    Delete(VPath),
    Mkdir(VPath),
    Move(VPath, VPath),
}

#[derive(Debug, Clone)]
enum Step {
    Agent(Action),
    Commit(VPath),
    Discard(VPath),
    Snapshot,
    Rewind(Index),
    DeleteSnapshot(Index),
}

fn place(least: usize) -> impl Strategy<Value = VPath> {
    vec(select(&["a", "a.b"]), least..=3).prop_map(|names| path(&names.join("/")))
}

pub fn action() -> impl Strategy<Value = Action> {
    prop_oneof![
        3 => (place(1), select(&["", "x\n", "x\ny"])).prop_map(|(at, text)| Action::Write(at, text)),
        2 => place(1).prop_map(Action::Delete),
        1 => place(1).prop_map(Action::Mkdir),
        2 => (place(1), place(1)).prop_map(|(from, to)| Action::Move(from, to)),
    ]
}

fn step() -> impl Strategy<Value = Step> {
    prop_oneof![
        14 => action().prop_map(Step::Agent),
        1 => place(0).prop_map(Step::Commit),
        1 => place(0).prop_map(Step::Discard),
        2 => Just(Step::Snapshot),
        2 => any::<Index>().prop_map(Step::Rewind),
        1 => any::<Index>().prop_map(Step::DeleteSnapshot),
    ]
}

impl Action {
    pub fn run(&self, fs: &impl Filesystem) -> Option<ErrorKind> {
        let error = match self {
            Self::Write(at, text) => fs.write(at.as_str(), text).outcome().err(),
            Self::Delete(at) => fs.delete(at.as_str()).outcome().err(),
            Self::Mkdir(at) => fs.mkdir(at.as_str()).outcome().err(),
            Self::Move(from, to) => fs.rename(from.as_str(), to.as_str()).outcome().err(),
        };
        error.map(|error| error.kind())
    }
}

/// `target` once the tree at `top` is that of `source`, with the directories that this needs.
fn grafted(mut target: Tree, top: &VPath, source: &Tree) -> Tree {
    target.retain(|path, _| !path.starts_with(top));
    let inside = source.iter().filter(|(path, _)| path.starts_with(top));
    target.extend(inside.map(|(path, entry)| (path.clone(), entry.clone())));
    let parents = top.parents().filter(|it| source.contains_key(top) && !it.is_root());
    target.extend(parents.map(|parent| (parent, (Kind::Directory, Vec::new()))));
    target
}

fn state_of(tree: &Tree) -> State {
    let state = State::new();
    for (path, (kind, content)) in tree {
        match kind {
            Kind::File => _ = state.write(path.as_str(), content).done(),
            _ => _ = state.mkdir(path.as_str()).done(),
        }
    }
    state
}

fn check(planted: Vec<Action>, steps: Vec<Step>) {
    let (real, above) = (Arc::new(State::new()), Arc::new(State::new()));
    planted.iter().for_each(|action| _ = action.run(&real));
    let overlay = Overlay::in_state(real.clone(), above.clone());
    let (mut model, mut below) = (State::clone(&real), tree(&real));
    // Each with its tree, until a commit outdates it.
    let mut snapshots: Vec<(String, Option<State>)> = Vec::new();
    for (number, step) in steps.into_iter().enumerate() {
        match step {
            Step::Agent(action) => assert_eq!(action.run(&overlay), action.run(&model)),
            Step::Commit(top) => match overlay.only([top.clone()]).commit().outcome() {
                Ok(changes) if !changes.is_empty() => {
                    let (now, seen) = (tree(&real), tree(&model));
                    let is_apart = |path: &VPath| !top.starts_with(path) || *path == top;
                    let apart =
                        |tree: Tree| Tree::from_iter(tree.into_iter().filter(|it| is_apart(&it.0)));
                    assert_eq!(apart(now.clone()), apart(grafted(below, &top, &seen)));
                    snapshots.iter_mut().for_each(|snapshot| snapshot.1 = None);
                    below = now;
                }
                nothing => {
                    assert!(nothing.is_ok() || nothing.unwrap_err().kind() == ErrorKind::NotFound);
                    assert_eq!(grafted(below.clone(), &top, &tree(&model)), below);
                }
            },
            Step::Discard(top) => match overlay.only([top.clone()]).discard().outcome() {
                Err(error) if error.kind() == ErrorKind::NotADirectory => {
                    assert_eq!(tree(&model)[error.path().unwrap()].0, Kind::File)
                }
                _ => model = state_of(&grafted(tree(&model), &top, &below)),
            },
            Step::Snapshot => {
                overlay.snapshot(&number.to_string()).done();
                snapshots.push((number.to_string(), Some(model.clone())));
            }
            Step::Rewind(_) | Step::DeleteSnapshot(_) if snapshots.is_empty() => {}
            Step::Rewind(index) => match index.get(&snapshots) {
                (name, Some(state)) => {
                    model = overlay.rewind(name).outcome().map(|()| state.clone()).unwrap()
                }
                (name, None) => _ = overlay.rewind(name).fails(ErrorKind::Changed),
            },
            Step::DeleteSnapshot(index) => {
                overlay.delete_snapshot(&snapshots.remove(index.index(snapshots.len())).0).done()
            }
        }
        assert_eq!((tree(&overlay), &tree(&real)), (tree(&model), &below));
    }
    let reopened = Overlay::in_state(real.clone(), above.clone());
    assert_eq!(tree(&reopened), tree(&model));
    snapshots.iter().for_each(|(name, _)| reopened.delete_snapshot(name).done());
    reopened.commit().done();
    assert_eq!(tree(&real), tree(&model));
    assert_eq!(above.glob("contents/*", "/").done().items, []);
}

proptest! {
    #![proptest_config(crate::same_cases())]

    #[test]
    fn one_meaning_through_commits_discards_and_rewinds(planted in vec(action(), 0..8), steps in vec(step(), 1..24)) {
        check(planted, steps);
    }
}
