//! Classifies the pairs of items of rankings with heavy ties, from their contingency table.
//!
//! Let n(r, c) be the number of items in bucket r of x and bucket c of y. Each is concordant with the
//! items in earlier rows and earlier columns, and tied with those in its own row or column. So one
//! row at a time, with the column sums of the rows before it, gives every count, in
//! O(K + rows · columns). The tables of several rankings y lie side by side, so that this vectorises.

use super::{Emit, PairCounts};
use crate::memory::refill;
use crate::ranking::n_pairs;
use crate::simd::Backend;
use crate::{Ranking, Result, Runner};

/// So that a cell is one cache line.
pub(crate) const TABLE_LANES: usize = 8;
/// The most buckets: two rows of cells then fit the second-level cache.
pub(crate) const MAX_BUCKETS: usize = 4096;
/// The most items, for which the bucket numbers take 17 MB.
pub(crate) const MAX_TABLE_ITEMS: usize = 1 << 20;

/// Counts stay below 2⁵³, so reals hold them exactly, and unlike 64-bit integers multiply quickly.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Cell([f64; TABLE_LANES]);

/// Sums over the rows so far.
#[derive(Default)]
struct Sums {
    concordant: Cell,
    squared_cells: Cell,
    squared_rows: Cell,
}

/// Emits the counts of `x[i]` and `y[j]` with i and j; if `upper`, only those with i ≤ j.
pub(crate) fn count_by_table(
    x: &[Ranking],
    y: &[Ranking],
    upper: bool,
    backend: Backend,
    runner: &Runner,
    emit: Emit,
) -> Result<()> {
    let mut columns = Vec::new();
    let mut row = Vec::new();
    let mut above = Vec::new();
    for (panel, ys) in y.chunks(TABLE_LANES).enumerate() {
        let first = panel * TABLE_LANES;
        let end = panel * TABLE_LANES + ys.len();
        let width = ys.iter().map(|y| y.n_buckets).max().unwrap_or(0);
        // The unranked items go to one more column, which nothing reads.
        refill(&mut columns, x[0].n_items(), [width as u16; TABLE_LANES])?;
        for (lane, y) in ys.iter().enumerate() {
            for (column, bucket) in y.buckets(runner).enumerate() {
                y.order[bucket?]
                    .iter()
                    .for_each(|&item| columns[item as usize][lane] = column as u16);
            }
        }
        for (i, x) in x[..if upper { end } else { x.len() }].iter().enumerate() {
            runner.check()?;
            refill(&mut row, width + 1, Cell::default())?;
            refill(&mut above, width, Cell::default())?;
            let sums = backend.vectorize(
                #[inline(always)]
                || sum_rows(x, &columns, &mut row, &mut above, runner),
            )?;
            for j in (first..end).filter(|&j| !upper || i <= j) {
                emit(i, j, sums.counts(&above, j - first))?;
            }
        }
    }
    Ok(())
}

#[inline(always)]
fn sum_rows(
    x: &Ranking,
    columns: &[[u16; TABLE_LANES]],
    row: &mut [Cell],
    above: &mut [Cell],
    runner: &Runner,
) -> Result<Sums> {
    let mut sums = Sums::default();
    for bucket in x.buckets(runner) {
        for &item in &x.order[bucket?] {
            for (lane, &column) in columns[item as usize].iter().enumerate() {
                row[column as usize].0[lane] += 1.0;
            }
        }
        let mut above_left = Cell::default();
        let mut in_row = Cell::default();
        for (cell, above) in row.iter_mut().zip(&mut *above) {
            let n = std::mem::take(cell);
            sums.concordant = sums.concordant.plus(n.times(above_left));
            sums.squared_cells = sums.squared_cells.plus(n.times(n));
            (above_left, in_row, *above) = (above_left.plus(*above), in_row.plus(n), above.plus(n));
        }
        sums.squared_rows = sums.squared_rows.plus(in_row.times(in_row));
    }
    Ok(sums)
}

impl Cell {
    #[inline(always)]
    fn plus(self, other: Self) -> Self {
        Self(std::array::from_fn(|lane| self.0[lane] + other.0[lane]))
    }

    #[inline(always)]
    fn times(self, other: Self) -> Self {
        Self(std::array::from_fn(|lane| self.0[lane] * other.0[lane]))
    }
}

impl Sums {
    fn counts(&self, column_sums: &[Cell], lane: usize) -> PairCounts {
        let sizes = column_sums.iter().map(|cell| cell.0[lane] as u64);
        let (n, squared_columns) = sizes.fold((0, 0), |(n, q), size| (n + size, q + size * size));
        // Groups whose sizes add up to n hold (Σ size² − n) / 2 pairs.
        let tied = |squares: u64| (squares - n) / 2;
        let [concordant, squared_cells, squared_rows] =
            [self.concordant, self.squared_cells, self.squared_rows].map(|sum| sum.0[lane] as u64);
        let pairs = n_pairs(n as usize);
        let strict_x = pairs - tied(squared_rows);
        let strict_y = pairs - tied(squared_columns);
        let discordant = strict_x + tied(squared_cells) - tied(squared_columns) - concordant;
        PairCounts { pairs, concordant, discordant, strict_x, strict_y }
    }
}
