//! The sweep behind the weighted kernels when rankings have ties.
//!
//! A *cell* is the set of items in one bucket of `x` and one bucket of `y`. Its items are
//! interchangeable, so the mean over all ways to break the ties is a sum over cells.

use std::ops::Range;

use crate::inversions::fenwick::Fenwick;
use crate::memory::{collected, reserve, tabulate};
use crate::sort::sort;
use crate::{Ranking, Result, Runner};

/// Sums of 1, a, b and a·b over items, where a and b are an item's weights in `x` and `y`.
pub(super) type Moments = [f64; 4];

/// A complete ranking with its buckets numbered.
#[derive(Default)]
pub(super) struct Bucketed {
    pub order: Vec<u32>,
    /// The number of each item's bucket.
    pub bucket_of: Vec<u32>,
    /// The position after each bucket.
    ends: Vec<u32>,
}

impl Bucketed {
    pub(super) fn new(ranking: Ranking, runner: &Runner) -> Result<Self> {
        ranking.ensure_complete()?;
        if ranking.is_full() {
            let ends = collected(1..ranking.n_items() as u32 + 1)?;
            return Ok(Self { order: ranking.order, bucket_of: ranking.places, ends });
        }
        let mut ends = Vec::new();
        reserve(&mut ends, ranking.n_items())?;
        for bucket in ranking.buckets(runner) {
            ends.push(bucket?.end as u32);
        }
        let mut numbered = Self { order: ranking.order, bucket_of: ranking.places, ends };
        for bucket in 0..numbered.n_buckets() {
            runner.check_over(&numbered.positions(bucket))?;
            for &item in &numbered.order[numbered.positions(bucket)] {
                numbered.bucket_of[item as usize] = bucket as u32;
            }
        }
        Ok(numbered)
    }

    #[inline(always)]
    pub(super) fn n_buckets(&self) -> usize {
        self.ends.len()
    }

    pub(super) fn is_full(&self) -> bool {
        self.n_buckets() == self.order.len()
    }

    #[inline(always)]
    pub(super) fn positions(&self, bucket: usize) -> Range<usize> {
        let start = bucket.checked_sub(1).map_or(0, |before| self.ends[before]);
        start as usize..self.ends[bucket] as usize
    }
}

pub(super) struct Cell {
    pub x_bucket: usize,
    pub y_bucket: usize,
    pub size: f64,
    /// The items strictly ahead of the cell in both rankings.
    pub ahead: Moments,
    /// The items tied with it in `x` and ahead of it in `y`.
    pub tied_in_x: Moments,
    pub tied_in_y: Moments,
}

#[derive(Default)]
pub(super) struct CellSweep {
    tree: Fenwick<4>,
    /// For each bucket of `y`, the items of it that the sweep has passed.
    passed: Vec<Moments>,
    y_buckets: Vec<u32>,
    cells: Vec<(usize, f64)>,
}

impl CellSweep {
    /// The sum, over items, of the value of their cell. `weights` gives a and b for two buckets.
    #[inline(always)]
    pub(super) fn sum(
        &mut self,
        x: &Bucketed,
        y: &Bucketed,
        weights: impl Fn(usize, usize) -> (f64, f64),
        value: impl Fn(&Cell) -> f64,
        runner: &Runner,
    ) -> Result<f64> {
        self.tree.reset(y.n_buckets(), runner)?;
        tabulate(&mut self.passed, y.n_buckets(), |_| [0.0; 4], runner)?;
        let mut total = 0.0;
        for x_bucket in 0..x.n_buckets() {
            runner.check_over(&x.positions(x_bucket))?;
            self.list_cells(x, y, x_bucket, runner)?;
            let mut tied_in_x = [0.0; 4];
            for (step, &(y_bucket, size)) in self.cells.iter().enumerate() {
                runner.check_at(step)?;
                let (a, b) = weights(x_bucket, y_bucket);
                let own = [size, size * a, size * b, size * a * b];
                let not_behind = self.tree.add(y_bucket, own);
                let tied_in_y = &mut self.passed[y_bucket];
                total += size
                    * value(&Cell {
                        x_bucket,
                        y_bucket,
                        size,
                        ahead: std::array::from_fn(|m| not_behind[m] - tied_in_x[m]),
                        tied_in_x,
                        tied_in_y: *tied_in_y,
                    });
                for m in 0..4 {
                    tied_in_x[m] += own[m];
                    tied_in_y[m] += own[m];
                }
            }
        }
        Ok(total)
    }

    /// Lists the cells of one bucket of `x`, by their bucket in `y`, with their sizes.
    #[inline(always)]
    fn list_cells(
        &mut self,
        x: &Bucketed,
        y: &Bucketed,
        x_bucket: usize,
        runner: &Runner,
    ) -> Result<()> {
        let items = &x.order[x.positions(x_bucket)];
        self.cells.clear();
        reserve(&mut self.cells, items.len())?;
        if x_bucket + 1 == x.n_buckets() {
            // The last bucket is whatever is left, so a top-k list's long tail is never read.
            let left = |b: usize| (b, y.positions(b).len() as f64 - self.passed[b][0]);
            for buckets in runner.strides(y.n_buckets()) {
                self.cells.extend(buckets?.map(left).filter(|cell| cell.1 > 0.0));
            }
            return Ok(());
        }
        self.y_buckets.clear();
        reserve(&mut self.y_buckets, items.len())?;
        let y_buckets = items.iter().map(|&item| y.bucket_of[item as usize]);
        self.y_buckets.extend(y_buckets);
        sort(&mut self.y_buckets, runner)?;
        for run in self.y_buckets.chunk_by(|a, b| a == b) {
            runner.check_at(self.cells.len())?;
            self.cells.push((run[0] as usize, run.len() as f64));
        }
        Ok(())
    }
}
