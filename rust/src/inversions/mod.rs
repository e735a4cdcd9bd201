//! Counts the pairs of items that two rankings order differently.
//!
//! One pair of rankings reduces to the inversions of a sequence (Knight 1966), which [`Counter`]
//! counts in O(K log K). Many rankings are compared faster side by side: short ones as `packed`
//! bits, long ones by a merge sort across the `lanes` of a vector, those with heavy ties by
//! their contingency `table`, and those with a few levels by bit `planes`.

pub(crate) mod fenwick;
pub(crate) mod lanes;
mod merge;
pub(crate) mod packed;
mod pairs;
pub(crate) mod planes;
pub(crate) mod table;
pub(crate) mod wide_fenwick;

pub use pairs::{PAIR_COUNT_FIELDS, count_pairs_by_row};
pub(crate) use pairs::{PairCounter, PairCounts};

use crate::simd::Backend;
use crate::{Result, Runner};
use fenwick::Fenwick;
use wide_fenwick::WideFenwick;

/// Takes the counts of two rankings, with the index of each in its set.
pub(crate) type Emit<'a> = &'a mut dyn FnMut(usize, usize, PairCounts) -> Result<()>;

/// A way to count the inversions of one sequence.
#[derive(Clone, Copy, Debug)]
pub enum Method {
    /// A binary Fenwick tree.
    Fenwick,
    /// A 16-way Fenwick tree over 64-bit leaves. `cargo bench` finds it fastest at every length,
    /// so it is the one that counts a single pair of rankings.
    WideFenwick,
    MergeSort,
}

/// Working memory for counting inversions.
#[derive(Default)]
pub struct Counter {
    fenwick: Fenwick<1>,
    wide: WideFenwick,
    spare: Vec<u32>,
}

impl Counter {
    /// The number of i < j with `sequence[i] > sequence[j]`. It may reorder the sequence.
    ///
    /// # Panics
    /// The values must be distinct and below `bound`.
    pub fn count(
        &mut self,
        sequence: &mut [u32],
        bound: usize,
        method: Method,
        backend: Backend,
        runner: &Runner,
    ) -> Result<u64> {
        match method {
            Method::Fenwick => self.fenwick.count_inversions(sequence, bound, runner),
            Method::WideFenwick => self.wide.count_inversions(sequence, bound, backend, runner),
            Method::MergeSort => merge::count_inversions(sequence, &mut self.spare),
        }
    }
}
