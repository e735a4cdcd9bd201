//! Counts the pairs of items that two rankings order differently.
//!
//! One pair of rankings reduces to the inversions of a sequence (Knight 1966), which [`Counter`]
//! counts in O(K log K). Many short rankings are compared faster as packed bits.

pub(crate) mod fenwick;
mod merge;
pub(crate) mod packed;
mod pairs;
pub(crate) mod wide_fenwick;

pub use pairs::{PAIR_COUNT_FIELDS, count_pairs_by_row};
pub(crate) use pairs::{PairCounter, PairCounts};

use crate::simd::Backend;
use crate::{Result, Runner};
use fenwick::Fenwick;
use wide_fenwick::WideFenwick;

/// A way to count the inversions of one sequence.
#[derive(Clone, Copy, Debug)]
pub enum Method {
    /// A binary Fenwick tree.
    Fenwick,
    /// A 16-way Fenwick tree over 64-bit leaves. `cargo bench` finds it fastest at every length,
    /// so it is the one that the Kendall kernel and the metrics use.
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
