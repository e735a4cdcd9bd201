//! The best ranking with ties, for one strongly connected block.

mod local_search;
mod subsets;

use super::block::{Block, Outcome};
use super::budget::Budget;
use crate::Result;
use crate::memory::reserve;
use local_search::LocalSearch;

/// Up to this size the dynamic program is too quick to need a budget.
const ALWAYS_SUBSETS: usize = 6;

pub(super) fn solve(block: &Block, budget: &mut Budget) -> Result<Outcome> {
    let n = block.n;
    let mut search = LocalSearch::new(block, budget)?;
    if n > 12 {
        // These few kicks improve the incumbent, which prunes far more of the dynamic program than
        // they cost.
        search.iterate(2 * n, 0.0, budget);
    }
    if search.best_cost == 0 {
        return Ok(block.outcome(search.best, 0.0));
    }
    if n <= subsets::MAX_ITEMS {
        let within = |work| n <= ALWAYS_SUBSETS || budget.spend(work);
        if let Some(ranks) = subsets::solve(block, &search.best, within)? {
            return Ok(block.outcome(ranks, f64::INFINITY));
        }
    }
    let bound = budget.with_share(2, |share| pack_triples(block, share))? as f64;
    search.iterate(500 * n, bound, budget);
    Ok(block.outcome(search.best, bound))
}

/// A lower bound from packing triples. No weak order has i ≤ j ≤ k < i, so it must make one of the
/// choices that break that cycle. The least of their regrets is added to the bound, and subtracted
/// from each of them.
fn pack_triples(block: &Block, budget: &mut Budget) -> Result<i64> {
    let n = block.n;
    let mut before = Vec::new();
    let mut tie = Vec::new();
    reserve(&mut before, n * n)?;
    reserve(&mut tie, n * n)?;
    for i in 0..n {
        if !budget.spend(n) {
            return Ok(0);
        }
        before.extend_from_slice(block.before(i));
        tie.extend_from_slice(block.tie(i));
    }
    let mut bound = 0;
    for (i, k) in (0..n).flat_map(|i| (0..n).map(move |k| (i, k))) {
        let tied = i.min(k) * n + i.max(k);
        if before[i * n + k].min(tie[tied]) == 0 {
            continue;
        }
        if !budget.spend(2 * n) {
            break;
        }
        for j in 0..n {
            let breaks = [j * n + i, k * n + j, i * n + k];
            let charge = breaks.iter().fold(tie[tied], |least, &at| least.min(before[at]));
            breaks.iter().for_each(|&at| before[at] -= charge);
            tie[tied] -= charge;
            bound += charge;
        }
    }
    Ok(bound)
}
