//! What one list of rules says of an entry.

use std::fmt;

use leashfs::{Access, Mode, Operation, Policy, VPath};

use crate::naive::{Pattern, fold};

/// A policy, read naively.
#[derive(Clone)]
pub struct Rules {
    policy: Policy,
    exact: Vec<Line>,
    folded: Vec<Line>,
}

/// One pattern of a rule.
#[derive(Clone)]
struct Line {
    mode: Mode,
    operations: Vec<Operation>,
    pattern: Pattern,
}

impl Rules {
    /// Takes only the text of the rules from `policy`.
    pub fn new(policy: Policy) -> Self {
        let lines = |spell: fn(&str) -> String| {
            let mut lines = Vec::new();
            for rule in policy.rules() {
                let (mode, mut operations) = (rule.mode(), rule.operations().to_vec());
                if operations.contains(&Operation::Write) {
                    operations.push(Operation::Delete);
                }
                let parse = if mode == Mode::Allow { Pattern::exact } else { Pattern::covering };
                for text in rule.paths() {
                    let pattern = parse(&spell(text.as_str()));
                    lines.push(Line { mode, operations: operations.clone(), pattern });
                }
            }
            lines
        };
        Self { exact: lines(str::to_owned), folded: lines(fold), policy }
    }

    /// The policy that it was made from.
    pub fn policy(&self) -> &Policy {
        &self.policy
    }

    /// The first match decides, and the stricter of the exact and the folded pass holds.
    pub fn verdict(&self, operation: Operation, path: &VPath, is_directory: bool) -> Mode {
        self.stricter(path, |lines, path| first_match(lines, operation, path, is_directory))
    }

    /// The read verdict, but a denied directory stays in view if something below it might be.
    fn view(&self, path: &VPath, is_directory: bool) -> Mode {
        self.stricter(path, |lines, path| {
            match first_match(lines, Operation::Read, path, is_directory) {
                Mode::Deny if is_directory && leads_on(lines, path) => Mode::Allow,
                mode => mode,
            }
        })
    }

    /// The strictest verdict of all the `spellings` by which links led to an entry.
    pub(crate) fn judge(&self, access: Access, spellings: &[VPath], is_directory: bool) -> Mode {
        let strictest = |mode: &dyn Fn(&VPath) -> Mode| spellings.iter().map(mode).max().unwrap();
        let view = || strictest(&|path| self.view(path, is_directory));
        let of = |operation| strictest(&|path| self.verdict(operation, path, is_directory));
        match access {
            Access::Read => view(),
            Access::Edit if of(Operation::Write) == Mode::Allow => view(),
            Access::Write | Access::Edit => of(Operation::Write),
            Access::Delete if view() == Mode::Deny => Mode::Deny,
            Access::Delete => of(Operation::Delete),
            Access::Move => of(Operation::Delete).max(view()),
        }
    }

    /// The strictest of the rules on writing that spell out a path at or below `link`.
    pub(crate) fn behind(&self, link: &VPath) -> Mode {
        let on_writing =
            self.folded.iter().filter(|line| line.operations.contains(&Operation::Write));
        let spelling = on_writing.filter(|line| line.pattern.spells(&fold(link.as_str())));
        spelling.map(|line| line.mode).max().unwrap_or(Mode::Allow)
    }

    fn stricter(&self, path: &VPath, pass: impl Fn(&[Line], &str) -> Mode) -> Mode {
        pass(&self.exact, path.as_str()).max(pass(&self.folded, &fold(path.as_str())))
    }
}

fn first_match(lines: &[Line], operation: Operation, path: &str, is_directory: bool) -> Mode {
    let mut about = lines.iter().filter(|line| line.operations.contains(&operation));
    about
        .find(|line| line.pattern.matches(path, is_directory))
        .map_or(Mode::Allow, |line| line.mode)
}

fn leads_on(lines: &[Line], dir: &str) -> bool {
    let mut reads = lines.iter().filter(|line| line.operations.contains(&Operation::Read));
    let decides = |line: &&Line| match line.mode {
        Mode::Deny => line.pattern.matches_all_below(dir),
        _ => line.pattern.matches_some_below(dir),
    };
    reads.find(decides).is_none_or(|line| line.mode != Mode::Deny)
}

impl fmt::Debug for Rules {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.policy.rules().iter().map(ToString::to_string)).finish()
    }
}
