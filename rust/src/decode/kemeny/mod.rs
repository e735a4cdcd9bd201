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
use super::budget::Budget;
use super::ordering::Engine;
use crate::Result;
use crate::error::ensure;
use crate::simd::Backend;
use anneal::Annealer;
use branch::Search;
use orders::{Orders, ranks_of};

/// Up to this size the dynamic program is fastest, and too quick to need a budget.
const ALWAYS_SUBSETS: usize = 10;
/// A search that has spent this much and is nowhere near its end gives most work to annealing.
const PATIENCE: u64 = 500_000_000;

pub(super) fn solve(
    block: &Block,
    engine: Engine,
    backend: Backend,
    budget: &mut Budget,
) -> Result<Outcome> {
    let n = block.n;
    let proved = |order: &[u32]| block.outcome(ranks_of(order), f64::INFINITY);
    if engine == Engine::SubsetProgram || engine == Engine::Kemeny && n <= ALWAYS_SUBSETS {
        ensure!(n <= subsets::MAX_ITEMS, "{n} items have too many subsets");
        let within = |work| n <= ALWAYS_SUBSETS || budget.spend(work);
        if let Some(order) = subsets::solve(block, within)? {
            return Ok(proved(&order));
        }
    }

    let mut orders = Orders::new(block, budget)?;
    if budget.is_over() {
        return Ok(block.outcome(ranks_of(&orders.best), 0.0));
    }
    let mut search = Search::new(block, backend)?;
    let mut annealer = Annealer::new(&orders);
    // Some tournaments defeat the bound, so switch once the search has cost what the program would.
    let mut switch_at = (engine == Engine::Kemeny).then(|| subsets::work(n)).flatten();
    let (mut searched, mut annealed) = (0, 0);
    while !search.is_finished() && !budget.is_over() {
        let before = budget.spent();
        if switch_at.take_if(|work| searched >= *work).is_some() {
            if let Some(order) = subsets::solve(block, |work| budget.spend(work))? {
                return Ok(proved(&order));
            }
            continue;
        }
        let hopeless = searched > PATIENCE && search.is_hopeless();
        let allowance = if hopeless { 4 * searched } else { searched / 4 };
        if annealed + annealer.least_work() < allowance {
            annealer.advance(&mut orders, budget);
            annealed += budget.spent() - before;
        } else {
            search.advance(&mut orders, budget)?;
            searched += budget.spent() - before;
        }
    }
    Ok(block.outcome(ranks_of(&orders.best), search.lower_bound()))
}
