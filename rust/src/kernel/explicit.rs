//! Kernels as products of explicit embeddings.
//!
//! Half of a Kendall embedding is zeros, whatever the ranking. So one side is kept sparse and the
//! other spread into dense panels, which halves the arithmetic of a matrix product.

use super::gram::{Tile, TileKernel};
use crate::memory::{filled, reserve};
use crate::{Ranking, Result, Runner};

/// Rankings in a panel: eight vector registers of sums.
const LANES: usize = 32;
/// Features in a panel, so that it fits the first-level cache.
const CHUNK: usize = 96;

pub(super) trait Features: Sync {
    /// At most how many features of one ranking are not zero.
    fn max_nonzero(&self) -> usize;
    /// Pushes a ranking's features, in increasing order of index.
    fn embed(&self, ranking: Ranking, row: &mut SparseRow, runner: &Runner) -> Result<()>;

    /// What two values of one feature add to the sum. It is zero if either is.
    #[inline(always)]
    fn combine(a: f64, b: f64) -> f64 {
        a * b
    }

    #[inline(always)]
    fn finish(&self, sum: f64) -> f64 {
        sum
    }
}

#[derive(Default)]
pub(super) struct SparseRow {
    /// Each feature's index within its chunk.
    offsets: Vec<u8>,
    values: Vec<f64>,
    /// Where each chunk starts in both.
    starts: Vec<usize>,
}

impl SparseRow {
    #[inline(always)]
    pub(super) fn push(&mut self, index: usize, value: f64) {
        while self.starts.len() <= index / CHUNK {
            self.starts.push(self.values.len());
        }
        if value != 0.0 {
            self.offsets.push((index % CHUNK) as u8);
            self.values.push(value);
        }
    }

    #[inline(always)]
    fn chunk(&self, chunk: usize) -> impl Iterator<Item = (usize, f64)> {
        let start = |chunk: usize| self.starts.get(chunk).map_or(self.values.len(), |&at| at);
        let span = start(chunk)..start(chunk + 1);
        let entries = self.offsets[span.clone()].iter().zip(&self.values[span]);
        entries.map(|(&offset, &value)| (offset.into(), value))
    }
}

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Lanes([f64; LANES]);

pub(super) struct Explicit<F>(pub F);

impl<F: Features> Explicit<F> {
    #[inline(always)]
    fn multiply(&self, tile: Tile<SparseRow>) -> Result<()> {
        let mut panel = [Lanes([0.0; LANES]); CHUNK];
        let mut sums = filled(tile.x.len(), Lanes([0.0; LANES]))?;
        for (number, ys) in tile.y.chunks(LANES).enumerate() {
            let left = number * LANES;
            let xs = match tile.upper {
                true => &tile.x[..left + ys.len()],
                false => tile.x,
            };
            sums.fill(Lanes([0.0; LANES]));
            for chunk in 0..ys.iter().map(|y| y.starts.len()).max().unwrap_or(0) {
                if chunk % 64 == 0 {
                    tile.runner.check()?;
                }
                panel.fill(Lanes([0.0; LANES]));
                for (lane, y) in ys.iter().enumerate() {
                    for (offset, value) in y.chunk(chunk) {
                        panel[offset].0[lane] = value;
                    }
                }
                for (x, Lanes(stored)) in xs.iter().zip(&mut sums) {
                    let mut sum = *stored;
                    for (offset, value) in x.chunk(chunk) {
                        for (sum, &other) in sum.iter_mut().zip(&panel[offset].0) {
                            *sum += F::combine(value, other);
                        }
                    }
                    *stored = sum;
                }
            }
            let rows = tile.values.chunks_mut(tile.y.len());
            for (row, Lanes(sums)) in rows.zip(&sums[..xs.len()]) {
                for (slot, &sum) in row[left..].iter_mut().zip(sums) {
                    *slot = self.0.finish(sum);
                }
            }
        }
        Ok(())
    }
}

impl<F: Features> TileKernel for Explicit<F> {
    type Row = SparseRow;

    fn row_bytes(&self) -> usize {
        10 * self.0.max_nonzero() + 120
    }

    fn value_nanos(&self) -> f64 {
        1.0 + 0.05 * self.0.max_nonzero() as f64
    }

    fn prepare(&self, ranking: Ranking, runner: &Runner) -> Result<SparseRow> {
        let mut row = SparseRow::default();
        reserve(&mut row.offsets, self.0.max_nonzero())?;
        reserve(&mut row.values, self.0.max_nonzero())?;
        reserve(&mut row.starts, self.0.max_nonzero() / CHUNK + 1)?;
        self.0.embed(ranking, &mut row, runner)?;
        Ok(row)
    }

    fn fill(&self, tile: Tile<SparseRow>) -> Result<()> {
        tile.options.backend.vectorize(
            #[inline(always)]
            || self.multiply(tile),
        )
    }
}
