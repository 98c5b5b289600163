//! The whole filesystem as one map of paths.

use leashfs::{
    Access,
    ErrorKind::{self, *},
    Mode, VPath, limits,
    ops::{Content, Deleted, Edited, Excerpt, Replacement, WriteFile, Written},
    strategies::{Action, Node, Tree},
};

use crate::{Backend, Layout, Refusal, Reply};

pub(crate) type Outcome<T = Reply> = Result<T, Refusal>;

/// What a stack should hold and answer. It knows the options that [`leashfs::strategies`] varies.
#[derive(Debug, Clone)]
pub struct Model {
    pub(crate) layout: Layout,
    pub(crate) tree: Tree,
    is_approved: bool,
}

/// Where a path leads.
#[derive(Clone)]
pub(crate) struct Place {
    /// The path as it was asked for, then as each link rewrote it.
    pub spellings: Vec<VPath>,
    pub dead_end: Option<DeadEnd>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum DeadEnd {
    HiddenLink,
    BadLink,
}

impl Place {
    pub fn at(path: &VPath) -> Self {
        Self { spellings: vec![path.clone()], dead_end: None }
    }

    pub fn asked(&self) -> &VPath {
        &self.spellings[0]
    }

    pub fn real(&self) -> &VPath {
        self.spellings.last().unwrap()
    }

    pub fn join(&self, below: &VPath) -> Self {
        Self { spellings: self.spellings.iter().map(|path| path.join(below)).collect(), ..*self }
    }
}

impl Model {
    /// Holds as much of `tree` as `layout` has a place for.
    pub fn new(layout: Layout, mut tree: Tree) -> Self {
        tree.retain(|path, node| {
            let fits = |(_, it): (_, Backend)| it.holds_links() || !matches!(node, Node::Link(_));
            layout.owner(path).is_some_and(fits)
        });
        tree.extend(layout.skeleton().into_iter().map(|dir| (dir, Node::Directory)));
        Self { layout, tree, is_approved: false }
    }

    /// What it holds, hidden entries too.
    pub fn tree(&self) -> &Tree {
        &self.tree
    }

    /// The same, with every hidden entry gone.
    pub fn view(&self) -> Self {
        let mut tree = self.tree.clone();
        tree.retain(|path, _| self.seen(&Place::at(path)).is_some());
        Self::new(self.layout.clone(), tree)
    }

    /// Runs one operation. If `is_approved`, a person has agreed to all that it touches.
    pub fn run(&mut self, action: &Action, is_approved: bool) -> Outcome {
        self.is_approved = is_approved;
        match action {
            Action::Ls(ls) => self.ls(ls),
            Action::Read(read) => {
                let lines = self.read(&read.path)?.lines().collect();
                Ok(Reply::Read(Content::Text(Excerpt { lines, ..Excerpt::default() })))
            }
            Action::Glob(glob) => self.glob(glob),
            Action::Grep(grep) => self.grep(grep),
            Action::Write(write) => self.write(write),
            Action::Edit(it) => {
                let edit = Replacement {
                    replace_all: it.replace_all,
                    ..Replacement::new(&it.old, &it.new)
                };
                self.edit(&it.path, &[edit])
            }
            Action::MultiEdit(it) if it.dry_run => self.dry_run(&it.path, &it.edits),
            Action::MultiEdit(it) => self.edit(&it.path, &it.edits),
            Action::Mkdir(mkdir) => self.mkdir(&mkdir.path),
            Action::Copy(copy) => self.copy(copy),
            Action::Move(rename) => self.rename(rename),
            Action::Delete(delete) => self.delete(&delete.path),
        }
    }

    pub(crate) fn read(&self, path: &VPath) -> Outcome<&str> {
        let place = self.follow(path, true);
        let mode = self.judge(Access::Read, &place, false);
        match self.seen(&place) {
            Some(Node::Directory) if mode == Mode::Deny => Err(any_of([IsADirectory, Denied])),
            Some(Node::Directory) => Err(IsADirectory.into()),
            _ if mode == Mode::Deny => Err(Denied.into()),
            _ if place.dead_end == Some(DeadEnd::BadLink) => Err(Link.into()),
            Some(Node::File(text)) => self.touch([(place, mode)]).map(|()| text.as_str()),
            // Whether a guarded file exists is guarded too.
            _ => self.touch([(place, mode)]).and(Err(NotFound.into())),
        }
    }

    fn write(&mut self, write: &WriteFile) -> Outcome {
        let (place, mode) = self.place_for_file(Access::Write, &write.path)?;
        self.touch([(place.clone(), mode)])?;
        self.tree.extend(parents(place.real()).map(|parent| (parent, Node::Directory)));
        let text = String::from_utf8(write.content.to_vec()).unwrap();
        self.tree.insert(place.real().clone(), Node::File(text));
        Ok(Reply::Write(Written { path: write.path.clone(), size: write.content.len() as u64 }))
    }

    fn edit(&mut self, path: &VPath, edits: &[Replacement]) -> Outcome {
        if edits.iter().any(|edit| edit.old == edit.new) {
            return Err(InvalidArgument.into());
        }
        let (place, mode) = self.place_for_file(Access::Edit, path)?;
        let readable = self.judge(Access::Read, &place, false);
        let approval = self.touch([(place.clone(), mode)]);
        if readable != Mode::Allow {
            // Even a failure would tell of the file.
            approval.clone()?;
        }
        let failure = |kind| Refusal::from(if readable == Mode::Deny { Denied } else { kind });
        let Some(Node::File(text)) = self.tree.get_mut(place.real()) else {
            return Err(failure(NotFound));
        };
        let (edited, count) = edited(text, edits).map_err(failure)?;
        approval?;
        *text = edited;
        let replacements = (readable != Mode::Deny).then_some(count);
        Ok(Reply::Edit(Edited { path: path.clone(), replacements, diff: None }))
    }

    fn dry_run(&self, path: &VPath, edits: &[Replacement]) -> Outcome {
        if self.judge(Access::Write, &self.follow(path, true), false) == Mode::Deny {
            self.place_for_file(Access::Write, path)?;
        }
        let (_, count) = edited(self.read(path)?, edits)?;
        let diff = Some(String::new());
        Ok(Reply::Edit(Edited { path: path.clone(), replacements: Some(count), diff }))
    }

    fn delete(&mut self, path: &VPath) -> Outcome {
        let doomed = self.leaving(Access::Delete, path)?;
        let (top, entries) = (doomed[0].0.real().clone(), doomed.len());
        self.touch(doomed)?;
        self.tree.retain(|path, _| !path.starts_with(&top));
        Ok(Reply::Delete(Deleted { path: path.clone(), entries }))
    }

    /// The entry at `path` and all below it, if every one may go.
    pub(crate) fn leaving(&self, access: Access, path: &VPath) -> Outcome<Vec<(Place, Mode)>> {
        let place = self.follow(path, false);
        if self.seen(&place).is_none() {
            return Err(self.absent(access, &place));
        }
        let below = self.tree.iter().filter_map(|(path, node)| {
            let entry = place.join(&path.strip_prefix(place.real())?);
            let mode = self.judge(access, &entry, *node == Node::Directory);
            Some((entry, mode))
        });
        let all = Vec::from_iter(below);
        if self.layout.skeleton().contains(place.real()) || all.iter().any(|it| it.1 == Mode::Deny)
        {
            return Err(Denied.into());
        }
        Ok(all)
    }

    /// Where a write or an edit lands, if a file can be there.
    fn place_for_file(&self, access: Access, path: &VPath) -> Outcome<(Place, Mode)> {
        let place = self.follow(path, true);
        let mode = self.judge(access, &place, false);
        let is_file = |path: &VPath| matches!(self.tree.get(path), Some(Node::File(_)));
        let obstacle = match (place.dead_end, self.tree.get(place.real())) {
            _ if mode == Mode::Deny && self.layout.skeleton().contains(place.real()) => {
                return Err(any_of([IsADirectory, Denied]));
            }
            _ if mode == Mode::Deny => Denied,
            (Some(DeadEnd::BadLink), _) => Link,
            (Some(DeadEnd::HiddenLink), _) => Denied,
            (_, Some(Node::Directory)) if self.seen(&place).is_none() => Denied,
            (_, Some(Node::Directory)) => IsADirectory,
            _ if self.layout.owner(place.real()).is_none() => Denied,
            _ if parents(place.real()).any(|parent| is_file(&parent)) => NotADirectory,
            _ => return Ok((place, mode)),
        };
        let is_blind =
            access == Access::Edit && self.judge(Access::Read, &place, false) == Mode::Deny;
        Err(if is_blind { any_of([obstacle, Denied]) } else { obstacle.into() })
    }

    /// Follows the links in `path`: in its last name only if `to_the_end`.
    pub(crate) fn follow(&self, path: &VPath, to_the_end: bool) -> Place {
        let mut place = Place::at(path);
        loop {
            let path = place.real().clone();
            let mut way = parents(&path).chain(to_the_end.then(|| path.clone()));
            let Some((link, Node::Link(target))) = way.find_map(|at| {
                self.tree.get_key_value(&at).filter(|(_, node)| matches!(node, Node::Link(_)))
            }) else {
                return place;
            };
            if self.seen(&Place::at(link)).is_none() {
                return Place { dead_end: Some(DeadEnd::HiddenLink), ..place };
            }
            match self.rewrite(&path, link, target) {
                Some(next) if place.spellings.len() <= limits::LINK_HOPS => {
                    place.spellings.push(next)
                }
                _ => return Place { dead_end: Some(DeadEnd::BadLink), ..place },
            }
        }
    }

    /// `path` with `link` replaced by its target, unless that leaves the mount.
    fn rewrite(&self, path: &VPath, link: &VPath, target: &str) -> Option<VPath> {
        let owner = self.layout.owner(link)?;
        let mut at = if target.starts_with('/') { owner.0.clone() } else { link.parent()? };
        for name in target.split('/') {
            at = match name {
                "" | "." => at,
                ".." => at.parent().filter(|_| at != owner.0)?,
                name => at.child(name),
            };
        }
        let next = at.join(&path.strip_prefix(link)?);
        (self.layout.owner(&next) == Some(owner)).then_some(next)
    }

    /// The entry at `place`, if it is in view.
    pub(crate) fn seen(&self, place: &Place) -> Option<&Node> {
        let node = self.tree.get(place.real()).filter(|_| place.dead_end.is_none())?;
        (self.judge(Access::Read, place, *node == Node::Directory) != Mode::Deny).then_some(node)
    }

    /// The reply where nothing is in view. A path that is denied only as a file, or only as a
    /// directory, may get either.
    pub(crate) fn absent(&self, access: Access, place: &Place) -> Refusal {
        let missing = if place.dead_end == Some(DeadEnd::BadLink) { Link } else { NotFound };
        match [false, true]
            .map(|is_directory| self.judge(access, place, is_directory) == Mode::Deny)
        {
            [true, true] => Denied.into(),
            [false, false] => missing.into(),
            _ => any_of([missing, Denied]),
        }
    }

    pub(crate) fn judge(&self, access: Access, place: &Place, is_directory: bool) -> Mode {
        self.layout.judge(access, &place.spellings, is_directory)
    }

    /// Pauses if one of the places is guarded.
    pub(crate) fn touch(&self, places: impl IntoIterator<Item = (Place, Mode)>) -> Outcome<()> {
        let guarded = places.into_iter().filter(|(_, mode)| *mode == Mode::Interrupt);
        let mut paths = Vec::from_iter(guarded.map(|(place, _)| place.real().clone()));
        paths.sort_by(|a, b| a.names().cmp(b.names()));
        paths.dedup();
        if paths.is_empty() || self.is_approved { Ok(()) } else { Err(Refusal::Pauses(paths)) }
    }
}

fn edited(text: &str, edits: &[Replacement]) -> Result<(String, usize), ErrorKind> {
    edits.iter().try_fold((text.to_owned(), 0), |(text, total), edit| {
        match text.matches(&edit.old).count() {
            0 => Err(NoMatch),
            2.. if !edit.replace_all => Err(AmbiguousMatch),
            count => Ok((text.replace(&edit.old, &edit.new), total + count)),
        }
    })
}

fn any_of(kinds: [ErrorKind; 2]) -> Refusal {
    Refusal::Fails(kinds.into())
}

/// Nearest first.
pub(crate) fn parents(path: &VPath) -> impl Iterator<Item = VPath> + use<> {
    std::iter::successors(path.parent(), VPath::parent)
}
