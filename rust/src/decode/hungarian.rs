//! The linear assignment problem by shortest augmenting paths (Jonker and Volgenant 1987).
//!
//! `prices` are the paper's column duals v. Row duals are implied: an assigned row always holds
//! a column of least `cost − price`. Every scan covers a whole row without branches, so that it
//! vectorises.

use super::overflow_guard;
use crate::checks::{all_finite, ensure_shape};
use crate::error::ensure;
use crate::memory::{collected, refill};
use crate::simd::{Backend, lesser};
use crate::{Result, Runner};

const FREE: usize = usize::MAX;
const LANES: usize = 8;

/// For each `k` × `k` matrix, each row's column at the least total cost, or greatest if `maximize`.
pub fn solve_assignments(
    costs: &[f64],
    k: usize,
    maximize: bool,
    columns: &mut [i64],
    runner: &Runner,
) -> Result<()> {
    ensure!(k > 0, "a problem needs at least one row");
    ensure_shape(costs, columns.len() / k, k * k)?;
    ensure_shape(columns, columns.len() / k, k)?;
    let backend = Backend::current()?;
    runner.for_rows(columns, k, 10 * k * k, |solver: &mut Solver, index, out| {
        let costs = &costs[index * k * k..][..k * k];
        backend.vectorize(
            #[inline(always)]
            || {
                // Checked here, in parallel, because easy problems take little longer than reading them.
                ensure!(all_finite(costs), "problem {index} holds NaN or infinity");
                let factor = overflow_guard(costs) * if maximize { -1.0 } else { 1.0 };
                let scaled;
                let mut costs = costs;
                if factor != 1.0 {
                    scaled = collected(costs.iter().map(|cost| cost * factor))?;
                    costs = &scaled;
                }
                solver.solve(costs, k, runner)
            },
        )?;
        for (slot, &column) in out.iter_mut().zip(&solver.column_of) {
            *slot = column as i64;
        }
        Ok(())
    })
}

#[derive(Default)]
struct Solver {
    prices: Vec<f64>,
    column_of: Vec<usize>,
    row_of: Vec<usize>,
    free_columns: Vec<usize>,
    /// The prices, with −∞ for the columns that the present search has settled.
    open_prices: Vec<f64>,
    distances: Vec<f64>,
    steps: Vec<Step>,
}

/// The search reached `row` at `base`, and then settled `column` at `distance`.
#[derive(Clone, Copy)]
struct Step {
    row: usize,
    base: f64,
    column: usize,
    distance: f64,
}

impl Solver {
    #[inline(always)]
    fn solve(&mut self, costs: &[f64], k: usize, runner: &Runner) -> Result<()> {
        self.reduce_columns(costs, k)?;
        for row in 0..k {
            if self.column_of[row] == FREE {
                if k > 100 {
                    runner.check()?;
                }
                self.search(costs, k, row)?;
                self.augment(costs, k);
            }
        }
        Ok(())
    }

    /// Prices each column at its least cost, and gives it to that row if the row is free.
    #[inline(always)]
    fn reduce_columns(&mut self, costs: &[f64], k: usize) -> Result<()> {
        refill(&mut self.prices, k, f64::INFINITY)?;
        refill(&mut self.row_of, k, 0)?;
        refill(&mut self.column_of, k, FREE)?;
        for (row, line) in costs.chunks_exact(k).enumerate() {
            for ((price, owner), &cost) in self.prices.iter_mut().zip(&mut self.row_of).zip(line) {
                let cheaper = usize::from(cost < *price).wrapping_neg();
                *owner = *owner & !cheaper | row & cheaper;
                *price = lesser(cost, *price);
            }
        }
        self.free_columns.clear();
        for (column, owner) in self.row_of.iter_mut().enumerate() {
            if self.column_of[*owner] == FREE {
                self.column_of[*owner] = column;
            } else {
                *owner = FREE;
                self.free_columns.push(column);
            }
        }
        Ok(())
    }

    /// Dijkstra's search from a free row to the nearest free column.
    #[inline(always)]
    fn search(&mut self, costs: &[f64], k: usize, mut row: usize) -> Result<()> {
        self.open_prices.clone_from(&self.prices);
        refill(&mut self.distances, k, f64::INFINITY)?;
        self.steps.clear();
        let mut base = 0.0;
        loop {
            let line = &costs[row * k..][..k];
            let distance = relax(&mut self.distances, line, &self.open_prices, base);
            ensure!(distance.is_finite(), "another thread changed the costs during the call");
            // Among equally near columns a free one ends the search, which matters with many ties.
            let is_nearest = |&column: &usize| self.distances[column] == distance;
            let free = self.free_columns.iter().position(is_nearest);
            let column = match free {
                Some(at) => self.free_columns.remove(at),
                None => position_of(&self.distances, distance),
            };
            self.steps.push(Step { row, base, column, distance });
            if free.is_some() {
                return Ok(());
            }
            self.distances[column] = f64::INFINITY;
            self.open_prices[column] = f64::NEG_INFINITY;
            row = self.row_of[column];
            base = distance - (costs[row * k + column] - self.prices[column]);
        }
    }

    /// Shifts the rows along the path, and updates the prices. The search keeps no predecessors:
    /// the few that are needed are found again as the step that gave a column its distance.
    #[inline(always)]
    fn augment(&mut self, costs: &[f64], k: usize) {
        let last = self.steps.len() - 1;
        let mut end = last;
        loop {
            let Step { column, distance, .. } = self.steps[end];
            let via = |s: &Step| s.base + (costs[s.row * k + column] - self.prices[column]);
            let earlier = self.steps[..end].iter().position(|s| via(s) == distance);
            let from = earlier.unwrap_or(end);
            self.row_of[column] = self.steps[from].row;
            self.column_of[self.steps[from].row] = column;
            let Some(before) = from.checked_sub(1) else {
                break;
            };
            end = before;
        }
        for step in &self.steps {
            self.prices[step.column] += step.distance - self.steps[last].distance;
        }
    }
}

/// Lowers the distances by way of one row, and returns the least.
#[inline(always)]
fn relax(distances: &mut [f64], costs: &[f64], prices: &[f64], base: f64) -> f64 {
    let (distances, last_distances) = distances.as_chunks_mut::<LANES>();
    let (costs, last_costs) = costs.as_chunks::<LANES>();
    let (prices, last_prices) = prices.as_chunks::<LANES>();
    let mut least = [f64::INFINITY; LANES];
    for ((distances, costs), prices) in distances.iter_mut().zip(costs).zip(prices) {
        *distances = std::array::from_fn(|l| lesser(base + (costs[l] - prices[l]), distances[l]));
        least = std::array::from_fn(|l| lesser(distances[l], least[l]));
    }
    let [a, b, c, d] = std::array::from_fn(|l| lesser(least[l], least[l + 4]));
    let mut least = lesser(lesser(a, c), lesser(b, d));
    for ((distance, cost), price) in last_distances.iter_mut().zip(last_costs).zip(last_prices) {
        *distance = lesser(base + (cost - price), *distance);
        least = lesser(*distance, least);
    }
    least
}

#[inline(always)]
fn position_of(values: &[f64], wanted: f64) -> usize {
    let lacks = |chunk: &&[f64; 16]| !chunk.iter().fold(false, |has, &x| has | (x == wanted));
    let start = 16 * values.as_chunks().0.iter().take_while(lacks).count();
    start + values[start..].iter().take_while(|&&x| x != wanted).count()
}
