//! Kernels as products of explicit embeddings.
//!
//! Half of a Kendall embedding is zeros, whatever the ranking. So one side is kept sparse and the
//! other spread into dense panels, which halves the arithmetic of a matrix product.

use super::gram::{Tile, TileKernel};
use crate::memory::{filled, reserve};
use crate::{Batch, Ranking, Result, Runner};

/// Rankings in a panel: eight vector registers of sums.
const LANES: usize = 32;
/// Features in a panel, so that it fits the first-level cache.
const CHUNK: usize = 96;

pub(super) trait Features: Sync {
    /// How many features a ranking has.
    fn len(&self) -> usize;
    fn embed(&self, ranking: Ranking, row: &mut RowWriter) -> Result<()>;

    /// What two values of one feature add to the sum. It is zero if either is.
    #[inline(always)]
    fn combine(a: f64, b: f64) -> f64 {
        a * b
    }

    /// What the sum is divided by.
    fn divisor(&self) -> f64 {
        1.0
    }
}

#[derive(Default)]
pub(super) struct SparseRow {
    /// Each feature's index within its chunk.
    offsets: Vec<u8>,
    values: Vec<f64>,
    /// Where each chunk starts in both, and where the last ends.
    starts: Vec<usize>,
}

impl SparseRow {
    #[inline(always)]
    fn chunk(&self, chunk: usize) -> impl Iterator<Item = (usize, f64)> {
        let span = self.starts[chunk]..self.starts[chunk + 1];
        let entries = self.offsets[span.clone()].iter().zip(&self.values[span]);
        entries.map(|(&offset, &value)| (offset.into(), value))
    }
}

/// Takes a ranking's features in order, and keeps those that are not zero.
pub(super) struct RowWriter<'a> {
    pub runner: &'a Runner<'a>,
    row: SparseRow,
    offsets: [u8; CHUNK],
    values: [f64; CHUNK],
    /// How many features of the present chunk it has kept, and how many it has seen.
    kept: u8,
    filled: usize,
}

impl RowWriter<'_> {
    /// Appends `line[place]` for each of `places`.
    #[inline(always)]
    pub(super) fn gather(&mut self, line: &[f64], mut places: &[u32]) -> Result<()> {
        while !places.is_empty() {
            let (fitting, rest) = places.split_at(places.len().min(CHUNK - self.filled));
            // Zeros fall at random, so they are squeezed out without a branch.
            let mut kept = self.kept;
            for (offset, &place) in (self.filled as u8..).zip(fitting) {
                let value = line[place as usize];
                (self.offsets[usize::from(kept)], self.values[usize::from(kept)]) = (offset, value);
                kept += u8::from(value.to_bits() != 0);
            }
            self.kept = kept;
            (self.filled, places) = (self.filled + fitting.len(), rest);
            if self.filled == CHUNK {
                self.end_chunk()?;
            }
        }
        Ok(())
    }

    fn end_chunk(&mut self) -> Result<()> {
        let kept = usize::from(self.kept);
        self.filled = 0;
        self.kept = 0;
        self.row.offsets.extend(&self.offsets[..kept]);
        self.row.values.extend(&self.values[..kept]);
        self.row.starts.push(self.row.values.len());
        if self.row.starts.len().is_multiple_of(1024) { self.runner.check() } else { Ok(()) }
    }
}

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Lanes([f64; LANES]);

pub(super) struct Explicit<F>(pub F);

impl<F: Features> Explicit<F> {
    #[inline(always)]
    fn multiply(&self, mut tile: Tile<SparseRow>) -> Result<()> {
        let divisor = self.0.divisor() * tile.options.divisor;
        let mut panel = [Lanes([0.0; LANES]); CHUNK];
        let mut sums = filled(tile.x.len(), Lanes([0.0; LANES]))?;
        let mut left = tile.y.len();
        // The short panel goes leftmost, where a triangle has the fewest rows.
        for ys in tile.y.rchunks(LANES) {
            left -= ys.len();
            let xs = match tile.upper {
                true => &tile.x[..left + ys.len()],
                false => tile.x,
            };
            let n_chunks = self.0.len().div_ceil(CHUNK);
            for chunk in 0..n_chunks {
                if chunk % 64 == 0 {
                    tile.runner.check()?;
                }
                panel.fill(Lanes([0.0; LANES]));
                for (lane, y) in ys.iter().enumerate() {
                    for (offset, value) in y.chunk(chunk) {
                        panel[offset].0[lane] = value;
                    }
                }
                for ((x, Lanes(stored)), row) in xs.iter().zip(&mut sums).zip(&mut tile.values) {
                    let mut sum = if chunk == 0 { [0.0; LANES] } else { *stored };
                    for (offset, value) in x.chunk(chunk) {
                        for (sum, &other) in sum.iter_mut().zip(&panel[offset].0) {
                            *sum += F::combine(value, other);
                        }
                    }
                    if chunk + 1 < n_chunks {
                        *stored = sum;
                    } else if let Some(slots) = row[left..][..ys.len()].first_chunk_mut() {
                        *slots = sum.map(|sum| sum / divisor);
                    } else {
                        row[left..][..ys.len()]
                            .copy_from_slice(&sum.map(|sum| sum / divisor)[..ys.len()]);
                    }
                }
            }
        }
        Ok(())
    }
}

impl<F: Features> TileKernel for Explicit<F> {
    type Row = SparseRow;

    fn row_bytes(&self) -> usize {
        10 * self.0.len() + 120
    }

    fn value_nanos(&self) -> f64 {
        1.0 + 0.05 * self.0.len() as f64
    }

    fn prepare(&self, batch: &Batch, row: usize, runner: &Runner) -> Result<SparseRow> {
        let ranking = batch.ranking(row, runner)?;
        let mut row = SparseRow::default();
        reserve(&mut row.offsets, self.0.len())?;
        reserve(&mut row.values, self.0.len())?;
        reserve(&mut row.starts, self.0.len() / CHUNK + 2)?;
        row.starts.push(0);
        let mut writer = RowWriter {
            runner,
            row,
            offsets: [0; CHUNK],
            values: [0.0; CHUNK],
            kept: 0,
            filled: 0,
        };
        self.0.embed(ranking, &mut writer)?;
        writer.end_chunk()?;
        Ok(writer.row)
    }

    fn fill(&self, tile: Tile<SparseRow>) -> Result<()> {
        tile.options.backend.vectorize(
            #[inline(always)]
            || self.multiply(tile),
        )
    }
}
