//! The nearest rows that each query of a block has met so far, by their exact distances.
//!
//! Keeping those rows in order would cost several mispredicted branches for each. So only their
//! distances are kept in order, without a branch, and the rows go into a log that is sorted once.

use std::cmp::Ordering;

use super::Search;
use crate::Result;
use crate::memory::filled;

/// A filter offers the rows of one leaf or panel at a time.
const MOST_OFFERED: usize = super::tree::LEAF;

#[derive(Clone, Copy)]
pub(super) struct Found {
    /// The squared distance, in the frame's unit.
    pub square: f64,
    pub row: u32,
}

impl Found {
    pub const NOTHING: Self = Self { square: f64::INFINITY, row: 0 };
}

/// It sums in a fixed order, so that every backend gives the same bits.
#[inline(always)]
pub(super) fn squared_distance(a: &[f64], b: &[f64], scale: f64) -> f64 {
    let (a_blocks, a_rest) = a.as_chunks::<4>();
    let (b_blocks, b_rest) = b.as_chunks::<4>();
    let square = |x: f64, y: f64| ((x - y) * scale).powi(2);
    let mut sums = [0.0; 4];
    for (a, b) in a_blocks.iter().zip(b_blocks) {
        for lane in 0..4 {
            sums[lane] += square(a[lane], b[lane]);
        }
    }
    let rest = a_rest.iter().zip(b_rest).fold(0.0, |sum, (&x, &y)| sum + square(x, y));
    sums[0] + sums[1] + sums[2] + sums[3] + rest
}

pub(super) struct Nearest<'a> {
    search: Search<'a>,
    /// For each query: a zero, and then its least squared distances, rounded up to single precision.
    squares: Vec<f32>,
    /// For each query, the rows that were among its nearest when they were met.
    logs: Vec<Found>,
    lengths: Vec<usize>,
    met: [Found; MOST_OFFERED],
}

impl<'a> Nearest<'a> {
    pub fn new(search: Search<'a>, n_queries: usize) -> Result<Self> {
        let mut squares = filled(n_queries * n_squares(search.count), f32::INFINITY)?;
        squares.iter_mut().step_by(n_squares(search.count)).for_each(|first| *first = 0.0);
        let logs = filled(n_queries * log_size(search.count), Found::NOTHING)?;
        Ok(Self {
            search,
            squares,
            logs,
            lengths: filled(n_queries, 0)?,
            met: [Found::NOTHING; MOST_OFFERED],
        })
    }

    pub fn bytes_per_query(count: usize) -> usize {
        4 * n_squares(count) + size_of::<Found>() * log_size(count)
    }

    /// Shows some rows to the block's query `at`, which is at `position`. Returns a distance that its
    /// nearest rows are now known to be within, which may be infinite.
    #[inline(always)]
    pub fn offer(&mut self, at: usize, position: &[f64], rows: impl Iterator<Item = u32>) -> f64 {
        let Search { points, frame, count, .. } = self.search;
        let squares = &mut self.squares[at * n_squares(count)..][..n_squares(count)];
        let log = &mut self.logs[at * log_size(count)..][..log_size(count)];
        let mut length = self.lengths[at];
        // The distances come first, in a loop of their own, so that their cache misses overlap.
        let mut n_met = 0;
        for (met, row) in self.met.iter_mut().zip(rows) {
            let square = squared_distance(points.row(row as usize), position, frame.scale);
            *met = Found { square, row };
            n_met += 1;
        }
        for &met in &self.met[..n_met] {
            if length == log.len() {
                length = keep_nearest(self.search, log, squares[count]);
            }
            log[length] = met;
            length += usize::from(met.square <= f64::from(squares[count]));
            insert(squares, met.square as f32 * (1.0 + 2.0 * f32::EPSILON) + f32::MIN_POSITIVE);
        }
        self.lengths[at] = length;
        f64::from(squares[count]).sqrt()
    }

    /// Writes each query's nearest rows, in order.
    pub fn finish(mut self, found: &mut [Found]) -> Result<()> {
        let count = self.search.count;
        let logs = self.logs.chunks_mut(log_size(count)).zip(&self.lengths);
        for (at, ((log, &length), found)) in logs.zip(found.chunks_mut(count)).enumerate() {
            self.search.runner.check_row(at, 16 * count)?;
            let limit = self.squares[at * n_squares(count) + count];
            let n_kept = keep_nearest(self.search, &mut log[..length], limit);
            log[..n_kept].sort_unstable_by(|a, b| nearer(self.search, a, b));
            found[..n_kept].copy_from_slice(&log[..n_kept]);
        }
        Ok(())
    }
}

#[inline(always)]
fn n_squares(count: usize) -> usize {
    1 + count.next_multiple_of(8)
}

#[inline(always)]
fn log_size(count: usize) -> usize {
    2 * count + 8
}

/// Each place takes its predecessor, the new value or its own, whichever lies between the others.
#[inline(always)]
fn insert(sorted: &mut [f32], value: f32) {
    for start in (0..sorted.len() / 8).rev().map(|block| 8 * block) {
        let Some(window) = sorted[start..].first_chunk_mut::<9>() else { return };
        let old = *window;
        for lane in 0..8 {
            let least = if old[lane + 1] < value { old[lane + 1] } else { value };
            window[lane + 1] = if old[lane] > least { old[lane] } else { least };
        }
    }
}

/// Moves the nearest rows to the front, and returns their number. Those past `limit` are not.
fn keep_nearest(search: Search, log: &mut [Found], limit: f32) -> usize {
    let mut length = 0;
    for at in 0..log.len() {
        log[length] = log[at];
        length += usize::from(log[at].square <= f64::from(limit));
    }
    if length > search.count {
        log[..length].select_nth_unstable_by(search.count, |a, b| nearer(search, a, b));
    }
    length.min(search.count)
}

#[inline(always)]
fn nearer(search: Search, a: &Found, b: &Found) -> Ordering {
    let by_coordinates = || {
        let [left, right] = [a, b].map(|found| search.points.row(found.row as usize));
        left.partial_cmp(right).unwrap_or(Ordering::Equal).then(a.row.cmp(&b.row))
    };
    // Numbers that are not negative are in the order of their bits.
    a.square.to_bits().cmp(&b.square.to_bits()).then_with(by_coordinates)
}
