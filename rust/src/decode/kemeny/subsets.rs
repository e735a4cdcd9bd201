//! Dynamic programming over subsets, in O(n · 2ⁿ).
//!
//! The least cost of a set is, over its possible first items, the cost of the rest plus the regret
//! of putting that item before them. That regret is read from tables of the mask's two halves.

use crate::Result;
use crate::decode::block::{Block, members, subset_sums};
use crate::memory::filled;

/// The table then takes 128 MB.
pub(super) const MAX_ITEMS: usize = 24;

/// What [`solve`] costs, if it is possible.
pub(super) fn work(n: usize) -> Option<u64> {
    (n <= MAX_ITEMS).then(|| (n as u64) << n)
}

/// An optimal order, unless `may_spend` refuses some of the work.
pub(super) fn solve(
    block: &Block,
    mut may_spend: impl FnMut(usize) -> bool,
) -> Result<Option<Vec<u32>>> {
    let n = block.n;
    let low_bits = n / 2;
    let n_low = 1 << low_bits;
    let n_high = 1 << (n - low_bits);
    let mut halves = filled(n * (n_low + n_high), 0)?;
    for (item, table) in halves.chunks_mut(n_low + n_high).enumerate() {
        let (low, high) = block.before(item).split_at(low_bits);
        subset_sums(low.iter().copied(), table);
        subset_sums(high.iter().copied(), &mut table[n_low..]);
    }
    let with_first = |least: &[i64], set: usize, item: usize| {
        let table = item * (n_low + n_high);
        let regret = halves[table + set % n_low] + halves[table + n_low + (set >> low_bits)];
        least[set ^ 1 << item] + regret
    };

    let mut least = Vec::new();
    crate::memory::reserve(&mut least, 1 << n)?;
    least.push(0);
    for set in 1..1usize << n {
        if set % n_low == 0 && !may_spend(n * n_low) {
            return Ok(None);
        }
        let costs = members(set).map(|item| with_first(&least, set, item));
        least.push(costs.fold(i64::MAX, i64::min));
    }

    let mut set = (1 << n) - 1;
    let next = || {
        let first = members(set).find(|&item| with_first(&least, set, item) == least[set])?;
        set ^= 1 << first;
        Some(first as u32)
    };
    Ok(Some(std::iter::from_fn(next).collect()))
}
