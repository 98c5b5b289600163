//! A [`Case`] as text. A line that is malformed, or asks what the model does not know, is skipped.
//!
//! | lines | meaning |
//! |---|---|
//! | `file PATH LINE…`, `dir PATH`, `link PATH TARGET` | the tree at the start |
//! | `use BACKEND` | starts the stack anew, from `state`, `disk` or `portable` |
//! | `mount PATH BACKEND`, `nest PATH [BACKEND]` | mounts a backend on the stack, or the stack on a backend |
//! | `allow`, `deny` or `ask`, then `[r][w][d] PATTERN…` | a rule of the guard on top; `guard` adds a guard |
//! | `ls PATH [DEPTH]`, `read PATH`, `glob PATH GLOB`, `grep PATH TEXT [GLOB]` | operations that look |
//! | `write PATH LINE…`, `edit PATH OLD NEW`, `delete PATH` | operations that change |
//! | `mkdir PATH`, `copy PATH TO`, `move PATH TO` | operations that bring entries |
//!
//! An operation takes flags after a colon, as in `grep:yc2`: `y` approves, `a` replaces all, overwrites or
//! includes ignored files, `i` ignores case, `c` shows content, `n` counts, and a digit caps the results.

use std::iter::successors;

use leashfs::{
    Mode, Operation, Policy, Rule, VPath,
    ops::{
        Copy, Delete, EditFile, Glob, Grep, GrepMode, Ls, MakeDirectory, Move, ReadFile, WriteFile,
    },
    pattern::Pattern,
    strategies::{Action, Node, Tree},
};
use leashfs_model::{Backend, Case, Layout, Rules, Step};

/// The model is slow on purpose, so scripts stay small.
const MOST_LINES: usize = 40;
const MOST_NAMES: usize = 4;
const WORD_BYTES: usize = 24;

/// Reads a script. It has the links whose targets `admits_link` agrees to.
pub fn parse(script: &[u8], mut admits_link: impl FnMut(&str) -> bool) -> Case {
    let is_known = |c: &char| c.is_ascii_graphic() || " \néÉß日".contains(*c);
    let script = String::from_iter(String::from_utf8_lossy(script).chars().filter(is_known));
    let mut case = Case {
        layout: Layout::Backend(Backend::Disk),
        tree: Tree::from([(VPath::root(), Node::Directory)]),
        steps: Vec::new(),
    };
    for line in script.lines().take(MOST_LINES) {
        let words = Vec::from_iter(line.split_whitespace().filter(|it| it.len() <= WORD_BYTES));
        if let Some(layout) = layout(&words, &case.layout) {
            case.layout = layout;
        } else if let Some((path, node)) = entry(&words, &mut admits_link) {
            let parents = successors(path.parent(), VPath::parent);
            case.tree.extend(parents.map(|parent| (parent, Node::Directory)));
            case.tree.entry(path).or_insert(node);
        } else {
            case.steps.extend(step(&words));
        }
    }
    case
}

fn layout(words: &[&str], stack: &Layout) -> Option<Layout> {
    let guard = |rules: Vec<Rule>, inner: &Layout| {
        Layout::Guard(Rules::new(Policy::new(rules)), inner.clone().into())
    };
    Some(match *words {
        ["use", name] => backend(name)?,
        ["mount", at, name] => {
            Layout::Mounts([(VPath::root(), stack.clone()), (path(at)?, backend(name)?)].into())
        }
        ["nest", at] => Layout::Mounts([(path(at)?, stack.clone())].into()),
        ["nest", at, name] => {
            Layout::Mounts([(VPath::root(), backend(name)?), (path(at)?, stack.clone())].into())
        }
        ["guard"] => guard(Vec::new(), stack),
        _ => match (stack, rule(words)?) {
            (Layout::Guard(rules, inner), rule) => {
                guard([rules.policy().rules(), &[rule]].concat(), inner)
            }
            (_, rule) => guard(vec![rule], stack),
        },
    })
}

fn backend(name: &str) -> Option<Layout> {
    Some(Layout::Backend(match name {
        "state" => Backend::State,
        "disk" => Backend::Disk,
        "portable" => Backend::PortableDisk,
        _ => return None,
    }))
}

fn rule(words: &[&str]) -> Option<Rule> {
    let [mode, letters, patterns @ ..] = words else { return None };
    let mode = match *mode {
        "allow" => Mode::Allow,
        "deny" => Mode::Deny,
        "ask" => Mode::Interrupt,
        _ => return None,
    };
    let operations = Operation::ALL.into_iter().filter(|it| letters.contains(&it.to_string()[..1]));
    // The model folds a class as text, which is wrong for a range such as `[A-z]`.
    Rule::new(mode, operations, patterns.iter().filter(|it| !it.contains('['))).ok()
}

fn entry(words: &[&str], admits_link: &mut impl FnMut(&str) -> bool) -> Option<(VPath, Node)> {
    Some(match *words {
        ["file", at, ref lines @ ..] => (path(at)?, Node::File(text(lines))),
        ["dir", at] => (path(at)?, Node::Directory),
        ["link", at, target] if admits_link(target) => (path(at)?, Node::Link(target.into())),
        _ => return None,
    })
}

fn step(words: &[&str]) -> Option<Step> {
    let [verb, at, rest @ ..] = words else { return None };
    let ((verb, flags), at) = (verb.split_once(':').unwrap_or((verb, "")), path(at)?);
    let all = flags.contains('a');
    let max_count = (1..=9).find(|cap| flags.contains(&cap.to_string())).unwrap_or(1000);
    let is_glob = |glob: &&str| Pattern::glob(glob).is_ok();
    let action = match (verb, rest) {
        ("ls", []) => Action::Ls(Ls { max_count, ..Ls::new(at) }),
        ("read", []) => Action::Read(ReadFile::new(at)),
        ("glob", [glob]) if is_glob(glob) => {
            Action::Glob(Glob { max_count, include_ignored: all, ..Glob::new(*glob, at) })
        }
        ("grep", [text, globs @ ..]) if is_plain(text) => Action::Grep(Grep {
            glob: globs.iter().copied().find(is_glob).map(String::from),
            mode: match (flags.contains('c'), flags.contains('n')) {
                (true, _) => GrepMode::Content,
                (_, true) => GrepMode::Count,
                _ => GrepMode::FilesWithMatches,
            },
            max_count,
            ignore_case: flags.contains('i'),
            include_ignored: all,
            ..Grep::new(*text, at)
        }),
        ("write", lines) => Action::Write(WriteFile::new(at, text(lines))),
        ("edit", [old, new]) if is_plain(old) && is_plain(new) => {
            Action::Edit(EditFile { replace_all: all, ..EditFile::new(at, *old, *new) })
        }
        ("delete", []) => Action::Delete(Delete::new(at)),
        ("ls", [depth]) => Action::Ls(Ls {
            path: at,
            depth: depth.parse().ok().filter(|it| (1..9).contains(it))?,
            max_count,
        }),
        ("mkdir", []) => Action::Mkdir(MakeDirectory::new(at)),
        ("copy", [to]) => Action::Copy(Copy { source: at, destination: path(to)?, overwrite: all }),
        ("move", [to]) => Action::Move(Move { source: at, destination: path(to)?, overwrite: all }),
        _ => return None,
    };
    Some(Step { action, approve: flags.contains('y') })
}

/// A path of a few names.
pub fn path(word: &str) -> Option<VPath> {
    VPath::parse(word).ok().filter(|path| path.names().count() <= MOST_NAMES)
}

/// Any file may be a `.gitignore`, so its lines have the forms that the model knows there.
fn text(lines: &[&str]) -> String {
    let is_known = |line: &&&str| {
        let name = ["!", "/", "*."].iter().fold(**line, |it, p| it.strip_prefix(p).unwrap_or(it));
        is_plain(name.strip_suffix('/').unwrap_or(name))
    };
    lines.iter().filter(is_known).flat_map(|line| [line, "\n"]).collect()
}

fn is_plain(word: &str) -> bool {
    !word.is_empty() && word.chars().all(char::is_alphabetic)
}
