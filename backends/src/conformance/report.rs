use std::fmt;

/// What the suite found. As text, it names each case that failed or was skipped, and why.
#[derive(Debug, Clone, PartialEq, Eq)]
#[must_use = "a failed case shows only in the report"]
pub struct Report {
    /// Every case, in the order that they ran.
    pub cases: Vec<Case>,
}

/// One case of the suite.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Case {
    /// What it checks, such as `changes::concurrent_edits_all_land`.
    pub name: &'static str,
    /// How it ended.
    pub outcome: Outcome,
}

/// How a [`Case`] ended.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Outcome {
    /// The filesystem did what it must.
    Passed,
    /// The case could not run, for this reason.
    Skipped(String),
    /// The filesystem went wrong in this way.
    Failed(String),
}

impl Report {
    /// Whether no case failed.
    pub fn passed(&self) -> bool {
        self.failed().next().is_none()
    }

    /// The cases that failed.
    pub fn failed(&self) -> impl Iterator<Item = &Case> {
        self.cases.iter().filter(|case| matches!(case.outcome, Outcome::Failed(_)))
    }

    /// The cases that could not run.
    pub fn skipped(&self) -> impl Iterator<Item = &Case> {
        self.cases.iter().filter(|case| matches!(case.outcome, Outcome::Skipped(_)))
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for Case { name, outcome } in &self.cases {
            match outcome {
                Outcome::Passed => {}
                Outcome::Skipped(why) => writeln!(f, "skipped {name}: {why}")?,
                Outcome::Failed(why) => writeln!(f, "FAILED {name}: {why}")?,
            }
        }
        let (failed, skipped) = (self.failed().count(), self.skipped().count());
        let passed = self.cases.len() - failed - skipped;
        write!(f, "{passed} passed, {failed} failed, {skipped} skipped")
    }
}
