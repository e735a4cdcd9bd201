//! Batches of Kemeny or weak-order problems, shared over threads and a time limit.
//!
//! Both minimise the sum of `preferences[j, i]` over the pairs with i strictly before j.

use std::time::Instant;

use super::budget::{Budget, has_passed, share_of_time};
use super::problem::Solver;
use super::settings::{Layout, Settings, Solution};
use crate::checks::{ensure_shape, finite_rows};
use crate::error::ensure;
use crate::memory::collected;
use crate::ranking::n_pairs;
use crate::{Result, Runner};

/// The solvers keep several K × K tables, and their last resort must still be quick.
pub const MAX_ORDERING_ITEMS: usize = 5000;

/// Solves each problem of `k` items, and writes its dense positions, from 1, to `ranks`.
pub fn solve_orderings(
    problems: &[f64],
    k: usize,
    settings: Settings,
    ranks: &mut [i64],
    runner: &Runner,
) -> Result<Vec<Solution>> {
    let deadline = (settings.time_limit).and_then(|limit| Instant::now().checked_add(limit));
    ensure!(
        (2..=MAX_ORDERING_ITEMS).contains(&k),
        "the Kemeny and weak-order solvers take 2 to {MAX_ORDERING_ITEMS} items, got {k}"
    );
    let width = match settings.layout {
        Layout::Matrix => k * k,
        Layout::Margins => n_pairs(k) as usize,
        Layout::OffDiagonal => k * (k - 1),
    };
    let n_problems = finite_rows(problems, width, runner)?;
    ensure_shape(ranks, n_problems, k)?;
    let mut solutions = collected((0..n_problems).map(|_| None::<Solution>))?;

    // Under a time limit, each problem first gets an equal share. The unproved ones then share the
    // rest.
    for pass in 0..=usize::from(deadline.is_some() && n_problems > 1) {
        let is_open = |solution: &Option<Solution>| !solution.is_some_and(|s| s.optimal);
        let rows = problems.chunks(width).zip(ranks.chunks_mut(k));
        let mut open = collected(rows.zip(&mut solutions))?;
        open.retain(|(_, solution)| is_open(solution));
        let n_open = open.len();
        runner.for_rows(&mut open, 1, 10 * k * k * k, |solver: &mut Solver, index, task| {
            let ((values, ranks), solution) = &mut task[0];
            if pass > 0 && has_passed(deadline) {
                return Ok(());
            }
            let turns = (n_open - index).div_ceil(runner.threads());
            let mut budget = Budget::new(settings.work, share_of_time(deadline, turns), runner);
            let mut found = solver.solve(values, k, &settings, &mut budget)?;
            let earlier = solution.filter(|_| !found.optimal);
            match earlier {
                Some(earlier) if earlier.cost <= found.cost => found.cost = earlier.cost,
                _ => ranks.copy_from_slice(&solver.ranks),
            }
            if let Some(earlier) = earlier {
                found.lower_bound = found.lower_bound.max(earlier.lower_bound).min(found.cost);
            }
            **solution = Some(found);
            Ok(())
        })?;
    }
    collected(solutions.into_iter().map(Option::unwrap_or_default))
}
