use super::{Gram, Query, Summarizer};

/// What a [`Sieve`](super::Sieve) needs to know of one file's content, in a fraction of its size.
#[derive(Debug)]
pub struct Summary {
    /// A Bloom filter for each part. `None` if the file can't be summed up.
    parts: Option<Vec<Box<[u64]>>>,
}

impl Summary {
    /// Sums up a file.
    pub fn of(content: &[u8]) -> Self {
        let mut parts = Vec::new();
        let is_whole = Summarizer::new().summarize(content, |grams| {
            let mut words = vec![0; grams.len() / 8 + 1];
            for &gram in grams {
                let (word, bit) = place(gram, &words);
                words[word] |= bit;
            }
            parts.push(words.into());
            true
        });
        Self { parts: is_whole.is_ok_and(|it| it).then_some(parts) }
    }

    pub(super) fn passes(&self, query: &Query) -> bool {
        let passes = |words: &[u64]| {
            let has = |(word, bit): (usize, u64)| u64::from(words[word] & bit != 0);
            query.evaluate(&|gram| has(place(gram, words))) != 0
        };
        self.parts.as_ref().is_none_or(|parts| parts.iter().any(|words| passes(words)))
    }
}

fn place(gram: Gram, words: &[u64]) -> (usize, u64) {
    (gram.0 as usize / 64 % words.len(), 1 << (gram.0 % 64))
}
