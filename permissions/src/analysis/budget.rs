//! A limit on work. It counts steps and not time, so every machine gives the same answers.

/// The question could not be answered within the budget.
#[derive(Debug)]
pub(super) struct Undecided;

pub(super) type Answer<T> = Result<T, Undecided>;

/// What each question may spend, so that tangled rules can't hide a plain hole after them.
const ALLOWANCE: usize = 30_000;
/// What hard questions may draw beyond that, each and together.
const LOAN: usize = 1_000_000;
const RESERVE: usize = 8 * LOAN;

pub(super) struct Budget {
    left: usize,
}

impl Budget {
    pub fn new() -> Self {
        Self { left: RESERVE }
    }

    pub fn ask<T>(&mut self, question: impl FnOnce(&mut Self) -> Answer<T>) -> Answer<T> {
        let loan = self.left.min(LOAN);
        let mut share = Self { left: ALLOWANCE + loan };
        let answer = question(&mut share);
        self.left -= loan.saturating_sub(share.left);
        answer
    }

    pub fn spend(&mut self, steps: usize) -> Answer<()> {
        self.left = self.left.saturating_sub(steps);
        if self.left == 0 { Err(Undecided) } else { Ok(()) }
    }
}
