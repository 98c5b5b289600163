use std::sync::Arc;

use leashfs_backends::{
    VPath, fold,
    pattern::{Cursor, Mark, PatternSet},
};
use serde::{Deserialize, Serialize};

use crate::{Mode, Operation, Rule};

/// Rules in order. The first that matches decides, and no match allows. Clones are cheap.
///
/// ```
/// use leashfs_permissions::{Mode, Operation::Read, Policy, Rule};
///
/// let policy = Policy::new([Rule::deny([Read], ["/secrets"])?]);
/// assert_eq!(policy.verdict(Read, &"/SECRETS/.token".parse()?, false).mode, Mode::Deny);
/// # Ok::<(), leashfs_backends::Error>(())
/// ```
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(from = "Vec<Rule>", into = "Vec<Rule>")]
pub struct Policy {
    /// The rules as written, and with paths and patterns folded. The stricter verdict holds.
    pub(crate) passes: [Arc<Pass>; 2],
}

/// What the rules say, and which of them said it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Verdict<'a> {
    /// The decision.
    pub mode: Mode,
    /// The rule that matched first. `None` allows.
    pub rule: Option<&'a Rule>,
}

/// One way to match the rules against a path.
#[derive(Debug)]
pub(crate) struct Pass {
    rules: Arc<[Rule]>,
    patterns: PatternSet<Firsts>,
    folds: bool,
}

/// The index of the first matching rule: for reads, one for each mode.
#[derive(Debug, Clone, Copy)]
struct Firsts([u32; 5]);

const NONE: u32 = u32::MAX;

impl Policy {
    /// A policy of these rules, in this order.
    pub fn new(rules: impl IntoIterator<Item = Rule>) -> Self {
        let mut rules = Vec::from_iter(rules);
        for (number, rule) in (1..).zip(&mut rules) {
            rule.name = format!("rule {number}");
        }
        Self::of_named(rules)
    }

    pub(crate) fn of_named(rules: Vec<Rule>) -> Self {
        let rules: Arc<[Rule]> = rules.into();
        let exact = || {
            (0..).zip(&*rules).flat_map(|(index, rule)| {
                rule.paths().iter().map(move |path| (path, Firsts::of(rule, index)))
            })
        };
        let folded: Vec<_> = exact().map(|(pattern, mark)| (pattern.folded(), mark)).collect();
        let pass = |patterns, folds| Arc::new(Pass { rules: rules.clone(), patterns, folds });
        Self {
            passes: [
                pass(exact().collect(), false),
                pass(folded.iter().map(|(pattern, mark)| (pattern, *mark)).collect(), true),
            ],
        }
    }

    /// The rules, in order.
    pub fn rules(&self) -> &[Rule] {
        &self.passes[0].rules
    }

    /// What the rules say of one path, as it is spelled. A [`Guard`](crate::Guard) adds links and the view.
    pub fn verdict(&self, operation: Operation, path: &VPath, is_directory: bool) -> Verdict<'_> {
        Verdict::strictest(
            self.passes.iter().map(|pass| pass.verdict(&pass.reach(path), operation, is_directory)),
        )
    }
}

impl Default for Policy {
    fn default() -> Self {
        Self::new([])
    }
}

impl From<Vec<Rule>> for Policy {
    fn from(rules: Vec<Rule>) -> Self {
        Self::new(rules)
    }
}

impl From<Policy> for Vec<Rule> {
    fn from(policy: Policy) -> Self {
        policy.rules().to_vec()
    }
}

impl Verdict<'_> {
    const ALLOW: Self = Self { mode: Mode::Allow, rule: None };

    /// The first of the strictest, and rather one that a rule gave.
    pub(crate) fn strictest(verdicts: impl IntoIterator<Item = Self>) -> Self {
        let rank = |verdict: &Self| (verdict.mode, verdict.rule.is_some());
        verdicts
            .into_iter()
            .fold(Self::ALLOW, |held, next| if rank(&next) > rank(&held) { next } else { held })
    }
}

impl Pass {
    pub fn rules(&self) -> &[Rule] {
        &self.rules
    }

    pub fn reach(&self, path: &VPath) -> Cursor {
        path.names().fold(self.patterns.root(), |cursor, name| self.step(&cursor, name))
    }

    pub fn step(&self, cursor: &Cursor, name: &str) -> Cursor {
        if self.folds {
            self.patterns.step(cursor, &fold(name))
        } else {
            self.patterns.step(cursor, name)
        }
    }

    pub fn verdict(
        &self,
        cursor: &Cursor,
        operation: Operation,
        is_directory: bool,
    ) -> Verdict<'_> {
        let rule =
            self.rules.get(self.patterns.matched(cursor, is_directory).first(operation) as usize);
        Verdict { mode: rule.map_or(Mode::Allow, Rule::mode), rule }
    }

    /// Every rule that matches, whatever its operations. This is slow, and only for explaining.
    pub fn matching(&self, path: &VPath, is_directory: bool) -> impl Iterator<Item = &Rule> {
        let folded = path.folded();
        self.rules.iter().filter(move |rule| {
            rule.paths().iter().any(|pattern| match self.folds {
                true => pattern.folded().matches(&folded, is_directory),
                false => pattern.matches(path, is_directory),
            })
        })
    }

    /// The read verdict, except that a denied directory stays in view if something below it might be.
    pub fn view(&self, cursor: &Cursor, is_directory: bool) -> Verdict<'_> {
        let verdict = self.verdict(cursor, Operation::Read, is_directory);
        let leads_on = || {
            self.could_read_below(cursor, Mode::Allow)
                || self.could_read_below(cursor, Mode::Interrupt)
        };
        if verdict.mode == Mode::Deny && is_directory && leads_on() {
            Verdict::ALLOW
        } else {
            verdict
        }
    }

    /// Whether reading something below the directory might get the verdict `mode`: a rule of
    /// that mode reaches there, and no earlier one takes everything.
    pub fn could_read_below(&self, cursor: &Cursor, mode: Mode) -> bool {
        let takes_all = self.patterns.all_below(cursor).first(Operation::Read);
        match self.patterns.some_below(cursor).0[mode as usize] {
            NONE => mode == Mode::Allow && takes_all == NONE,
            first => first <= takes_all,
        }
    }
}

impl Firsts {
    fn of(rule: &Rule, index: u32) -> Self {
        let reads = |mode| rule.mode() == mode && rule.covers(Operation::Read);
        let slots = [
            reads(Mode::Allow),
            reads(Mode::Interrupt),
            reads(Mode::Deny),
            rule.covers(Operation::Write),
            rule.covers(Operation::Delete),
        ];
        Self(slots.map(|applies| if applies { index } else { NONE }))
    }

    fn first(self, operation: Operation) -> u32 {
        let [allow, interrupt, deny, write, delete] = self.0;
        match operation {
            Operation::Read => allow.min(interrupt).min(deny),
            Operation::Write => write,
            Operation::Delete => delete,
        }
    }
}

impl Default for Firsts {
    fn default() -> Self {
        Self([NONE; 5])
    }
}

impl Mark for Firsts {
    fn merge(&mut self, other: &Self) {
        self.0 = std::array::from_fn(|slot| self.0[slot].min(other.0[slot]));
    }
}
