//! A Bloom filter of grams for each part of each file.
//!
//! Filters of one size lie 64 to a block, each in one bit of every word, so that one word tests them all.

use std::collections::BTreeMap;

use smallvec::SmallVec;

use super::stamp::Stamp;
use crate::{
    limits,
    sieve::{Gram, Query},
};

const SMALLEST: usize = 128;

/// What is known of one version of a file.
pub(super) struct Summary {
    pub stamp: Stamp,
    /// The filter of each part: a block's number times 64, plus the bit.
    pub slots: SmallVec<[u32; 4]>,
    /// How many filters had been made when it was complete.
    pub serial: u64,
}

#[derive(Default)]
pub(super) struct Filters {
    blocks: Vec<Box<[u64]>>,
    /// By size. Their bits are all zero.
    free: BTreeMap<usize, Vec<u32>>,
    /// For each block, the slots that are not free.
    taken: Vec<u64>,
    bytes: usize,
    pub serial: u64,
}

/// Which filters a query passed.
pub(super) struct Sifted {
    passed: Vec<u64>,
    serial: u64,
}

impl Filters {
    /// `None` if the budget is spent.
    pub fn add(&mut self, grams: &[Gram]) -> Option<u32> {
        // As room runs out, filters get thinner and rule out less.
        let bits = grams.len()
            * [6, 6, 6, 6, 6, 6, 3, 2][(8 * self.bytes / limits::INDEX_BYTES).min(7)]
            / 2;
        let size = std::iter::successors(Some(SMALLEST), |size| Some(size + size / 4))
            .find(|&it| it >= bits)?;
        let free = self.free.entry(size).or_default();
        if free.is_empty() {
            self.bytes = Some(self.bytes + 8 * size).filter(|&it| it <= limits::INDEX_BYTES)?;
            free.extend((0..64).map(|bit| self.blocks.len() as u32 * 64 + bit));
            self.blocks.push(vec![0; size].into());
            self.taken.push(0);
        }
        let slot = free.pop()?;
        let (block, bit) = place(slot);
        self.taken[block] |= bit;
        let words = &mut self.blocks[block];
        grams.iter().flat_map(|&gram| probes(gram, size)).for_each(|at| words[at] |= bit);
        self.serial += 1;
        Some(slot)
    }

    /// Frees every filter but these.
    pub fn retain(&mut self, slots: &[u32]) {
        let mut kept = vec![0; self.blocks.len()];
        slots.iter().map(|&slot| place(slot)).for_each(|(block, bit)| kept[block] |= bit);
        for (number, (words, taken)) in self.blocks.iter_mut().zip(&mut self.taken).enumerate() {
            let freed = *taken & !kept[number];
            if freed != 0 {
                *taken &= !freed;
                words.iter_mut().for_each(|word| *word &= !freed);
                let slots =
                    (0..64).filter(|bit| freed >> bit & 1 == 1).map(|bit| number as u32 * 64 + bit);
                self.free.entry(words.len()).or_default().extend(slots);
            }
        }
    }

    pub fn sift(&self, query: &Query) -> Sifted {
        let passed = self.blocks.iter().map(|words| {
            query.evaluate(&|gram| {
                probes(gram, words.len()).iter().fold(!0, |all, &at| all & words[at])
            })
        });
        Sifted { passed: passed.collect(), serial: self.serial }
    }
}

impl Sifted {
    /// A summary that was made after the sifting rules nothing out.
    pub fn rules_out(&self, summary: &Summary) -> bool {
        let passes =
            |(block, bit): (usize, u64)| self.passed.get(block).is_none_or(|it| it & bit != 0);
        summary.serial <= self.serial && !summary.slots.iter().copied().map(place).any(passes)
    }
}

fn place(slot: u32) -> (usize, u64) {
    (slot as usize / 64, 1 << (slot % 64))
}

/// The two bits of a filter of `size` bits that stand for a gram.
fn probes(gram: Gram, size: usize) -> [usize; 2] {
    [0x85eb_ca6b_u32, 0xc2b2_ae35]
        .map(|odd| ((u64::from(gram.0.wrapping_mul(odd)) * size as u64) >> 32) as usize)
}
