//! The tiled, threaded driver that every kernel goes through.
//!
//! Rankings are prepared a block at a time, which bounds memory. A pair of blocks is cut into
//! tiles, which threads fill in their own buffers and copy to the output.

use std::ops::Range;
use std::sync::Mutex;

use super::{Options, Pairs};
use crate::error::ensure_shape;
use crate::memory::{collected, refill};
use crate::parallel::lock;
use crate::{Batch, Ranking, Result, Runner};

/// Memory for the prepared rankings of one block. Two blocks are alive at once.
const BLOCK_BYTES: usize = 72 << 20;
const BLOCK_ROWS: usize = 1 << 15;
const TILE_SIDE: usize = 256;
/// Below this many nanoseconds a value, computing the lower triangle beats mirroring the upper.
const MIRROR_NANOS: f64 = 0.5;

pub(super) trait TileKernel: Sync {
    /// What is worked out once for each ranking.
    type Row: Send + Sync + Default;

    fn row_bytes(&self) -> usize;
    /// About how long one value takes.
    fn value_nanos(&self) -> f64;
    fn prepare(&self, ranking: Ranking, runner: &Runner) -> Result<Self::Row>;
    fn fill(&self, tile: Tile<Self::Row>) -> Result<()>;
}

pub(super) struct Tile<'a, Row> {
    pub x: &'a [Row],
    pub y: &'a [Row],
    /// `x` is `y`, and values below the diagonal need not be filled.
    pub upper: bool,
    /// Row-major, `x.len()` by `y.len()`.
    pub values: &'a mut [f64],
    pub options: Options,
    pub runner: &'a Runner<'a>,
    value_nanos: f64,
}

impl<Row> Tile<'_, Row> {
    /// Fills the tile one pair at a time.
    #[inline(always)]
    pub(super) fn fill_pairs(self, mut value: impl FnMut(&Row, &Row) -> Result<f64>) -> Result<()> {
        let mut unchecked_nanos = 0.0;
        for (i, row) in self.values.chunks_mut(self.y.len()).enumerate() {
            let first = if self.upper { i } else { 0 };
            for (slot, y) in row[first..].iter_mut().zip(&self.y[first..]) {
                *slot = value(&self.x[i], y)?;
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

/// Prepared rankings, the first of which is row `start` of its batch.
struct Block<Row> {
    start: usize,
    rows: Vec<Row>,
}

/// The output, in bands of `side` rows that are locked separately.
struct Output<'a> {
    bands: Vec<Mutex<&'a mut [f64]>>,
    side: usize,
    width: usize,
    mirrored: bool,
}

impl Job<'_> {
    pub(super) fn run<K: TileKernel>(&self, kernel: &K, out: &mut [f64]) -> Result<()> {
        let [x, y] = self.pairs.sides();
        if let Pairs::Diagonal(_) = self.pairs {
            return x.map_rows(out, 1, self.runner, |(), ranking, out| {
                let row = [kernel.prepare(ranking.clone(), self.runner)?];
                self.fill(kernel, &row, &row, true, out)
            });
        }
        ensure_shape(out, x.n_rows(), y.n_rows())?;
        if out.is_empty() {
            return Ok(());
        }
        let block_rows = (BLOCK_BYTES / kernel.row_bytes()).clamp(1, BLOCK_ROWS);
        let side = self.tile_side(x.n_rows().min(block_rows), y.n_rows().min(block_rows));
        let side = side.min(block_rows);
        let block_rows = block_rows / side * side;
        let within = matches!(self.pairs, Pairs::Within(_));
        let output = Output {
            bands: collected(out.chunks_mut(side * y.n_rows()).map(Mutex::new))?,
            side,
            width: y.n_rows(),
            mirrored: within && kernel.value_nanos() > MIRROR_NANOS,
        };
        for rows in spans(0..x.n_rows(), block_rows) {
            let x_block = self.prepare(kernel, &x, rows.clone())?;
            let first = if output.mirrored { rows.start } else { 0 };
            for columns in spans(first..y.n_rows(), block_rows) {
                if within && columns == rows {
                    self.fill_blocks(kernel, &x_block, &x_block, &output)?;
                } else {
                    let y_block = self.prepare(kernel, &y, columns)?;
                    self.fill_blocks(kernel, &x_block, &y_block, &output)?;
                }
            }
        }
        Ok(())
    }

    /// The largest side that still leaves every thread several tiles.
    fn tile_side(&self, n_x: usize, n_y: usize) -> usize {
        let wanted = 8 * (self.runner.threads() - 1);
        let mut side = TILE_SIDE;
        while side > 1 && n_x.div_ceil(side) * n_y.div_ceil(side) < wanted {
            side /= 2;
        }
        side
    }

    fn prepare<K: TileKernel>(
        &self,
        kernel: &K,
        batch: &Batch,
        span: Range<usize>,
    ) -> Result<Block<K::Row>> {
        let start = span.start;
        let mut rows = collected(span.map(|_| K::Row::default()))?;
        let row_nanos = batch.row_nanos() + kernel.row_bytes() / 2;
        let prepare = |(): &mut (), index: usize, row: &mut [K::Row]| {
            row[0] = kernel.prepare(batch.ranking(start + index)?, self.runner)?;
            Ok(())
        };
        self.runner.for_rows(&mut rows, 1, row_nanos, prepare)?;
        Ok(Block { start, rows })
    }

    fn fill_blocks<K: TileKernel>(
        &self,
        kernel: &K,
        x: &Block<K::Row>,
        y: &Block<K::Row>,
        output: &Output,
    ) -> Result<()> {
        let side = output.side;
        let (down, across) = (x.rows.len().div_ceil(side), y.rows.len().div_ceil(side));
        let tile_len = x.rows.len().min(side) * y.rows.len().min(side);
        let tile_nanos = (tile_len as f64 * (1.0 + kernel.value_nanos())) as usize;
        // Threads that work along one band would queue for its lock.
        let by_column = self.runner.threads() > 1;
        let fill_tile = |values: &mut Vec<f64>, tile: usize| {
            let (i, j) = match by_column {
                true => (tile % down * side, tile / down * side),
                false => (tile / across * side, tile % across * side),
            };
            let (top, left) = (x.start + i, y.start + j);
            if output.mirrored && left < top {
                return Ok(());
            }
            let xs = &x.rows[i..x.rows.len().min(i + side)];
            let ys = &y.rows[j..y.rows.len().min(j + side)];
            if values.len() < tile_len {
                refill(values, tile_len, 0.0)?;
            }
            let values = &mut values[..xs.len() * ys.len()];
            self.fill(kernel, xs, ys, output.mirrored && top == left, values)?;
            output.write(top, left, values, ys.len());
            Ok(())
        };
        self.runner.for_each(0..down * across, tile_nanos, fill_tile)
    }

    fn fill<K: TileKernel>(
        &self,
        kernel: &K,
        x: &[K::Row],
        y: &[K::Row],
        upper: bool,
        values: &mut [f64],
    ) -> Result<()> {
        kernel.fill(Tile {
            x,
            y,
            upper,
            values,
            options: self.options,
            runner: self.runner,
            value_nanos: kernel.value_nanos(),
        })?;
        let divisor = self.options.divisor;
        if divisor != 1.0 {
            self.options.backend.vectorize(
                #[inline(always)]
                || values.iter_mut().for_each(|value| *value /= divisor),
            );
        }
        Ok(())
    }
}

impl Output<'_> {
    fn write(&self, top: usize, left: usize, values: &[f64], n_columns: usize) {
        let mut band = lock(&self.bands[top / self.side]);
        for (row, values) in band.chunks_mut(self.width).zip(values.chunks(n_columns)) {
            row[left..left + n_columns].copy_from_slice(values);
        }
        drop(band);
        if self.mirrored {
            self.write_mirror(top, left, values, n_columns);
        }
    }

    /// Copies the transpose in small squares, so that neither side is walked against the cache.
    fn write_mirror(&self, top: usize, left: usize, values: &[f64], n_columns: usize) {
        let n_rows = values.len() / n_columns;
        let mut band = lock(&self.bands[left / self.side]);
        for columns in spans(0..n_columns, 8) {
            for rows in spans(0..n_rows, 8) {
                for j in columns.clone() {
                    let end = if top == left { j } else { n_rows };
                    let row = &mut band[j * self.width + top..];
                    for i in rows.start..rows.end.min(end) {
                        row[i] = values[i * n_columns + j];
                    }
                }
            }
        }
    }
}

fn spans(range: Range<usize>, len: usize) -> impl Iterator<Item = Range<usize>> {
    let end = range.end;
    range.step_by(len).map(move |at| at..end.min(at + len))
}
