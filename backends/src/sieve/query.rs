//! The grams that a line must hold to match a regular expression.

use regex_syntax::{
    ParserBuilder,
    hir::{Class, Hir, HirKind},
};

use super::grams::{Gram, LOOK_ALIKES};

/// More conditions would take longer to test than they save.
const MOST_TERMS: usize = 64;
/// A class with more members is taken as any character.
const MOST_MEMBERS: usize = 4;

/// A condition on the grams of a text.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Query {
    Has(Gram),
    /// With no terms, it holds of any text.
    All(Vec<Query>),
    Any(Vec<Query>),
}

/// The spellings of one character or byte of a match.
type Spellings = Vec<Vec<u8>>;

impl Query {
    pub const ANYTHING: Self = Self::All(Vec::new());

    /// For a pattern that the matcher has accepted.
    pub fn of(pattern: &str, is_regex: bool, ignores_case: bool) -> Self {
        let regex = if is_regex { pattern.into() } else { regex_syntax::escape(pattern) };
        let mut parser = ParserBuilder::new().utf8(false).case_insensitive(ignores_case).build();
        parser.parse(&regex).map_or(Self::ANYTHING, |hir| Self::required_by(&hir))
    }

    /// Answers for 64 texts at once, one in each bit.
    pub fn evaluate(&self, has: &impl Fn(Gram) -> u64) -> u64 {
        match self {
            Self::Has(gram) => has(*gram),
            Self::All(terms) => {
                terms.iter().fold(!0, |all, it| if all == 0 { 0 } else { all & it.evaluate(has) })
            }
            Self::Any(terms) => terms.iter().fold(0, |any, it| any | it.evaluate(has)),
        }
    }

    fn required_by(hir: &Hir) -> Self {
        let mut needs = Needs::default();
        needs.add(hir);
        needs.end_run();
        needs.terms.sort();
        needs.terms.dedup();
        needs.terms.truncate(MOST_TERMS);
        Self::All(needs.terms)
    }
}

#[derive(Default)]
struct Needs {
    terms: Vec<Query>,
    /// What is known to stand side by side, up to the present place in the pattern.
    run: Vec<Spellings>,
}

impl Needs {
    fn add(&mut self, hir: &Hir) {
        match hir.kind() {
            HirKind::Empty | HirKind::Look(_) => {}
            HirKind::Literal(literal) => {
                self.run.extend(literal.0.iter().map(|&byte| vec![vec![byte]]))
            }
            HirKind::Class(class) if let Some(spellings) = spellings(class) => {
                self.run.push(spellings)
            }
            HirKind::Capture(group) => self.add(&group.sub),
            HirKind::Concat(parts) => parts.iter().for_each(|part| self.add(part)),
            HirKind::Repetition(repeated) if repeated.min > 0 => {
                self.add(&repeated.sub);
                self.end_run();
            }
            HirKind::Alternation(choices) if choices.len() <= MOST_TERMS => {
                self.end_run();
                self.terms.push(Query::Any(choices.iter().map(Query::required_by).collect()));
            }
            HirKind::Class(_) | HirKind::Repetition(_) | HirKind::Alternation(_) => self.end_run(),
        }
    }

    fn end_run(&mut self) {
        let run = std::mem::take(&mut self.run);
        self.terms.extend((0..run.len()).filter_map(|start| first_gram(&run[start..])));
    }
}

/// `None` if some spelling of the run is shorter than a gram.
fn first_gram(run: &[Spellings]) -> Option<Query> {
    let mut starts = vec![Vec::new()];
    for spellings in run.iter().take(Gram::BYTES) {
        let longer = |start: &Vec<u8>| {
            Vec::from_iter(spellings.iter().map(|next| [&start[..], next].concat()))
        };
        starts = starts.iter().flat_map(longer).collect();
    }
    let grams = starts.iter().map(|start| Some(Query::Has(Gram::of(*start.first_chunk()?))));
    let mut grams = grams.collect::<Option<Vec<_>>>()?;
    grams.sort();
    grams.dedup();
    Some(Query::Any(grams))
}

/// A file with a look-alike gets no summary, so those need no spelling here.
fn spellings(class: &Class) -> Option<Spellings> {
    let Class::Unicode(class) = class else { return None };
    let members = class.iter().flat_map(|range| range.start()..=range.end()).take(MOST_MEMBERS + 1);
    let mut members = Vec::from_iter(members.map(String::from));
    (members.len() <= MOST_MEMBERS).then_some(())?;
    members.retain(|member| !LOOK_ALIKES.contains(&member.as_str()));
    Some(members.into_iter().map(String::into_bytes).collect())
}
