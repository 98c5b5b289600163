//! Sets of paths, and a quick way to tell that two have none in common.

use leashfs_backends::{
    VPath,
    pattern::{Segment, Token},
};

/// The paths that some alternatives of a pattern match.
#[derive(Debug, Clone, Copy)]
pub(super) struct Shape<'a> {
    pub alternatives: &'a [Vec<Segment>],
    /// Whether paths are folded before they are matched.
    pub folds: bool,
    /// Whether brackets also match themselves, where the pattern says so.
    pub spells: bool,
    /// A directory that is put before paths before they are matched.
    pub base: Option<&'a VPath>,
}

impl<'a> Shape<'a> {
    /// Just what the alternatives say.
    pub fn written(alternatives: &'a [Vec<Segment>]) -> Self {
        Self { alternatives, folds: false, spells: false, base: None }
    }

    /// `false` if their plain characters show that no path is in both.
    pub fn may_meet(&self, other: &Self) -> bool {
        let differ = |a: char, b: char| match self.folds == other.folds {
            true => Some(a != b),
            false => (a.is_ascii() && b.is_ascii()).then(|| !a.eq_ignore_ascii_case(&b)),
        };
        self.base != other.base
            || (self.alternatives.iter())
                .any(|a| other.alternatives.iter().any(|b| !paths_clash(a, b, differ)))
    }

    /// The steps that [`may_meet`](Self::may_meet) costs.
    pub fn pairs(&self, other: &Self) -> usize {
        self.alternatives.len() * other.alternatives.len()
    }
}

fn paths_clash(
    a: &[Segment],
    b: &[Segment],
    differ: impl Fn(char, char) -> Option<bool> + Copy,
) -> bool {
    let chars = |pair: (&Token, &Token)| match pair {
        (Token::Char(a), Token::Char(b)) => differ(*a, *b),
        _ => None,
    };
    let names = |pair: (&Segment, &Segment)| match pair {
        (Segment::Name(a), Segment::Name(b)) => Some(ends_clash(a, b, chars)),
        _ => None,
    };
    // Without a `**`, the other has only so many names in which a name could find its place.
    let has_no_place = |ours: &[Segment], theirs: &[Segment]| {
        !theirs.contains(&Segment::Deep)
            && ours.iter().any(|name| {
                *name != Segment::Deep
                    && theirs.iter().all(|place| names((name, place)) == Some(true))
            })
    };
    ends_clash(a, b, names) || has_no_place(a, b) || has_no_place(b, a)
}

/// Compares from each end, until `clash` can't tell.
fn ends_clash<T>(a: &[T], b: &[T], clash: impl Fn((&T, &T)) -> Option<bool> + Copy) -> bool {
    a.iter().zip(b).map_while(clash).any(|clashes| clashes)
        || a.iter().rev().zip(b.iter().rev()).map_while(clash).any(|clashes| clashes)
}
