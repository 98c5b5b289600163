//! A finding, with its place, its cause and its fix.

use std::{fmt, ops::Range};

use leashfs_backends::{VPath, pattern::Pattern};
use serde::Serialize;

use super::{budget::Budget, shape::Shape, solve::illustrate};
use crate::{Mode, Operation, Policy, Rule};

/// One finding. `Display` gives it on one line.
///
/// ```
/// use leashfs_permissions::{Diagnostic, Label, Operation::Write, Rule};
///
/// let rule = Rule::deny([Write], ["/tmp"])?;
/// let warning = Diagnostic::warning("no-scratch", "the agent has nowhere to write")
///     .label(Label::on_pattern(&rule, 0, "this is read-only"))
///     .help("mount a state backend");
/// assert!(warning.to_string().ends_with("; mount a state backend"));
/// # Ok::<(), leashfs_backends::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Diagnostic {
    /// How bad it is.
    pub severity: Severity,
    /// A stable name for its kind, such as `hole`.
    pub code: &'static str,
    /// What is wrong.
    pub message: String,
    /// What it is about, the main thing first.
    pub labels: Vec<Label>,
    /// A call that shows it.
    pub example: Option<Example>,
    /// What to do about it. It may be empty.
    pub help: String,
}

/// How bad a [`Diagnostic`] is, the worst first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    /// No guard is built.
    Error,
    /// It is likely a mistake.
    Warning,
}

/// A remark on something that was written.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize)]
pub struct Label {
    /// The name of what it is part of, such as `rule 2`.
    pub owner: String,
    /// What was written, such as a pattern.
    pub text: String,
    /// The remark.
    pub note: String,
    /// Where it was written, if that is known.
    #[serde(flatten)]
    pub place: Option<Place>,
}

/// A part of a file.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize)]
pub struct Place {
    /// The file.
    pub file: String,
    /// The line on which the label's owner starts, from 1.
    pub line: usize,
    /// The bytes that hold the label's text.
    pub span: Range<usize>,
}

/// An operation on an entry, and its verdict.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Example {
    /// The operation.
    pub operation: Operation,
    /// The entry, which need not exist.
    pub path: VPath,
    /// Whether the entry is a directory.
    pub is_directory: bool,
    /// What [`Policy::verdict`] says of it.
    pub mode: Mode,
}

impl Diagnostic {
    /// A finding that stops the build.
    pub fn error(code: &'static str, message: impl Into<String>) -> Self {
        Self { severity: Severity::Error, ..Self::warning(code, message) }
    }

    /// A finding that does not.
    pub fn warning(code: &'static str, message: impl Into<String>) -> Self {
        let (severity, message) = (Severity::Warning, message.into());
        Self { severity, code, message, labels: Vec::new(), example: None, help: String::new() }
    }

    /// The warning that a pattern was too tangled to reason about.
    pub fn undecided(pattern: Label) -> Self {
        let message = format!("`{}` of {} is too tangled to check", pattern.text, pattern.owner);
        Self::warning("undecided", message)
            .label(Label {
                note: "this is enforced, but a mistake here could go unnoticed".into(),
                ..pattern
            })
            .help("use fewer wildcards in it and in the patterns that overlap it")
    }

    /// Adds a label.
    #[must_use]
    pub fn label(mut self, label: Label) -> Self {
        self.labels.push(label);
        self
    }

    /// Sets the example.
    #[must_use]
    pub fn example(self, example: Example) -> Self {
        Self { example: Some(example), ..self }
    }

    /// Sets the fix.
    #[must_use]
    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: help.into(), ..self }
    }
}

impl Label {
    /// A remark on the pattern at `index` in `rule`, which must have one there.
    pub fn on_pattern(rule: &Rule, index: usize, note: impl Into<String>) -> Self {
        let place = rule.origin().map(|origin| Place {
            file: origin.file.clone(),
            line: origin.line,
            span: origin.patterns.get(index).cloned().unwrap_or_default(),
        });
        let text = rule.paths()[index].to_string();
        Self { owner: rule.name().into(), text, note: note.into(), place }
    }
}

impl Example {
    /// The example with the verdict that `policy` gives it.
    pub fn under(policy: &Policy, operation: Operation, path: VPath, is_directory: bool) -> Self {
        let mode = policy.verdict(operation, &path, is_directory).mode;
        Self { operation, path, is_directory, mode }
    }

    /// A short path that `pattern` matches, and whether it must be a directory for that.
    pub fn entry_of(pattern: &Pattern) -> Option<(VPath, bool)> {
        let shape = Shape::written(pattern.alternatives());
        Budget::new().ask(|budget| illustrate(&[shape], &[], budget)).ok()?
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.message)?;
        for (before, label) in [" ("].into_iter().chain(std::iter::repeat(", ")).zip(&self.labels) {
            write!(f, "{before}{label}")?;
        }
        f.write_str(if self.labels.is_empty() { "" } else { ")" })?;
        self.example.iter().try_for_each(|example| write!(f, ": {example}"))?;
        if self.help.is_empty() { Ok(()) } else { write!(f, "; {}", self.help) }
    }
}

/// Such as ``rule 2 has `/.env` at leashfs.toml:7``.
impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} has `{}`", self.owner, self.text)?;
        self.place.iter().try_for_each(|place| write!(f, " at {}:{}", place.file, place.line))
    }
}

/// Such as `reading /w/.env is allowed`.
impl fmt::Display for Example {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let doing = match self.operation {
            Operation::Read => "reading",
            Operation::Write => "writing",
            Operation::Delete => "deleting",
        };
        let verdict = match self.mode {
            Mode::Allow => "is allowed",
            Mode::Interrupt => "needs an approval",
            Mode::Deny => "is denied",
        };
        let kind = if self.is_directory { "the directory " } else { "" };
        write!(f, "{doing} {kind}{} {verdict}", self.path)
    }
}
