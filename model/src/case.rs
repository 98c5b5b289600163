//! Running a sequence of operations, and panicking where a law is broken.

use std::collections::BTreeMap;

use leashfs::{
    Call, Error, ErrorKind, Result, VPath,
    strategies::{Action, Tree},
};

use crate::{Layout, Model, Product, Refusal, Reply};

/// A stack, its content, and what is done to it.
#[derive(Debug, Clone)]
pub struct Case {
    /// The stack.
    pub layout: Layout,
    /// Its content at the start.
    pub tree: Tree,
    /// The operations, in order.
    pub steps: Vec<Step>,
}

/// One operation of a [`Case`].
#[derive(Debug, Clone)]
pub struct Step {
    /// The operation.
    pub action: Action,
    /// Whether to run it again with an approval, if it pauses.
    pub approve: bool,
}

/// How often each operation had each outcome, such as `("Grep", "Denied")`.
#[derive(Debug, Default)]
pub struct Tally {
    /// The counts.
    pub outcomes: BTreeMap<(String, String), usize>,
    /// How many operations succeeded through a link.
    pub through_links: usize,
}

impl Tally {
    fn count(&mut self, model: &Model, action: &Action, reply: &Result<Reply>) {
        let name = format!("{action:?}").chars().take_while(char::is_ascii_alphabetic).collect();
        let outcome = reply.as_ref().map_or_else(|it| format!("{:?}", it.kind()), |_| "Ok".into());
        *self.outcomes.entry((name, outcome)).or_default() += 1;
        let hops = model
            .follow(
                action.path(),
                !matches!(action, Action::Delete(_) | Action::Move(_) | Action::Mkdir(_)),
            )
            .spellings
            .len()
            - 1;
        self.through_links += usize::from(reply.is_ok() && hops > 0);
    }
}

impl Case {
    /// The product replies as the model does, and ends up holding the same. The model changes
    /// nothing when it refuses or pauses, so neither may the product.
    pub fn check_against_the_model(&self, tally: &mut Tally) {
        let mut model = Model::new(self.layout.clone(), self.tree.clone());
        let (product, planted) = (Product::new(&model), model.tree.clone());
        for Step { action, approve } in &self.steps {
            let mut run = |approved: Vec<VPath>| {
                let expected = model.run(action, !approved.is_empty());
                let reply = product.run(action, &Call::new().approving(approved));
                assert!(
                    agree(&expected, &reply),
                    "{action:?}\n  model: {expected:?}\nproduct: {reply:?}"
                );
                if action.is_change() {
                    assert_eq!(product.tree(), model.tree, "after {action:?}");
                }
                tally.count(&model, action, &reply);
                reply.as_ref().err().map(guarded).unwrap_or_default()
            };
            let awaited = run(Vec::new());
            if *approve && !awaited.is_empty() {
                run(awaited);
            }
        }
        assert_eq!(product.tree(), model.tree);
        product.check_commits(&planted, &model.tree);
    }

    /// The tree gives the very replies of its view alone, and so of every tree with that view.
    pub fn check_the_view_law(&self, tally: &mut Tally) {
        let mut model = Model::new(self.layout.clone(), self.tree.clone());
        let (whole, mut bare) = (Product::new(&model), Product::new(&model.view()));
        for Step { action, approve } in &self.steps {
            let mut approved = Vec::new();
            for _ in 0..=usize::from(*approve) {
                let (call, mut view) = (Call::new().approving(approved.clone()), model.view());
                let is_approved = !approved.is_empty();
                let (expected, without) =
                    (model.run(action, is_approved), view.run(action, is_approved));
                let (reply, bare_reply) = (whole.run(action, &call), bare.run(action, &call));
                tally.count(&model, action, &reply);
                let is_obstructed = expected != without
                    || action.destination().is_some_and(|to| model.hides_the_way_to(to))
                    || (matches!(action, Action::Move(_)) && model.hides_some_of(action.path()));
                if action.is_change() && is_obstructed && reply != bare_reply {
                    assert_is_excepted(action, is_approved, &reply, &view);
                } else {
                    assert_eq!(reply, bare_reply, "{action:?}");
                }
                if view.tree != model.view().tree {
                    bare = Product::new(&model.view());
                }
                approved = reply.as_ref().err().map(guarded).unwrap_or_default();
                if approved.is_empty() {
                    break;
                }
            }
        }
    }
}

/// Something hidden may stop a change, but is not named. A person may let an edit reach a hidden file.
fn assert_is_excepted(action: &Action, is_approved: bool, reply: &Result<Reply>, view: &Model) {
    match reply {
        Ok(reply) => {
            assert!(is_approved && matches!(reply, Reply::Edit(_)), "{action:?}: {reply:?}")
        }
        Err(error) => {
            let is_known = |path: &VPath| {
                path == action.path()
                    || Some(path) == action.destination()
                    || view.seen(&view.follow(path, false)).is_some()
            };
            assert!(error.path().is_none_or(is_known), "{action:?}: {error}");
            assert!(
                matches!(error.kind(), ErrorKind::Denied | ErrorKind::NotADirectory),
                "{action:?}: {error}"
            );
        }
    }
}

fn agree(expected: &Result<Reply, Refusal>, reply: &Result<Reply>) -> bool {
    match (expected, reply) {
        (Ok(expected), Ok(reply)) => expected == reply,
        (Err(Refusal::Fails(kinds)), Err(error)) => kinds.contains(&error.kind()),
        (Err(Refusal::Pauses(paths)), Err(error)) => {
            error.kind() == ErrorKind::ApprovalRequired && guarded(error) == *paths
        }
        _ => false,
    }
}

fn guarded(error: &Error) -> Vec<VPath> {
    error.guarded().iter().map(|guarded| guarded.path.clone()).collect()
}
