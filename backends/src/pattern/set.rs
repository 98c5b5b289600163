//! Many patterns matched at once, a name at a time.
//!
//! The patterns form a trie of characters in which `*` and `**` are nodes that loop. Patterns
//! that start alike share nodes, so a step costs about the same for a thousand as for ten.

use smallvec::SmallVec;

use super::{Class, Pattern, Segment, Token};

/// What a [`PatternSet`] reports of the patterns that match. The default stands for none.
pub trait Mark: Clone + Default {
    /// Adds the mark of another pattern. Order and repetition must not matter.
    fn merge(&mut self, other: &Self);
}

impl Mark for bool {
    fn merge(&mut self, other: &Self) {
        *self |= other;
    }
}

/// Patterns, each with a [`Mark`].
#[derive(Debug, Clone)]
pub struct PatternSet<M> {
    nodes: Vec<Node>,
    marks: Vec<Marks<M>>,
}

/// How far the patterns of a set have come along one path.
#[derive(Debug, Clone, Default)]
pub struct Cursor {
    /// The nodes at which the next name starts.
    nodes: Nodes,
    /// How many of them the last name led to. The others are a `**` that has matched nothing yet.
    reached: usize,
}

type Id = u32;
type Nodes = SmallVec<[Id; 8]>;

#[derive(Debug, Clone, Default)]
struct Node {
    is_star: bool,
    is_deep: bool,
    /// The last characters of the names that pass here, as bits. It rules most names out unread.
    endings: u64,
    /// Sorted by character.
    chars: SmallVec<[(char, Id); 2]>,
    classes: Vec<(Class, Id)>,
    star: Option<Id>,
    slash: Option<Id>,
    deep: Option<Id>,
}

#[derive(Debug, Clone, Default)]
struct Marks<M> {
    ends: M,
    some_below: M,
    all_below: M,
}

impl<'a, M: Mark> FromIterator<(&'a Pattern, M)> for PatternSet<M> {
    fn from_iter<I: IntoIterator<Item = (&'a Pattern, M)>>(patterns: I) -> Self {
        let mut set = Self { nodes: Vec::new(), marks: Vec::new() };
        set.add(Node::default());
        for (pattern, mark) in patterns {
            pattern.alternatives().iter().for_each(|segments| set.insert(segments, &mark));
        }
        set
    }
}

impl<M: Mark> PatternSet<M> {
    /// The cursor at `/`.
    pub fn root(&self) -> Cursor {
        self.cursor(Nodes::from_slice(&[0]))
    }

    /// The cursor at the entry `name` of the directory at `cursor`.
    pub fn step(&self, cursor: &Cursor, name: &str) -> Cursor {
        let (mut reached, mut active) = (Nodes::new(), Nodes::new());
        let ending = name.chars().next_back().map_or(0, ending_bit);
        for &id in &cursor.nodes {
            if self.node(id).is_deep {
                reached.push(id);
            }
            self.activate(&mut active, id, ending);
        }
        let mut next = Nodes::new();
        let (mut active, mut next) = (&mut active, &mut next);
        for c in name.chars() {
            match active[..] {
                [] => break,
                [id] if self.only_stays(id, c) => continue,
                _ => {}
            }
            next.clear();
            active.iter().for_each(|&id| self.advance(next, id, c, ending));
            if next.len() > 1 {
                next.sort_unstable();
                next.dedup();
            }
            std::mem::swap(&mut active, &mut next);
        }
        active.iter().filter_map(|&id| self.node(id).slash).for_each(|id| reached.push(id));
        self.cursor(reached)
    }

    /// The patterns that match the entry at `cursor`.
    pub fn matched(&self, cursor: &Cursor, is_directory: bool) -> M {
        let count = if is_directory { cursor.nodes.len() } else { cursor.reached };
        self.gather(&cursor.nodes[..count], |marks| &marks.ends)
    }

    /// The patterns that could match something below the directory at `cursor`.
    pub fn some_below(&self, cursor: &Cursor) -> M {
        self.gather(&cursor.nodes, |marks| &marks.some_below)
    }

    /// The patterns that match all below the directory at `cursor`, by ending in `**` or `**/*`.
    pub fn all_below(&self, cursor: &Cursor) -> M {
        self.gather(&cursor.nodes, |marks| &marks.all_below)
    }

    fn gather(&self, nodes: &[Id], pick: impl Fn(&Marks<M>) -> &M) -> M {
        let mut all = M::default();
        nodes.iter().for_each(|&id| all.merge(pick(&self.marks[id as usize])));
        all
    }

    fn cursor(&self, mut nodes: Nodes) -> Cursor {
        let reached = nodes.len();
        for index in 0..reached {
            if let Some(deep) = self.node(nodes[index]).deep.filter(|deep| !nodes.contains(deep)) {
                nodes.push(deep);
            }
        }
        Cursor { nodes, reached }
    }

    fn activate(&self, active: &mut Nodes, id: Id, ending: u64) {
        let node = self.node(id);
        if node.endings & ending != 0 {
            active.push(id);
            if let Some(star) = node.star.filter(|&star| self.node(star).endings & ending != 0) {
                active.push(star);
            }
        }
    }

    /// The common case for rules such as `/**/*.pem`: a `*` that waits for one character.
    fn only_stays(&self, id: Id, c: char) -> bool {
        let node = self.node(id);
        node.is_star && node.classes.is_empty() && node.after(c).is_none()
    }

    fn advance(&self, next: &mut Nodes, id: Id, c: char, ending: u64) {
        let node = self.node(id);
        if node.is_star {
            next.push(id);
        }
        if let Some(to) = node.after(c) {
            self.activate(next, to, ending);
        }
        for (_, to) in node.classes.iter().filter(|(class, _)| class.contains(c)) {
            self.activate(next, *to, ending);
        }
    }

    fn node(&self, id: Id) -> &Node {
        &self.nodes[id as usize]
    }

    fn add(&mut self, node: Node) -> Id {
        self.nodes.push(node);
        self.marks.push(Marks::default());
        (self.nodes.len() - 1) as Id
    }

    fn insert(&mut self, segments: &[Segment], mark: &M) {
        let mut at = 0;
        for (index, segment) in segments.iter().enumerate() {
            self.marks[at as usize].some_below.merge(mark);
            match segment {
                Segment::Name(tokens) => {
                    let endings = tokens.last().and_then(Token::char).map_or(u64::MAX, ending_bit);
                    self.nodes[at as usize].endings |= endings;
                    for token in tokens {
                        at = self.token_edge(at, token);
                        self.nodes[at as usize].endings |= endings;
                    }
                    at = self.edge(at, |node| &mut node.slash, Node::default());
                }
                Segment::Deep => {
                    at = self.edge(
                        at,
                        |node| &mut node.deep,
                        Node { is_deep: true, ..Node::default() },
                    );
                    let marks = &mut self.marks[at as usize];
                    marks.some_below.merge(mark);
                    let rest = &segments[index + 1..];
                    if rest.len() <= 1 && rest.iter().all(Segment::is_any_name) {
                        marks.all_below.merge(mark);
                    }
                }
            }
        }
        self.marks[at as usize].ends.merge(mark);
    }

    fn edge(&mut self, from: Id, slot: fn(&mut Node) -> &mut Option<Id>, new: Node) -> Id {
        let known = *slot(&mut self.nodes[from as usize]);
        let to = known.unwrap_or_else(|| self.add(new));
        *slot(&mut self.nodes[from as usize]).insert(to)
    }

    fn token_edge(&mut self, from: Id, token: &Token) -> Id {
        match token {
            Token::Star => {
                self.edge(from, |node| &mut node.star, Node { is_star: true, ..Node::default() })
            }
            Token::Char(c) => self.node(from).after(*c).unwrap_or_else(|| {
                let to = self.add(Node::default());
                let chars = &mut self.nodes[from as usize].chars;
                chars.insert(chars.partition_point(|(other, _)| other < c), (*c, to));
                to
            }),
            Token::Class(class) => {
                match self.node(from).classes.iter().find(|(other, _)| other == class) {
                    Some(&(_, to)) => to,
                    None => self.class_edge(from, class),
                }
            }
        }
    }

    fn class_edge(&mut self, from: Id, class: &Class) -> Id {
        let to = self.add(Node::default());
        self.nodes[from as usize].classes.push((class.clone(), to));
        // A spelling joins the class at `to`, so no other pattern may share its nodes. Its edges
        // carry an empty spelling, which sets them apart from the class of any parsed pattern.
        for spelling in &class.spellings {
            let (mut at, mut chars) = (from, spelling.chars().peekable());
            while let Some(c) = chars.next() {
                let next = if chars.peek().is_some() {
                    self.add(Node { endings: u64::MAX, ..Node::default() })
                } else {
                    to
                };
                let only =
                    Class { negated: false, ranges: vec![(c, c)], spellings: vec![String::new()] };
                self.nodes[at as usize].classes.push((only, next));
                at = next;
            }
        }
        to
    }
}

fn ending_bit(c: char) -> u64 {
    1 << (u32::from(c) % u64::BITS)
}

impl Node {
    fn after(&self, c: char) -> Option<Id> {
        self.chars.binary_search_by_key(&c, |&(c, _)| c).ok().map(|index| self.chars[index].1)
    }
}
