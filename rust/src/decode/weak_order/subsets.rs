//! Dynamic programming over the set of items placed so far, one bucket at a time: O(3ⁿ) at worst.
//!
//! A set's cost covers every pair that touches it. Regrets are never negative, so a set that
//! already costs as much as the incumbent is not extended, and on real data most are not.

use crate::Result;
use crate::decode::block::{Block, members, subset_sums};
use crate::memory::{filled, reserve};

/// The tables then take about 120 MB.
pub(super) const MAX_ITEMS: usize = 22;

/// Optimal ranks, unless `may_spend` refuses some of the work.
pub(super) fn solve(
    block: &Block,
    incumbent: &[u32],
    mut may_spend: impl FnMut(usize) -> bool,
) -> Result<Option<Vec<u32>>> {
    let all = (1usize << block.n) - 1;
    if !may_spend(12 * all) {
        return Ok(None);
    }
    let mut sums = filled(all + 1, 0)?;
    let inner = inner_costs(block, &mut sums)?;
    let limit = block.cost(incumbent);
    let mut least = filled(all + 1, limit)?;
    let mut last_bucket = filled(all + 1, 0u32)?;
    least[0] = 0;
    for placed in 0..all {
        let cost = least[placed];
        let rest = all ^ placed;
        if cost >= limit {
            continue;
        }
        let n_buckets = 1 << rest.count_ones();
        if !may_spend(3 * n_buckets + 100) {
            return Ok(None);
        }
        let before_rest = |i: usize| members(rest).map(|j| block.before(i)[j]).sum();
        subset_sums(members(rest).map(before_rest), &mut sums);
        // The subsets of `rest`, in the order of `sums`.
        let mut bucket = 0usize;
        for before_rest in &sums[1..n_buckets] {
            bucket = bucket.wrapping_sub(rest) & rest;
            let extended = cost + before_rest + inner[bucket];
            if extended < limit && extended < least[placed | bucket] {
                least[placed | bucket] = extended;
                last_bucket[placed | bucket] = bucket as u32;
            }
        }
    }
    if least[all] == limit {
        return Ok(Some(incumbent.to_vec()));
    }
    let (mut ranks, mut placed) = (vec![0; block.n], all);
    while placed != 0 {
        members(all ^ placed).for_each(|later| ranks[later] += 1);
        placed ^= last_bucket[placed] as usize;
    }
    Ok(Some(ranks))
}

/// For each bucket: the regret of its ties, less that of its items being before one another,
/// which the sums against the whole rest include.
fn inner_costs(block: &Block, sums: &mut [i64]) -> Result<Vec<i64>> {
    let mut inner = vec![0];
    reserve(&mut inner, sums.len() - 1)?;
    for i in 0..block.n {
        let pair = |j: usize| block.tie(i)[j] - block.before(i)[j] - block.before(j)[i];
        subset_sums((0..i).map(pair), sums);
        inner.extend_from_within(..);
        for (cost, sum) in inner[1 << i..].iter_mut().zip(&*sums) {
            *cost += sum;
        }
    }
    Ok(inner)
}
