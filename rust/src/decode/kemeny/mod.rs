//! The exact Kemeny decoder, for one strongly connected block.
//!
//! Small blocks go to a dynamic program. The rest go to branch and bound, which shares its budget
//! with simulated annealing, so that a search that cannot finish still has a good order to give.

mod anneal;
mod branch;
mod orders;
mod relaxation;
mod separation;
mod subsets;

use super::block::{Block, Outcome};
use super::budget::{Budget, scattered};
use super::settings::Engine;
use crate::error::ensure;
use crate::simd::Backend;
use crate::{Result, Runner};
use anneal::Annealer;
use branch::Search;
use orders::{Orders, ranks_of};

/// Up to this size the dynamic program is fastest, and too quick to need a budget.
const ALWAYS_SUBSETS: usize = 10;
/// After this much work, about half a second, a search that is far from finishing hands most of the
/// budget to annealing. Any sooner, its progress cannot be judged.
const PATIENCE: u64 = 500_000_000;

pub(super) fn solve(
    block: &Block,
    engine: Engine,
    backend: Backend,
    budget: &mut Budget,
) -> Result<Outcome> {
    let n = block.n;
    let runner = budget.runner;
    let proved =
        |order: &[u32]| Ok(block.outcome(canonical_ranks(block, order, runner)?, f64::INFINITY));
    if engine == Engine::SubsetProgram || engine == Engine::Kemeny && n <= ALWAYS_SUBSETS {
        ensure!(n <= subsets::MAX_ITEMS, "{n} items have too many subsets");
        let within = |work| n <= ALWAYS_SUBSETS || budget.spend(work);
        if let Some(order) = subsets::solve(block, within)? {
            return proved(&order);
        }
    }

    let mut orders = Orders::new(block, budget)?;
    // Charge for setting up the tables, which is slow once they outgrow the cache.
    if !budget.spend(scattered(n, 640, 0, 60) * n * n) {
        return Ok(block.outcome(ranks_of(&orders.best), 0.0));
    }
    let mut search = Search::new(block, backend, runner)?;
    let mut annealer = Annealer::new(&orders);
    // The bound is weak on some tournaments, so switch to the dynamic program once the search has
    // cost as much as that would.
    let mut switch_at = (engine == Engine::Kemeny).then(|| subsets::work(n)).flatten();
    let mut searched = 0;
    let mut annealed = 0;
    while !search.is_finished() && !budget.is_over() {
        let before = budget.spent();
        if switch_at.take_if(|work| searched >= *work).is_some() {
            if let Some(order) = subsets::solve(block, |work| budget.spend(work))? {
                return proved(&order);
            }
            continue;
        }
        // The less promising method still gets a fifth of the work, which bounds the cost of a
        // wrong guess.
        let hopeless = searched > PATIENCE && search.is_hopeless(orders.best_cost);
        let allowance = if hopeless { 4 * searched } else { searched / 4 };
        if annealed + annealer.least_work() < allowance {
            annealer.advance(&mut orders, budget);
            annealed += budget.spent() - before;
        } else {
            search.advance(&mut orders, budget)?;
            searched += budget.spent() - before;
        }
    }
    if search.is_finished() {
        return proved(&orders.best);
    }
    Ok(block.outcome(ranks_of(&orders.best), search.lower_bound()))
}

/// Among the orders that agree with this one on every pair with a non-zero margin, the one that
/// puts low-numbered items first. Without this, rounding in the input could change which one is
/// returned.
fn canonical_ranks(block: &Block, order: &[u32], runner: &Runner) -> Result<Vec<u32>> {
    let n = block.n;
    let mut ranks = ranks_of(order);
    let has_margin = |i: usize, j: usize| block.before(i)[j] != block.before(j)[i];
    let mut waiting_for = vec![0; n];
    runner.for_pairs(n, |i, j| {
        waiting_for[if ranks[i] < ranks[j] { j } else { i }] += i32::from(has_margin(i, j));
    })?;
    let mut rank = 0;
    while let Some(next) = waiting_for.iter().position(|&count| count == 0) {
        runner.check_row(rank, n)?;
        (ranks[next], rank) = (rank as u32, rank + 1);
        // Placed items go below zero, and stay there.
        waiting_for[next] = -1;
        (0..n).for_each(|j| waiting_for[j] -= i32::from(has_margin(next, j)));
    }
    Ok(ranks)
}
