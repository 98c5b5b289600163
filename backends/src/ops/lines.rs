use std::fmt;

use serde::{Serialize, Serializer};

/// A list of lines. They share one buffer, because an allocation for each costs more than reading it.
///
/// ```
/// let lines = leashfs_backends::ops::Lines::from_iter(["é", "", "b"]);
/// assert_eq!(lines.len(), 3);
/// assert_eq!(lines, ["é", "", "b"]);
/// ```
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Lines {
    text: String,
    ends: Vec<usize>,
}

impl Lines {
    /// How many there are.
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    /// Each in turn.
    pub fn iter(&self) -> impl Iterator<Item = &str> {
        let mut start = 0;
        self.ends.iter().map(move |&end| &self.text[std::mem::replace(&mut start, end)..end])
    }

    pub(super) fn push(&mut self, line: &str) {
        self.text.push_str(line);
        self.ends.push(self.text.len());
    }
}

impl<'a> FromIterator<&'a str> for Lines {
    fn from_iter<I: IntoIterator<Item = &'a str>>(each: I) -> Self {
        let mut lines = Self::default();
        each.into_iter().for_each(|line| lines.push(line));
        lines
    }
}

impl<'a, List: AsRef<[&'a str]>> PartialEq<List> for Lines {
    fn eq(&self, other: &List) -> bool {
        self.iter().eq(other.as_ref().iter().copied())
    }
}

impl Serialize for Lines {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter())
    }
}

impl fmt::Debug for Lines {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}
