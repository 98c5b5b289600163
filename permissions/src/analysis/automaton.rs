//! Several shapes as one automaton, which reads a path a character at a time. It reads `/` as no
//! characters at all.

use leashfs_backends::{
    VPath, fold,
    pattern::{Class, Segment, Token},
};
use smallvec::SmallVec;

use super::shape::Shape;

/// The paths that are in all of some shapes and in none of others.
#[derive(Debug, Clone, Default)]
pub(super) struct Region<'a> {
    pub inside: Vec<Shape<'a>>,
    pub outside: Vec<Shape<'a>>,
}

/// The steps that wait for the next character, in order.
pub(super) type State = SmallVec<[u32; 10]>;

pub(super) struct Automaton<'a> {
    steps: Vec<Step<'a>>,
    /// How many shapes a path must be in. They come first.
    inside: usize,
    mixes_cases: bool,
    pub start: State,
}

struct Step<'a> {
    test: Test<'a>,
    shape: usize,
    folds: bool,
}

#[derive(Clone, Copy)]
enum Test<'a> {
    Char(char),
    Class(&'a Class),
    /// Any characters of one name.
    Star,
    /// Any characters.
    Deep,
    /// Goes on both here and this many steps ahead.
    Fork(u32),
    Skip(u32),
    End,
}

/// What examples are made of, where the patterns leave a choice.
const FILLERS: &str = "abcdefghijklmnopqrstuvwxyz0123456789_-日";

/// Letters that are one character in one pass and two in the other, so that `?` matches in only one.
const UNEVEN_LETTERS: [&str; 2] = ["ß", "u\u{306}"];

impl<'a> Automaton<'a> {
    pub fn new(region: &Region<'a>, is_directory: bool) -> Self {
        let shapes = || region.inside.iter().chain(&region.outside);
        let mut automaton = Self {
            steps: Vec::with_capacity(64),
            inside: region.inside.len(),
            mixes_cases: shapes().any(|it| it.folds) && shapes().any(|it| !it.folds),
            start: State::new(),
        };
        for (index, shape) in shapes().enumerate() {
            let mut start = State::new();
            for segments in shape.alternatives {
                let first = automaton.steps.len() as u32;
                compile(segments, shape.spells, is_directory, |test| {
                    automaton.steps.push(Step { test, shape: index, folds: shape.folds });
                });
                automaton.enter(&mut start, first);
            }
            let start = shape.base.iter().fold(start, |start, base| automaton.read(start, base));
            automaton.start.extend(start);
        }
        automaton.start.sort_unstable();
        automaton
    }

    pub fn size(&self) -> usize {
        self.steps.len()
    }

    pub fn read(&self, state: State, path: &VPath) -> State {
        let chars = path.names().flat_map(|name| ['/'].into_iter().chain(name.chars()));
        chars.fold(state, |state, c| self.after(&state, c))
    }

    pub fn after(&self, state: &State, c: char) -> State {
        let mut next = State::new();
        for &at in state {
            match self.step(at).folds {
                false => self.advance(&mut next, at, c),
                true if c.is_ascii() => self.advance(&mut next, at, c.to_ascii_lowercase()),
                true => next.extend(self.after_letter(at, &c.to_string())),
            }
        }
        next.sort_unstable();
        next.dedup();
        next
    }

    /// The ways to go on from `state` that [`choices`](Self::choices) lacks, and where they lead.
    pub fn uneven_choices(&self, state: &State) -> impl Iterator<Item = (&'static str, State)> {
        let counts = |&at: &u32| matches!(self.step(at).test, Test::Class(class) if class.negated);
        let matters = self.mixes_cases && state.iter().any(counts);
        UNEVEN_LETTERS.into_iter().filter(move |_| matters).map(|letter| {
            let mut next =
                State::from_iter(state.iter().flat_map(|&at| self.after_letter(at, letter)));
            next.sort_unstable();
            next.dedup();
            (letter, next)
        })
    }

    /// Folding may change the number of characters.
    fn after_letter(&self, at: u32, letter: &str) -> State {
        let letter = if self.step(at).folds { fold(letter) } else { letter.into() };
        letter.chars().fold(State::from_slice(&[at]), |state, c| {
            let mut next = State::new();
            state.iter().for_each(|&at| self.advance(&mut next, at, c));
            next
        })
    }

    /// Whether a path that ends here is in the region.
    pub fn accepts(&self, state: &State) -> bool {
        let ends = || state.iter().filter(|&&at| matches!(self.step(at).test, Test::End));
        self.has_all_inside(ends()) && ends().all(|&at| self.step(at).shape < self.inside)
    }

    /// `false` if no path that starts so is in the region.
    pub fn is_alive(&self, state: &State) -> bool {
        let excludes_all = |&at: &u32| {
            self.step(at).shape >= self.inside
                && matches!(self.step(at).test, Test::Deep)
                && matches!(self.step(at + 1).test, Test::End)
        };
        self.has_all_inside(state.iter()) && !state.iter().any(excludes_all)
    }

    fn has_all_inside<'s>(&self, steps: impl Iterator<Item = &'s u32>) -> bool {
        steps.fold(0, |seen, &at| seen + usize::from(self.step(at).shape == seen)) >= self.inside
    }

    /// One character for each way to go on from `state`, the most natural first.
    pub fn choices(&self, state: &State) -> SmallVec<[char; 16]> {
        let (mut named, mut has_class) = (SmallVec::<[char; 16]>::new(), false);
        for &at in state {
            match self.step(at).test {
                Test::Char(c) => named.push(c),
                Test::Class(class) => {
                    has_class |= !class.ranges.is_empty();
                    named.extend(class.ranges.iter().flat_map(|&(first, last)| [first, last]));
                    named.extend(class.ranges.iter().flat_map(|&(first, last)| {
                        [('\0'..first).next_back(), (last..=char::MAX).nth(1)].into_iter().flatten()
                    }));
                }
                _ => {}
            }
        }
        let is_unnamed = |c: &char| !named.iter().any(|it| it.eq_ignore_ascii_case(c));
        let filler = FILLERS.chars().chain('\u{4e00}'..).find(is_unnamed);
        let mut choices: SmallVec<[char; 16]> = filler.into_iter().collect();
        choices.extend(named);
        // These act like no other character, so they can't stand for the rest of a range.
        if has_class {
            choices.extend(['-', '0', '\u{1}']);
        }
        if self.mixes_cases {
            let cases = choices.iter().flat_map(|c| c.to_uppercase().chain(c.to_lowercase()));
            choices.extend(cases.collect::<SmallVec<[char; 32]>>());
        }
        choices.push('/');
        choices.retain(|c| *c != '\0');
        choices.sort_unstable_by_key(|&c| {
            (Some(c) != filler, !c.is_ascii_lowercase(), !c.is_alphanumeric(), c.is_control(), c)
        });
        choices.dedup();
        choices
    }

    fn advance(&self, next: &mut State, at: u32, c: char) {
        match self.step(at).test {
            Test::Char(wanted) if wanted == c => self.enter(next, at + 1),
            Test::Class(class) if c != '/' && class.contains(c) => self.enter(next, at + 1),
            Test::Star if c != '/' => self.enter(next, at),
            Test::Deep => self.enter(next, at),
            _ => {}
        }
    }

    fn enter(&self, state: &mut State, at: u32) {
        match self.step(at).test {
            Test::Fork(ahead) => {
                self.enter(state, at + 1);
                self.enter(state, at + ahead);
            }
            Test::Skip(ahead) => self.enter(state, at + ahead),
            Test::Star | Test::Deep => {
                state.push(at);
                self.enter(state, at + 1);
            }
            _ => state.push(at),
        }
    }

    fn step(&self, at: u32) -> &Step<'a> {
        &self.steps[at as usize]
    }
}

fn compile<'a>(
    segments: &'a [Segment],
    spells: bool,
    is_directory: bool,
    mut emit: impl FnMut(Test<'a>),
) {
    for (index, segment) in segments.iter().enumerate() {
        let Segment::Name(tokens) = segment else {
            if is_directory || index + 1 < segments.len() {
                emit(Test::Fork(3));
            }
            emit(Test::Char('/'));
            emit(Test::Deep);
            continue;
        };
        emit(Test::Char('/'));
        for token in tokens {
            match token {
                Token::Char(c) => emit(Test::Char(*c)),
                Token::Star => emit(Test::Star),
                Token::Class(class) => {
                    let spellings = if spells { &class.spellings[..] } else { &[] };
                    let length = |spelling: &String| spelling.chars().count() as u32 + 2;
                    let mut rest: u32 = spellings.iter().map(length).sum();
                    for spelling in spellings {
                        rest -= length(spelling);
                        emit(Test::Fork(length(spelling)));
                        spelling.chars().for_each(|c| emit(Test::Char(c)));
                        emit(Test::Skip(rest + 2));
                    }
                    emit(Test::Class(class));
                }
            }
        }
    }
    emit(Test::End);
}
