//! The shortest path in a region.

use leashfs_backends::VPath;
use rustc_hash::FxHashSet;

use super::{
    automaton::{Automaton, Region},
    budget::{Answer, Budget, Undecided},
    shape::Shape,
};

/// What the last name is so far. Only a proper one may end.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Name {
    Root,
    Empty,
    Dot,
    DotDot,
    Proper,
}

impl Name {
    fn after(self, c: char) -> Option<Self> {
        match (self, c) {
            (Self::Root | Self::Proper, '/') => Some(Self::Empty),
            (Self::Root, _) | (_, '/') => None,
            (Self::Empty, '.') => Some(Self::Dot),
            (Self::Dot, '.') => Some(Self::DotDot),
            _ => Some(Self::Proper),
        }
    }
}

/// What lies between two states.
#[derive(Clone, Copy)]
enum Letter {
    Char(char),
    Uneven(&'static str),
}

impl Letter {
    fn text(self) -> String {
        match self {
            Self::Char(c) => c.into(),
            Self::Uneven(text) => text.into(),
        }
    }
}

impl<'a> Region<'a> {
    pub fn within(shapes: &[Shape<'a>]) -> Self {
        Self { inside: shapes.to_vec(), outside: Vec::new() }
    }

    pub fn shortest(&self, is_directory: bool, budget: &mut Budget) -> Answer<Option<VPath>> {
        let automaton = Automaton::new(self, is_directory);
        budget.spend(automaton.size())?;
        if is_directory && automaton.accepts(&automaton.start) {
            return Ok(Some(VPath::root()));
        }
        // Each entry has the index of the one before it, and the letter between them.
        let mut queue = vec![(automaton.start.clone(), Name::Root, 0, Letter::Char('/'))];
        let (mut seen, mut at) = (FxHashSet::default(), 0);
        while let Some((state, name, ..)) = queue.get(at).cloned() {
            if name == Name::Proper && automaton.accepts(&state) {
                let trail = std::iter::successors(Some(at), |&at| Some(queue[at].2));
                let letters = Vec::from_iter(trail.take_while(|&at| at > 0).map(|at| queue[at].3));
                let path =
                    VPath::parse(&String::from_iter(letters.iter().rev().map(|it| it.text())));
                return path.map(Some).map_err(|_| Undecided);
            }
            let plain = automaton.choices(&state).into_iter().filter_map(|c| {
                Some((Letter::Char(c), name.after(c)?, automaton.after(&state, c)))
            });
            let uneven = automaton.uneven_choices(&state);
            let uneven = uneven.map(|(text, next)| (Letter::Uneven(text), Name::Proper, next));
            for (letter, name, next) in plain.chain(uneven) {
                budget.spend(state.len() + 1)?;
                if automaton.is_alive(&next) && seen.insert((next.clone(), name)) {
                    queue.push((next, name, at, letter));
                }
            }
            at += 1;
        }
        Ok(None)
    }

    pub fn contains(&self, path: &VPath, is_directory: bool) -> bool {
        let automaton = Automaton::new(self, is_directory);
        automaton.accepts(&automaton.read(automaton.start.clone(), path))
    }
}
