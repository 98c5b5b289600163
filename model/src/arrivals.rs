//! The model's mkdir, copy and move.

use leashfs::{
    Access,
    ErrorKind::*,
    Mode, VPath,
    ops::{self, Copied, Made, Move, Moved},
    strategies::{Node, Tree},
};

use crate::{
    Backend, Model, Refusal, Reply,
    model::{DeadEnd, Outcome, Place, parents},
};

type Touched = Vec<(Place, Mode)>;

impl Model {
    pub(crate) fn mkdir(&mut self, path: &VPath) -> Outcome {
        let new = Tree::from([(VPath::root(), Node::Directory)]);
        let is_there = self.seen(&self.follow(path, false)) == Some(&Node::Directory);
        let created = match self.arriving(path, &new, false) {
            Err(Refusal::Fails(kinds)) if is_there && kinds == [AlreadyExists] => false,
            touched => {
                self.touch(touched?)?;
                self.place(path, new);
                true
            }
        };
        Ok(Reply::Mkdir(Made { path: path.clone(), created }))
    }

    pub(crate) fn copy(&mut self, copy: &ops::Copy) -> Outcome {
        let ops::Copy { source, destination, overwrite } = copy.clone();
        self.arriving(&destination, &Tree::new(), overwrite)?;
        let (from, mut new, mut read, mut left_out) =
            (self.follow(&source, true), Tree::new(), Vec::new(), Vec::new());
        let mut unvisited = Vec::from_iter(self.seen(&from).map(|node| (from.clone(), node)));
        if unvisited.is_empty() {
            return Err(self.read(&source).unwrap_err());
        }
        while let Some((place, node)) = unvisited.pop() {
            read.push((place.clone(), self.judge(Access::Read, &place, *node == Node::Directory)));
            unvisited.extend(self.children(&place).into_iter().rev());
            match node {
                Node::Link(_) => left_out.push(place.asked().clone()),
                _ => _ = new.insert(place.real().strip_prefix(from.real()).unwrap(), node.clone()),
            }
        }
        let written = self.arriving(&destination, &new, overwrite);
        // A failure would tell of what is guarded.
        self.touch([read, written.clone().unwrap_or_default()].concat())?;
        written?;
        let entries = new.len();
        self.place(&destination, new);
        Ok(Reply::Copy(Copied { source, destination, entries, left_out }))
    }

    pub(crate) fn rename(&mut self, rename: &Move) -> Outcome {
        let Move { source, destination, overwrite } = rename.clone();
        let leaving = self.leaving(Access::Move, &source)?;
        let (from, to) =
            (leaving[0].0.real().clone(), self.follow(&destination, false).real().clone());
        let within =
            |(path, node): (&VPath, &Node)| Some((path.strip_prefix(&from)?, node.clone()));
        let new = Tree::from_iter(self.tree.iter().filter_map(within));
        let written = self.arriving(&destination, &new, overwrite)?;
        if to.starts_with(&from) {
            return Err(InvalidArgument.into());
        }
        self.touch([leaving, written].concat())?;
        let has_links = new.values().any(|node| matches!(node, Node::Link(_)));
        let owner = self.layout.owner(&from);
        let is_in_an_overlay = matches!(owner, Some((_, Backend::Overlay { .. })));
        if has_links && (is_in_an_overlay || owner != self.layout.owner(&to)) {
            return Err(SpecialFile.into());
        }
        let entries = new.len();
        self.place(&to, new);
        self.tree.retain(|path, _| !path.starts_with(&from));
        Ok(Reply::Move(Moved { source, destination, entries }))
    }

    /// Whether something hidden is at `path`, or on the way there.
    pub(crate) fn hides_the_way_to(&self, path: &VPath) -> bool {
        let place = self.follow(path, false);
        let is_hidden = |it: &Place| self.tree.contains_key(it.real()) && self.seen(it).is_none();
        is_hidden(&place) || parents(place.real()).any(|it| is_hidden(&Place::at(&it)))
    }

    /// Whether something hidden is below `path`.
    pub(crate) fn hides_some_of(&self, path: &VPath) -> bool {
        let top = self.follow(path, false);
        let mut below = self.tree.keys().filter_map(|it| it.strip_prefix(top.real()));
        self.seen(&top).is_some() && below.any(|it| self.seen(&top.join(&it)).is_none())
    }

    /// What `new` would touch at `path`, or every reason why it can't be there.
    fn arriving(&self, path: &VPath, new: &Tree, overwrite: bool) -> Outcome<Touched> {
        let place = self.follow(path, false);
        let write = |place: &Place, is_directory| self.judge(Access::Write, place, is_directory);
        let touched = Vec::from_iter(new.iter().map(|(below, node)| {
            let at = place.join(below);
            let mode = match node {
                Node::Link(_) => {
                    write(&at, false).max(write(&at, true)).max(self.layout.behind(at.real()))
                }
                _ => write(&at, *node == Node::Directory),
            };
            (at, mode)
        }));
        let is_file = |node: &Node| matches!(node, Node::File(_));
        let replaces =
            |old: &Node| overwrite && is_file(old) && new.values().next().is_none_or(is_file);
        let (real, is_reached) = (place.real(), place.dead_end.is_none());
        let faults = [
            (Denied, touched.iter().any(|(_, mode)| *mode == Mode::Deny)),
            (Denied, write(&place, false).min(write(&place, true)) == Mode::Deny),
            (Denied, place.dead_end == Some(DeadEnd::HiddenLink)),
            (Denied, is_reached && self.tree.contains_key(real) && self.seen(&place).is_none()),
            (Denied, self.layout.owner(real).is_none() && !self.tree.contains_key(real)),
            (Link, place.dead_end == Some(DeadEnd::BadLink)),
            (NotADirectory, parents(real).any(|it| self.tree.get(&it).is_some_and(is_file))),
            (AlreadyExists, self.seen(&place).is_some_and(|old| !replaces(old))),
        ];
        let kinds = Vec::from_iter(faults.into_iter().filter(|it| it.1).map(|it| it.0));
        if kinds.is_empty() { Ok(touched) } else { Err(Refusal::Fails(kinds)) }
    }

    fn place(&mut self, path: &VPath, new: Tree) {
        let top = self.follow(path, false).real().clone();
        self.tree.extend(parents(&top).map(|parent| (parent, Node::Directory)));
        self.tree.extend(new.into_iter().map(|(below, node)| (top.join(&below), node)));
    }
}
