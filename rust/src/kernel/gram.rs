//! The tiled, threaded driver that every kernel goes through.
//!
//! Rankings are prepared a block at a time, which bounds memory. A pair of blocks is cut into
//! tiles, which threads fill in place. A symmetric matrix is filled above the diagonal and mirrored.

use std::ops::Range;

use super::mirror::mirror;
use super::{Options, Pairs};
use crate::checks::ensure_shape;
use crate::memory::collected;
use crate::parallel::spans;
use crate::simd::Backend;
use crate::{Batch, Ranking, Result, Runner};

/// Memory for the prepared rankings of one block. Two blocks are alive at once.
const BLOCK_BYTES: usize = 72 << 20;
/// Short rankings stop here, as each row also takes a slice of the output and small allocations.
const BLOCK_ROWS: usize = 1 << 15;
/// A tile's 32-bit counts then fit the second-level cache, and packing is a tenth of its work.
const TILE_SIDE: usize = 512;
/// Below this many nanoseconds a value, computing the lower triangle beats mirroring the upper.
const MIRROR_NANOS: f64 = 1.0;
/// Values this slow gain nothing from large tiles, and small ones keep the threads level.
const SLOW_NANOS: f64 = 25_000.0;

pub(super) trait TileKernel: Sync {
    /// What is worked out once for each ranking.
    type Row: Send + Sync + Default;

    fn row_bytes(&self) -> usize;
    /// About how long one value takes.
    fn value_nanos(&self) -> f64;
    /// Tiles are not cut smaller than this for the sake of threads, as it would leave lanes empty.
    fn least_side(&self, _: Backend) -> usize {
        1
    }
    fn prepare(&self, ranking: Ranking, runner: &Runner) -> Result<Self::Row>;
    /// Sets each of the tile's values, divided by `options.divisor`.
    fn fill(&self, tile: Tile<Self::Row>) -> Result<()>;
}

pub(super) struct Tile<'a, Row> {
    pub x: &'a [Row],
    pub y: &'a [Row],
    /// `x` is `y`, and values below the diagonal need not be filled.
    pub upper: bool,
    /// For each of `x`, its values against `y`.
    pub values: Vec<&'a mut [f64]>,
    pub options: Options,
    pub runner: &'a Runner<'a>,
    value_nanos: f64,
}

impl<Row> Tile<'_, Row> {
    /// Fills the tile one pair at a time.
    #[inline(always)]
    pub(super) fn fill_pairs(self, mut value: impl FnMut(&Row, &Row) -> Result<f64>) -> Result<()> {
        let mut unchecked_nanos = 0.0;
        for (i, row) in self.values.into_iter().enumerate() {
            let first = if self.upper { i } else { 0 };
            for (slot, y) in row[first..].iter_mut().zip(&self.y[first..]) {
                *slot = value(&self.x[i], y)? / self.options.divisor;
                unchecked_nanos += self.value_nanos;
                if unchecked_nanos > 1e6 {
                    unchecked_nanos = 0.0;
                    self.runner.check()?;
                }
            }
        }
        Ok(())
    }
}

#[derive(Clone, Copy)]
pub(super) struct Job<'a> {
    pub pairs: Pairs<'a>,
    pub options: Options,
    pub runner: &'a Runner<'a>,
}

impl Job<'_> {
    pub(super) fn run<K: TileKernel>(&self, kernel: &K, out: &mut [f64]) -> Result<()> {
        let [x, y] = self.pairs.sides();
        if let Pairs::Diagonal(_) = self.pairs {
            return x.map_rows(out, 1, self.runner, |(), ranking, out| {
                let row = [kernel.prepare(ranking.clone(), self.runner)?];
                self.fill_blocks(kernel, &row, &row, true, vec![out])
            });
        }
        let width = y.n_rows();
        ensure_shape(out, x.n_rows(), width)?;
        let block_rows = (BLOCK_BYTES / kernel.row_bytes()).clamp(1, BLOCK_ROWS);
        let within = matches!(self.pairs, Pairs::Within(_));
        let mirrored = within && kernel.value_nanos() > MIRROR_NANOS;
        for rows in spans(0..x.n_rows(), block_rows) {
            let xs = self.prepare(kernel, &x, rows.clone())?;
            for columns in spans(if mirrored { rows.start } else { 0 }..width, block_rows) {
                let lines = out[rows.start * width..rows.end * width].chunks_mut(width);
                let values = collected(lines.map(|line| &mut line[columns.clone()]))?;
                if within && columns == rows {
                    self.fill_blocks(kernel, &xs, &xs, mirrored, values)?;
                } else {
                    let ys = self.prepare(kernel, &y, columns)?;
                    self.fill_blocks(kernel, &xs, &ys, false, values)?;
                }
            }
        }
        if mirrored && width > 0 { mirror(out, width, self.runner) } else { Ok(()) }
    }

    fn prepare<K: TileKernel>(
        &self,
        kernel: &K,
        batch: &Batch,
        span: Range<usize>,
    ) -> Result<Vec<K::Row>> {
        let mut rows = collected(span.clone().map(|_| K::Row::default()))?;
        let row_nanos = batch.row_nanos() + kernel.row_bytes() / 2;
        self.runner.for_rows(&mut rows, 1, row_nanos, |(), index, row| {
            row[0] =
                kernel.prepare(batch.ranking(span.start + index, self.runner)?, self.runner)?;
            Ok(())
        })?;
        Ok(rows)
    }

    /// Fills `values` with `xs` against `ys`; if `upper`, they are the same and one triangle will do.
    fn fill_blocks<K: TileKernel>(
        &self,
        kernel: &K,
        xs: &[K::Row],
        ys: &[K::Row],
        upper: bool,
        mut values: Vec<&mut [f64]>,
    ) -> Result<()> {
        // The largest tiles that still leave every thread several.
        let per_thread = if kernel.value_nanos() > SLOW_NANOS { 128 } else { 8 };
        let wanted = per_thread * (self.runner.threads() - 1);
        let mut side = if kernel.value_nanos() > MIRROR_NANOS { TILE_SIDE } else { TILE_SIDE / 2 };
        let n_tiles = |side: usize| xs.len().div_ceil(side) * ys.len().div_ceil(side);
        let least = kernel.least_side(self.options.backend).min(xs.len().max(ys.len()) - 1).max(1);
        while side > least && n_tiles(side) < wanted {
            side /= 2;
        }
        let (down, across) = (xs.len().div_ceil(side), ys.len().div_ceil(side));
        let (options, runner, value_nanos) = (self.options, self.runner, kernel.value_nanos());
        let tile_nanos = (xs.len().min(side) * ys.len().min(side)) as f64 * (1.0 + value_nanos);
        // Each tile takes the next stretch of its rows, which is what lets threads write safely.
        let tiles = (0..down * across).map(|tile| {
            let (i, j) = (tile / across * side, tile % across * side);
            let (x, y) = (&xs[i..xs.len().min(i + side)], &ys[j..ys.len().min(j + side)]);
            let rows = values[i..i + x.len()].iter_mut();
            let values = rows.filter_map(|row| row.split_off_mut(..y.len())).collect();
            let tile = Tile { x, y, upper: upper && i == j, values, options, runner, value_nanos };
            (!upper || i <= j).then_some(tile)
        });
        runner.for_each(tiles, tile_nanos as usize, |(), tile| {
            tile.map_or(Ok(()), |t| kernel.fill(t))
        })
    }
}
