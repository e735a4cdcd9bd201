//! The average Kendall kernel in O(K log K) (Jiao and Vert 2018).
//!
//! A concordant pair counts once for each cut-off that keeps its worse item in both rankings.

use std::ops::Range;

use super::cells::{Bucketed, Cell, CellSweep};
use super::gram::{Tile, TileKernel};
use crate::inversions::wide_fenwick::WideFenwick;
use crate::memory::gather;
use crate::{Batch, Result, Runner};

pub(super) struct Average {
    pub k: usize,
}

/// For an item of a bucket and a cut-off: the chance that it is kept, and the chance that it is
/// kept and behind a given other item of the bucket.
type Chances = [f64; 2];
const PAST_THE_BUCKET: Chances = [1.0, 0.5];

/// What turns the counts in [`Average::chances_from`] into chances.
#[inline(always)]
fn scales(bucket: &Range<usize>) -> Chances {
    let size = bucket.len() as f64;
    [1.0 / size, 0.5 / (size * (size - 1.0)).max(1.0)]
}

impl Average {
    #[inline(always)]
    fn sum_full(
        &self,
        y_positions: &[u32],
        scratch: &mut WideFenwick,
        runner: &Runner,
    ) -> Result<f64> {
        // As a local, the tree's own fields can stay in registers.
        let mut tree = std::mem::take(scratch);
        tree.reset(self.k)?;
        let mut total = 0.0;
        for positions in runner.strides(self.k) {
            let positions = positions?;
            // The sum over one stride fits 64 bits, though the whole may not.
            let mut sum = 0u64;
            for (p, &q) in positions.clone().zip(&y_positions[positions]) {
                let cut_offs = self.k - p.max(q as usize);
                sum += cut_offs as u64 * u64::from(tree.insert(q));
            }
            total += sum as f64;
        }
        *scratch = tree;
        Ok(total)
    }

    /// The chances summed over the cut-offs from `first`, which is not before the bucket. The
    /// cut-off t places into a bucket keeps t + 1 of its positions, which form t(t + 1)/2 pairs.
    #[inline(always)]
    fn chances_from(&self, bucket: &Range<usize>, first: usize) -> Chances {
        let inside = |t: f64| [t * (t + 1.0) / 2.0, (t - 1.0) * t * (t + 1.0) / 3.0];
        let all = inside(bucket.len() as f64);
        let skipped = inside((first.min(bucket.end) - bucket.start) as f64);
        let past = (self.k - first.max(bucket.end)) as f64;
        let scales = scales(bucket);
        std::array::from_fn(|c| (all[c] - skipped[c]) * scales[c] + past * PAST_THE_BUCKET[c])
    }

    #[inline(always)]
    fn cell_value(&self, cell: &Cell, x: Range<usize>, y: Range<usize>) -> f64 {
        let value = |[x_kept, x_behind]: Chances, [y_kept, y_behind]: Chances| {
            x_kept * (y_kept * cell.ahead[0] + y_behind * cell.tied_in_y[0])
                + x_behind * (y_kept * cell.tied_in_x[0] + y_behind * (cell.size - 1.0))
        };
        // Cut-offs inside both buckets. Each position is inside one pair of buckets: O(K) in all.
        let overlap = x.start.max(y.start)..x.end.min(y.end);
        let x_scales = scales(&x);
        let y_scales = scales(&y);
        let chances = |t: usize, [kept, behind]: Chances| {
            let t = t as i64 as f64;
            [(t + 1.0) * kept, t * (t + 1.0) * behind]
        };
        let mut total = 0.0;
        for cut in overlap.clone() {
            let in_x = cut - x.start;
            let in_y = cut - y.start;
            total += value(chances(in_x, x_scales), chances(in_y, y_scales));
        }
        let rest = overlap.start.max(overlap.end);
        if x.end <= y.end {
            total + value(PAST_THE_BUCKET, self.chances_from(&y, rest))
        } else {
            total + value(self.chances_from(&x, rest), PAST_THE_BUCKET)
        }
    }
}

impl TileKernel for Average {
    type Row = Bucketed;

    fn row_bytes(&self) -> usize {
        12 * self.k + 120
    }

    fn value_nanos(&self) -> f64 {
        10.0 * self.k as f64
    }

    fn prepare(&self, batch: &Batch, row: usize, runner: &Runner) -> Result<Bucketed> {
        let ranking = batch.ranking(row, runner)?;
        Bucketed::new(ranking, runner)
    }

    fn fill(&self, tile: Tile<Bucketed>) -> Result<()> {
        let backend = tile.options.backend;
        let runner = tile.runner;
        let mut cells = CellSweep::default();
        let mut tree = WideFenwick::default();
        let mut y_positions = Vec::new();
        tile.fill_pairs(|x, y| {
            let value =
                |c: &Cell| self.cell_value(c, x.positions(c.x_bucket), y.positions(c.y_bucket));
            let total = backend.vectorize(
                #[inline(always)]
                || match x.is_full() && y.is_full() {
                    true => {
                        gather(&mut y_positions, &y.bucket_of, &x.order, runner)?;
                        self.sum_full(&y_positions, &mut tree, runner)
                    }
                    false => cells.sum(x, y, |_, _| (0.0, 0.0), value, runner),
                },
            )?;
            Ok(total / self.k as f64)
        })
    }
}
