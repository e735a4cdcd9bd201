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
use crate::{Batch, Result, Runner};

/// Memory for the prepared rankings of one block. Two blocks are alive at once.
const BLOCK_BYTES: usize = 72 << 20;
/// Short rankings stop here, as each row also takes a slice of the output and small allocations.
const BLOCK_ROWS: usize = 1 << 15;
/// A tile's 32-bit counts then fit the second-level cache, and packing is a tenth of its work.
pub(super) const TILE_SIDE: usize = 512;
/// Up to this many nanoseconds a value, writing the output is most of the work. Both triangles are
/// then computed, in tiles as wide as the block, so that the output is written once and in order.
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
    fn prepare(&self, batch: &Batch, row: usize, runner: &Runner) -> Result<Self::Row>;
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

impl<'a, Row> Tile<'a, Row> {
    /// Cuts it into tiles of this height and width, with `None` for each that need not be filled.
    pub(super) fn pieces(
        mut self,
        [height, width]: [usize; 2],
    ) -> impl ExactSizeIterator<Item = Option<Self>> {
        let across = self.y.len().div_ceil(width);
        // Each piece takes a disjoint slice of its rows, which lets threads write safely.
        (0..self.x.len().div_ceil(height) * across).map(move |piece| {
            let i = piece / across * height;
            let j = piece % across * width;
            let x = &self.x[i..self.x.len().min(i + height)];
            let y = &self.y[j..self.y.len().min(j + width)];
            let rows = self.values[i..i + x.len()].iter_mut();
            let values = rows.filter_map(|row| row.split_off_mut(..y.len())).collect();
            (!self.upper || i <= j).then_some(Tile {
                x,
                y,
                upper: self.upper && i == j,
                values,
                ..self
            })
        })
    }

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
            ensure_shape(out, x.n_rows(), 1)?;
            return self.runner.for_rows(out, 1, x.row_nanos(), |(), row, out| {
                let row = [kernel.prepare(&x, row, self.runner)?];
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
            row[0] = kernel.prepare(batch, span.start + index, self.runner)?;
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
        values: Vec<&mut [f64]>,
    ) -> Result<()> {
        let options = self.options;
        let runner = self.runner;
        let value_nanos = kernel.value_nanos();
        let is_quick = value_nanos <= MIRROR_NANOS;
        // The largest tiles that still leave every thread several.
        let wanted = if value_nanos > SLOW_NANOS { 128 } else { 8 } * (runner.threads() - 1);
        let shape = |side: usize| if is_quick { [4 * side, ys.len().max(1)] } else { [side; 2] };
        let n_tiles =
            |[height, width]: [usize; 2]| xs.len().div_ceil(height) * ys.len().div_ceil(width);
        let least = kernel.least_side(options.backend).min(xs.len().max(ys.len()) - 1).max(1);
        let mut side = TILE_SIDE;
        while side > least && n_tiles(shape(side)) < wanted {
            side /= 2;
        }
        let [height, width] = shape(side);
        let tile_nanos = (xs.len().min(height) * ys.len().min(width)) as f64 * (1.0 + value_nanos);
        let whole = Tile { x: xs, y: ys, upper, values, options, runner, value_nanos };
        runner.for_each(whole.pieces([height, width]), tile_nanos as usize, |(), tile| {
            tile.map_or(Ok(()), |tile| kernel.fill(tile))
        })
    }
}
