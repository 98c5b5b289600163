use std::{fmt, ops::Range};

use leashfs_backends::{Error, ErrorKind, Guarded, Result, Scope, VPath, pattern::Pattern};
use serde::{Deserialize, Serialize};

/// What a rule is about.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Operation {
    /// ls, read, glob and grep.
    Read,
    /// write, edit and delete.
    Write,
    /// delete alone.
    Delete,
}

/// What a rule decides, from the loosest to the strictest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    /// The call runs.
    Allow,
    /// The call waits for a person.
    Interrupt,
    /// The call is refused.
    Deny,
}

/// One line of a [`Policy`](crate::Policy). In JSON it has the shape of Deep Agents' `FilesystemPermission`.
///
/// ```
/// use leashfs_permissions::{Operation::*, Rule};
///
/// let rule = Rule::deny([Read, Write], ["/.env", "/secrets/**"])?;
/// let json = r#"{"operations":["read","write"],"paths":["/.env","/secrets/**"],"mode":"deny"}"#;
/// assert_eq!(serde_json::to_string(&rule)?, json);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Written", into = "Written")]
pub struct Rule {
    operations: Vec<Operation>,
    paths: Vec<Pattern>,
    mode: Mode,
    pub(crate) name: String,
    origin: Option<Origin>,
    /// The scope that it stands for, if it is no path rule of the user's.
    pub(crate) scope: Option<Scope>,
}

/// Where a rule was written. It is for people: no reply to an agent shows it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Origin {
    /// The file.
    pub file: String,
    /// The line on which the rule starts, from 1.
    pub line: usize,
    /// The bytes of the file that hold each of its patterns.
    #[serde(skip)]
    pub patterns: Vec<Range<usize>>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    operations: Vec<Operation>,
    paths: Vec<String>,
    mode: Mode,
}

impl Rule {
    /// A rule with at least one operation and one pattern. The patterns of a deny or interrupt
    /// rule are [covering](Pattern::covering).
    pub fn new(
        mode: Mode,
        operations: impl IntoIterator<Item = Operation>,
        paths: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Self> {
        let parse = if mode == Mode::Allow { Pattern::exact } else { Pattern::covering };
        let paths =
            paths.into_iter().map(|text| parse(text.as_ref())).collect::<Result<Vec<_>>>()?;
        let operations: Vec<_> = operations.into_iter().collect();
        let empty = |reason| Err(Error::new(ErrorKind::InvalidConfig, reason));
        if operations.is_empty() {
            empty("a rule has no operations, so it would do nothing; list read, write or delete")
        } else if paths.is_empty() {
            empty("a rule has no paths, so it would do nothing; /** matches everything")
        } else {
            Ok(Self { operations, paths, mode, name: "a rule".into(), origin: None, scope: None })
        }
    }

    /// A rule that lets calls run.
    pub fn allow(
        operations: impl IntoIterator<Item = Operation>,
        paths: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Self> {
        Self::new(Mode::Allow, operations, paths)
    }

    /// A rule that makes calls wait for a person.
    pub fn interrupt(
        operations: impl IntoIterator<Item = Operation>,
        paths: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Self> {
        Self::new(Mode::Interrupt, operations, paths)
    }

    /// A rule that refuses calls.
    pub fn deny(
        operations: impl IntoIterator<Item = Operation>,
        paths: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Self> {
        Self::new(Mode::Deny, operations, paths)
    }

    pub(crate) fn for_own_file(operations: &[Operation], pattern: Pattern) -> Self {
        let name = "the rule for leashfs's own files".into();
        Self {
            operations: operations.into(),
            paths: vec![pattern],
            mode: Mode::Deny,
            name,
            origin: None,
            scope: None,
        }
    }

    pub(crate) fn denying_all(name: String) -> Self {
        Self { name, ..Self::for_own_file(&Operation::ALL, Pattern::everything()) }
    }

    /// `path`, as waiting for the approval that this rule asks for.
    pub fn guarding(&self, path: VPath) -> Guarded {
        Guarded { path, rule: self.name.clone(), scopes: self.scope.into_iter().collect() }
    }

    /// Notes where the rule was written.
    #[must_use]
    pub fn written_at(self, origin: Origin) -> Self {
        Self { origin: Some(origin), ..self }
    }

    /// The operations as they were listed.
    pub fn operations(&self) -> &[Operation] {
        &self.operations
    }

    /// Whether the rule is about `operation`. A rule about writes is about deletes too.
    pub fn covers(&self, operation: Operation) -> bool {
        self.operations.contains(&operation)
            || (operation == Operation::Delete && self.covers(Operation::Write))
    }

    /// The patterns.
    pub fn paths(&self) -> &[Pattern] {
        &self.paths
    }

    /// What the rule decides.
    pub fn mode(&self) -> Mode {
        self.mode
    }

    /// What messages call it: `rule 2` for the second of its policy.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Where it was written, if that is known.
    pub fn origin(&self) -> Option<&Origin> {
        self.origin.as_ref()
    }
}

impl Operation {
    /// All three.
    pub const ALL: [Self; 3] = [Self::Read, Self::Write, Self::Delete];
}

impl TryFrom<Written> for Rule {
    type Error = Error;

    fn try_from(written: Written) -> Result<Self> {
        Self::new(written.mode, written.operations, written.paths)
    }
}

impl From<Rule> for Written {
    fn from(rule: Rule) -> Self {
        let paths = rule.paths.iter().map(|pattern| pattern.as_str().into()).collect();
        Self { operations: rule.operations, paths, mode: rule.mode }
    }
}

/// Such as `deny read+write /.env /secrets/**`.
impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let operations: Vec<_> = self.operations.iter().map(Operation::to_string).collect();
        write!(f, "{} {}", self.mode, operations.join("+"))?;
        self.paths.iter().try_for_each(|pattern| write!(f, " {pattern}"))
    }
}

impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
