//! Counts the subsets that two rankings order alike. They are the increasing subsequences of one
//! ranking's positions, read in the other's order. Each pass with a Fenwick tree extends them by
//! one item.

use super::gram::{Tile, TileKernel};
use crate::error::ensure;
use crate::inversions::fenwick::Fenwick;
use crate::memory::tabulate;
use crate::{Batch, Ranking, Result, Runner};

pub(super) struct Subsets {
    pub k: usize,
    pub order: u32,
}

/// Refuses sizes at which a count, final or on the way, could overflow.
pub(super) fn ensure_countable(k: usize, order: usize) -> Result<()> {
    ensure!(
        (2..=k).contains(&order),
        "order must be from 2 to {k}, the number of items; got {order}"
    );
    let factors = (0..order.min(k / 2)).map(|taken| (k - taken) as f64 / (taken + 1) as f64);
    ensure!(
        factors.product::<f64>() < 1e300,
        "order {order} on {k} items counts over 1e300 subsets, too many for float64; \
         use a smaller order"
    );
    Ok(())
}

impl TileKernel for Subsets {
    type Row = Ranking;

    fn row_bytes(&self) -> usize {
        8 * self.k + 96
    }

    fn value_nanos(&self) -> f64 {
        10.0 * self.k as f64 * f64::from(self.order)
    }

    fn prepare(&self, batch: &Batch, row: usize, runner: &Runner) -> Result<Ranking> {
        let ranking = batch.ranking(row, runner)?;
        ranking.ensure_full()?;
        Ok(ranking)
    }

    fn fill(&self, tile: Tile<Ranking>) -> Result<()> {
        let runner = tile.runner;
        let mut tree = Fenwick::default();
        let mut ending_here = Vec::new();
        tile.fill_pairs(|x, y| {
            tabulate(&mut ending_here, self.k, |_| 1.0, runner)?;
            for pass in 1..self.order as usize {
                tree.reset(self.k, runner)?;
                for (p, (&item, count)) in x.order.iter().zip(&mut ending_here).enumerate() {
                    [*count] = tree.add(y.places[item as usize] as usize, [*count]);
                    runner.check_at(p)?;
                }
                runner.check_row(pass, self.k)?;
            }
            Ok(ending_here.iter().sum())
        })
    }
}
