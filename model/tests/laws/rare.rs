//! Stacks that a quick run is unlikely to generate. Each gets every operation on every path.

use leashfs::{
    Mode::{self, *},
    Operation::{self, Read, Write},
    Policy, Rule, VPath,
    ops::{Delete, EditFile, Glob, Grep, Ls, ReadFile, WriteFile},
    strategies::{Action, Node, Tree},
};
use leashfs_model::{Backend, Case, Layout, Rules, Step, Tally};

#[test]
fn a_guard_above_a_mount_asks_for_the_paths_that_it_takes() {
    let mounts = Layout::Mounts([(path("/dir"), disk())].into());
    obeys_the_laws(guard(Interrupt, Write, "/**", mounts));
}

#[test]
fn no_guard_names_an_entry_that_another_hides() {
    obeys_the_laws(guard(Deny, Read, "/dir/file", guard(Deny, Write, "/dir/file", disk())));
    obeys_the_laws(guard(Deny, Write, "/dir/file", guard(Deny, Read, "/dir/file", disk())));
}

#[test]
fn a_delete_that_the_view_refuses_tells_nothing_of_hidden_entries() {
    obeys_the_laws(guard(Deny, Read, "/dir/sub", guard(Deny, Write, "/dir/file", disk())));
    obeys_the_laws(guard(Deny, Write, "/dir/file", guard(Deny, Read, "/dir/sub", disk())));
}

#[test]
fn a_hidden_entry_gets_the_reply_that_an_inner_guard_gives_a_missing_one() {
    for (mode, inner) in [(Interrupt, "/**"), (Deny, "/*"), (Deny, "/*/**")] {
        for outer in ["/*", "/*/**"] {
            obeys_the_laws(guard(Deny, Read, outer, guard(mode, Read, inner, disk())));
        }
    }
}

#[test]
fn a_search_pauses_for_a_file_past_its_cap() {
    obeys_the_laws(guard(Interrupt, Read, "/last/file", Layout::Backend(Backend::State)));
}

fn obeys_the_laws(layout: Layout) {
    let tree = Tree::from([
        (path("/"), Node::Directory),
        (path("/dir"), Node::Directory),
        (path("/dir/file"), Node::File("hit\n".into())),
        (path("/dir/sub"), Node::Directory),
        (path("/file"), Node::File("hit\n".into())),
        (path("/last"), Node::Directory),
        (path("/last/file"), Node::File("hit\n".into())),
        (path("/link"), Node::Link("dir".into())),
    ]);
    for at in tree.keys().cloned().chain([path("/link/file")]) {
        let actions = [
            Action::Ls(Ls::new(at.clone())),
            Action::Read(ReadFile::new(at.clone())),
            Action::Glob(Glob { max_count: 1, ..Glob::new("*", at.clone()) }),
            Action::Grep(Grep::new("hit", at.clone())),
            Action::Edit(EditFile::new(at.clone(), "hit", "a")),
            Action::Write(WriteFile::new(at.clone(), "b\n")),
            Action::Delete(Delete::new(at)),
        ];
        let steps = actions.map(|action| Step { action, approve: true }).into();
        let case = Case { layout: layout.clone(), tree: tree.clone(), steps };
        case.check_against_the_model(&mut Tally::default());
        case.check_the_view_law(&mut Tally::default());
    }
}

fn guard(mode: Mode, operation: Operation, pattern: &str, inner: Layout) -> Layout {
    let policy = Policy::new([Rule::new(mode, [operation], [pattern]).unwrap()]);
    Layout::Guard(Rules::new(policy), inner.into())
}

fn disk() -> Layout {
    Layout::Backend(Backend::Disk)
}

fn path(text: &str) -> VPath {
    text.parse().unwrap()
}
