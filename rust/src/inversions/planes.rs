//! Classifies the pairs of items of rankings with few levels, such as ratings or genotypes.
//!
//! A ranking becomes one plane of bits for each level: the items at that level or behind it. The
//! number of items in a plane of x and a plane of y is a popcount, and those numbers are the
//! cumulative sums of the two rankings' contingency table.

use super::PairCounts;
use crate::memory::filled;
use crate::ranking::n_pairs;
use crate::sort::Value;
use crate::{Result, Runner};

/// With more levels, a contingency table that is filled item by item is always faster.
pub(crate) const MAX_LEVELS: usize = 16;

#[derive(Default)]
pub(crate) struct Planes {
    /// Best level first. The first plane has all the ranked items.
    planes: Vec<Vec<u64>>,
    sizes: Vec<u64>,
    pub is_complete: bool,
    pub strict_pairs: u64,
}

/// Room for the cumulative sums, with a row and a column of zeros after them.
pub(crate) type Table = [[u64; MAX_LEVELS + 1]; MAX_LEVELS + 1];

impl Planes {
    /// `None` if the values have more than `most_levels`. They are found without a sort.
    #[inline(always)]
    pub(crate) fn new<T: Value>(
        values: &[T],
        most_levels: usize,
        runner: &Runner,
    ) -> Result<Option<Self>> {
        let mut levels: Vec<(T, Vec<u64>)> = Vec::new();
        for (word, chunk) in values.chunks(64).enumerate() {
            runner.check_row(word, 16)?;
            let mut left = u64::MAX >> (64 - chunk.len());
            let mut next = 0;
            while left != 0 {
                // The item that starts a level is always assigned to it, even if another thread
                // changes its value.
                let mut found = 0;
                if next == levels.len() {
                    left &= bits_where(chunk, T::is_ranked);
                    let Some(&level) = chunk.get(left.trailing_zeros() as usize) else { break };
                    if next == most_levels {
                        return Ok(None);
                    }
                    levels.push((level, filled(values.len().div_ceil(64), 0)?));
                    found = 1 << left.trailing_zeros();
                }
                let (level, plane) = &mut levels[next];
                let level = *level;
                plane[word] = left & (found | bits_where(chunk, |value| value == level));
                left ^= plane[word];
                next += 1;
            }
        }
        levels.sort_by_key(|(level, _)| level.key());
        let mut planes: Vec<_> = levels.into_iter().map(|(_, plane)| plane).collect();
        for level in (1..planes.len()).rev() {
            let (ahead, behind) = planes.split_at_mut(level);
            ahead[level - 1].iter_mut().zip(&behind[0]).for_each(|(own, later)| *own |= later);
        }
        let mut sizes = Vec::new();
        for plane in &planes {
            sizes.push(n_shared(plane, plane));
        }
        let is_complete = sizes.first() == Some(&(values.len() as u64));
        let strict_pairs = strict_pairs(sizes.len(), |level| sizes[level]);
        Ok(Some(Self { planes, sizes, is_complete, strict_pairs }))
    }

    #[inline(always)]
    pub(crate) fn count(&self, other: &Self, sums: &mut Table) -> PairCounts {
        let rows = self.planes.len();
        let columns = other.planes.len();
        for (a, line) in sums[..rows].iter_mut().enumerate() {
            for (b, sum) in line[..columns].iter_mut().enumerate() {
                *sum = match (a == 0 && self.is_complete, b == 0 && other.is_complete) {
                    (true, _) => other.sizes[b],
                    (_, true) => self.sizes[a],
                    _ => n_shared(&self.planes[a], &other.planes[b]),
                };
            }
            line[columns] = 0;
        }
        sums[rows][..=columns].fill(0);
        let mut concordant = 0;
        let mut discordant = 0;
        for a in 0..rows {
            let own = &sums[a];
            let below = &sums[a + 1];
            for b in 0..columns {
                let cell = own[b] + below[b + 1] - own[b + 1] - below[b];
                concordant += cell * below[b + 1];
                discordant += cell * (below[0] - below[b]);
            }
        }
        PairCounts {
            pairs: n_pairs(sums[0][0] as usize),
            concordant,
            discordant,
            strict_x: strict_pairs(rows, |a| sums[a][0]),
            strict_y: strict_pairs(columns, |b| sums[0][b]),
        }
    }
}

/// From the number of items at or behind each level.
#[inline(always)]
fn strict_pairs(n_levels: usize, size: impl Fn(usize) -> u64) -> u64 {
    (1..n_levels).map(|level| (size(level - 1) - size(level)) * size(level)).sum()
}

#[inline(always)]
fn bits_where<T: Copy>(chunk: &[T], holds: impl Fn(T) -> bool) -> u64 {
    let gather = |values: &[T]| {
        let mut bits = 0;
        for (at, &value) in values.iter().enumerate() {
            bits |= u64::from(holds(value)) << at;
        }
        bits
    };
    // With the length known, the shifts are constants.
    match chunk.first_chunk::<64>() {
        Some(whole) => gather(whole),
        None => gather(chunk),
    }
}

#[inline(always)]
fn n_shared(a: &[u64], b: &[u64]) -> u64 {
    let mut count = 0;
    for (a, b) in a.iter().zip(b) {
        count += u64::from((a & b).count_ones());
    }
    count
}
