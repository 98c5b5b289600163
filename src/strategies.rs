//! [`proptest`](mod@proptest) generators, for testing a policy or a backend of your own. Needs the feature `proptest`.
//!
//! They draw on a few names, so that paths, patterns and trees often meet. Among the names are dot
//! names, non-ASCII ones, and other letter cases and Unicode forms of each other.

use std::{collections::BTreeMap, sync::Arc};

use proptest::{
    bool::weighted,
    collection::vec,
    option,
    prelude::*,
    sample::{Index, select, subsequence},
};

use crate::{
    Mode, Operation, Policy, Rule, VPath,
    ops::{
        self, Delete, EditFile, Glob, Grep, GrepMode, Ls, MakeDirectory, Move, MultiEdit, ReadFile,
        Replacement, WriteFile,
    },
    pattern::{Pattern, Segment, Token},
};

const RARE_NAMES: &[&str] =
    &["A", "a.txt", "a-b", ".env", ".git", "é", "É", "e\u{301}", "ß", "SS", "日本", "[ab]"];
const WILDCARDS: &[&str] = &[
    "?",
    "a*",
    "*.txt",
    ".*",
    "*b*",
    "[a-b]",
    "[!a]",
    "[A-B]*",
    "[é]",
    "{a,b}",
    "{é,{b,.*}}",
    r"\[ab\]",
];
/// Each is also a line of a `.gitignore`.
const LINES: &[&str] = &["hit", "hit", "a hit", "HIT", "a", "b/", "/b", "*.txt", "!a", "é"];

/// An entry of a generated tree.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Node {
    /// A file, with its text.
    File(String),
    /// A directory.
    Directory,
    /// A link, with its target. An absolute one starts at the root of its mount. It may dangle,
    /// loop, or climb up to two levels.
    Link(String),
}

/// Entries by path. The root and every parent are there, as directories.
pub type Tree = BTreeMap<VPath, Node>;

/// One operation, ready to run.
#[derive(Debug, Clone)]
#[allow(missing_docs, reason = "each variant is the operation that it holds")]
pub enum Action {
    Ls(Ls),
    Read(ReadFile),
    Glob(Glob),
    Grep(Grep),
    Write(WriteFile),
    Edit(EditFile),
    Delete(Delete),
    MultiEdit(MultiEdit),
    Mkdir(MakeDirectory),
    Copy(ops::Copy),
    Move(Move),
}

impl Action {
    /// The path that it is about. For a copy or a move, the source.
    pub fn path(&self) -> &VPath {
        match self {
            Self::Ls(Ls { path, .. })
            | Self::Read(ReadFile { path, .. })
            | Self::Glob(Glob { path, .. })
            | Self::Grep(Grep { path, .. })
            | Self::Write(WriteFile { path, .. })
            | Self::Edit(EditFile { path, .. })
            | Self::Delete(Delete { path })
            | Self::MultiEdit(MultiEdit { path, .. })
            | Self::Mkdir(MakeDirectory { path })
            | Self::Copy(ops::Copy { source: path, .. })
            | Self::Move(Move { source: path, .. }) => path,
        }
    }

    /// Where a copy or a move goes.
    pub fn destination(&self) -> Option<&VPath> {
        match self {
            Self::Copy(ops::Copy { destination, .. }) | Self::Move(Move { destination, .. }) => {
                Some(destination)
            }
            _ => None,
        }
    }

    /// The same operation on another path.
    #[must_use]
    pub fn at(self, path: VPath) -> Self {
        match self {
            Self::Ls(ls) => Self::Ls(Ls { path, ..ls }),
            Self::Read(read) => Self::Read(ReadFile { path, ..read }),
            Self::Glob(glob) => Self::Glob(Glob { path, ..glob }),
            Self::Grep(grep) => Self::Grep(Grep { path, ..grep }),
            Self::Write(write) => Self::Write(WriteFile { path, ..write }),
            Self::Edit(edit) => Self::Edit(EditFile { path, ..edit }),
            Self::Delete(_) => Self::Delete(Delete { path }),
            Self::MultiEdit(edits) => Self::MultiEdit(MultiEdit { path, ..edits }),
            Self::Mkdir(_) => Self::Mkdir(MakeDirectory { path }),
            Self::Copy(copy) => Self::Copy(ops::Copy { source: path, ..copy }),
            Self::Move(rename) => Self::Move(Move { source: path, ..rename }),
        }
    }

    /// Whether it can change the tree.
    pub fn is_change(&self) -> bool {
        !matches!(self, Self::Ls(_) | Self::Read(_) | Self::Glob(_) | Self::Grep(_))
    }
}

/// The name of an entry.
pub fn name() -> impl Strategy<Value = &'static str> + Clone {
    prop_oneof![4 => select(&["a", "b"]), 3 => select(RARE_NAMES)]
}

/// A path of up to three names.
pub fn path() -> impl Strategy<Value = VPath> {
    vec(name(), 0..=3).prop_map(path_of)
}

/// A path that the patterns of `policy` are likely to match, or only just miss: one that a pattern
/// spells, its parent, an entry below it, or the same in upper case.
///
/// ```
/// use leashfs::{Mode, Operation::*, Policy, Rule, strategies::path_near};
/// use proptest::prelude::*;
///
/// let policy = Policy::new([
///     Rule::deny([Read, Write], ["/**/*.pem"])?,
///     Rule::allow([Read, Write], ["/workspace/**"])?,
/// ]);
/// proptest!(|(path in path_near(&policy))| {
///     if path.as_str().to_lowercase().ends_with(".pem") {
///         prop_assert_eq!(policy.verdict(Read, &path, false).mode, Mode::Deny);
///     }
/// });
/// # Ok::<(), leashfs::Error>(())
/// ```
pub fn path_near(policy: &Policy) -> impl Strategy<Value = VPath> + use<> {
    let patterns = policy.rules().iter().flat_map(Rule::paths).flat_map(Pattern::alternatives);
    let spelled = patterns.map(|segments| {
        let parts: Vec<_> = segments.iter().map(spelling).collect();
        parts.prop_filter_map("not a path", |parts| VPath::parse(&parts.join("/")).ok()).boxed()
    });
    let any = prop::strategy::Union::new(spelled.chain([path().boxed()]));
    (any, 0..8, name()).prop_map(|(path, variant, name)| match variant {
        5 => path.parent().unwrap_or(path),
        6 => path.child(name),
        7 => path.as_str().to_uppercase().parse().unwrap_or(path),
        _ => path,
    })
}

fn spelling(segment: &Segment) -> BoxedStrategy<String> {
    let Segment::Name(tokens) = segment else {
        return vec(name(), 0..=2).prop_map(|names| names.join("/")).boxed();
    };
    let parts = tokens.iter().map(|token| match token {
        Token::Char(c) => Just(c.to_string()).boxed(),
        Token::Star => prop_oneof![1 => Just(""), 4 => name()].prop_map(String::from).boxed(),
        Token::Class(class) => {
            let ends = class.ranges.iter().flat_map(|&(first, last)| [first, last]);
            let members = ends.chain(['a', 'Z', 'é']).map(String::from);
            select(Vec::from_iter(members.chain(class.spellings.clone()))).boxed()
        }
    });
    Vec::from_iter(parts).prop_map(|parts| parts.concat()).boxed()
}

/// A glob of up to three segments, with every kind of wildcard.
pub fn glob() -> impl Strategy<Value = String> {
    let segment = prop_oneof![4 => name(), 3 => select(&["**", "*"]), 2 => select(WILDCARDS)];
    vec(segment, 1..=3).prop_map(|segments| segments.join("/"))
}

/// A pattern for a rule.
pub fn pattern() -> impl Strategy<Value = String> {
    glob().prop_map(|glob| format!("/{glob}"))
}

/// A rule of any mode, with one or two patterns.
pub fn rule() -> impl Strategy<Value = Rule> {
    let mode = select(&[Mode::Deny, Mode::Allow, Mode::Interrupt]);
    (mode, subsequence(&Operation::ALL, 1..=3), vec(pattern(), 1..=2))
        .prop_filter_map("not a rule", |(mode, operations, paths)| {
            Rule::new(mode, operations, paths).ok()
        })
}

/// A policy of up to four rules in any order, so one may shadow another.
pub fn policy() -> impl Strategy<Value = Policy> {
    vec(rule(), 0..=4).prop_map(Policy::new)
}

/// A few short lines.
pub fn text() -> impl Strategy<Value = String> {
    vec(select(LINES), 0..=4).prop_map(|lines| lines.iter().flat_map(|line| [line, "\n"]).collect())
}

/// A small tree of files, directories, links and `.gitignore` files.
pub fn tree() -> impl Strategy<Value = Tree> {
    let target = (select(&["", "", "/", "../", "../../"]), vec(name(), 0..=2))
        .prop_map(|(start, names)| format!("{start}./{}", names.join("/")));
    let entry = prop_oneof![
        6 => (path(), text().prop_map(Node::File)),
        1 => (path(), Just(Node::Directory)),
        3 => (path(), target.prop_map(Node::Link)),
        1 => (vec(name(), 0..=1).prop_map(|dir| path_of(dir).child(".gitignore")), text().prop_map(Node::File)),
    ];
    vec((entry, option::weighted(0.6, any::<Index>())), 0..=24).prop_map(|entries| {
        let mut tree = Tree::from([(VPath::root(), Node::Directory)]);
        for ((path, mut node), aim) in entries {
            if let (Node::Link(target), Some(aim)) = (&mut node, aim) {
                let up = "../".repeat(path.names().skip(1).count());
                *target = format!("{up}.{}", aim.get(&Vec::from_iter(tree.keys())));
            }
            let parents = path.ancestors().skip(1);
            tree.extend(parents.map(|parent| (parent, Node::Directory)));
            tree.entry(path).or_insert(node);
        }
        tree
    })
}

/// Any operation, on paths from `paths`, such as [`path`] or [`path_near`].
pub fn action(paths: impl Strategy<Value = VPath>) -> impl Strategy<Value = Action> {
    let root = VPath::root;
    let cap = || prop_oneof![2 => Just(1000), 1 => 1..=3_usize];
    let ls = (select(&[1, 1, 2, 3]), cap()).prop_map(move |(depth, max_count)| Ls {
        path: root(),
        depth,
        max_count,
    });
    let files = || prop_oneof![Just("**".to_owned()), glob()];
    let glob =
        (files(), weighted(0.2), cap()).prop_map(move |(glob, include_ignored, max_count)| Glob {
            include_ignored,
            max_count,
            ..Glob::new(glob, root())
        });
    let mode = select(&[GrepMode::FilesWithMatches, GrepMode::Content, GrepMode::Count]);
    let options = (option::of(files()), mode, cap(), weighted(0.3), weighted(0.2));
    let grep = (select(&["hit", "a", "É"]), options).prop_map(move |(text, options)| {
        let (glob, mode, max_count, ignore_case, include_ignored) = options;
        Grep { glob, mode, max_count, ignore_case, include_ignored, ..Grep::new(text, root()) }
    });
    let replacement = || {
        (select(&["hit", "b"]), select(&["a", "é"]), any::<bool>()).prop_map(
            |(old, new, replace_all)| Replacement { replace_all, ..Replacement::new(old, new) },
        )
    };
    let edit = replacement().prop_map(move |Replacement { old, new, replace_all }| EditFile {
        replace_all,
        ..EditFile::new(root(), old, new)
    });
    let edits = (vec(replacement(), 1..=2), weighted(0.3))
        .prop_map(move |(edits, dry_run)| MultiEdit { dry_run, ..MultiEdit::new(root(), edits) });
    let paths = Arc::new(paths);
    let to = || (paths.clone(), any::<bool>());
    let look = prop_oneof![
        ls.prop_map(Action::Ls),
        Just(Action::Read(ReadFile::new(root()))),
        glob.prop_map(Action::Glob),
        grep.prop_map(Action::Grep),
    ];
    let change = prop_oneof![
        text().prop_map(move |text| Action::Write(WriteFile::new(root(), text))),
        edit.prop_map(Action::Edit),
        Just(Action::Delete(Delete::new(root()))),
        edits.prop_map(Action::MultiEdit),
        Just(Action::Mkdir(MakeDirectory::new(root()))),
        to().prop_map(move |(destination, overwrite)| Action::Copy(ops::Copy {
            source: root(),
            destination,
            overwrite
        })),
        to().prop_map(move |(destination, overwrite)| Action::Move(Move {
            source: root(),
            destination,
            overwrite
        })),
    ];
    (prop_oneof![4 => look, 7 => change], paths).prop_map(|(action, path)| action.at(path))
}

fn path_of(names: Vec<&str>) -> VPath {
    names.into_iter().fold(VPath::root(), |path, name| path.child(name))
}
