//! The additive and multiplicative kernels in O(K log K) (Jiao and Vert 2018).
//!
//! Items are visited in the order of `x`, while a Fenwick tree over the positions of `y` sums the
//! weights of those ahead in both. An item's weights in `x` and `y` are called a and b.

use super::cells::{Bucketed, Cell, CellSweep, Moments};
use super::gram::{Tile, TileKernel};
use crate::inversions::fenwick::Fenwick;
use crate::inversions::wide_fenwick::WideFenwick;
use crate::memory::{gather, tabulated};
use crate::{Batch, Result, Runner};

pub(super) struct Weights<'a> {
    discount: &'a [f64],
    additive: bool,
    /// Positions from here on weigh nothing in a product, which makes top-k kernels cheap.
    reach: usize,
    /// For a sum: each position's discount, and the total of those after it.
    with_rest: Vec<[f64; 2]>,
}

#[derive(Default)]
pub(super) struct Row {
    ranking: Bucketed,
    buckets: Vec<BucketWeight>,
}

#[derive(Clone, Copy)]
struct BucketWeight {
    /// The mean discount of its positions.
    mean: f64,
    /// The mean of U\[σ(i), σ(j)\] · 1\[σ(i) < σ(j)\] for two of its items.
    within: f64,
}

impl<'a> Weights<'a> {
    pub(super) fn additive(discount: &'a [f64], runner: &Runner) -> Result<Self> {
        let mut with_rest = tabulated(discount.len(), |p| [discount[p], 0.0], runner)?;
        for p in (1..discount.len()).rev() {
            with_rest[p - 1][1] = with_rest[p][0] + with_rest[p][1];
        }
        Ok(Self { discount, additive: true, reach: discount.len(), with_rest })
    }

    pub(super) fn multiplicative(discount: &'a [f64]) -> Self {
        let last_weighted = discount.iter().rposition(|&u| u != 0.0);
        Self {
            discount,
            additive: false,
            reach: last_weighted.map_or(0, |last| last + 1),
            with_rest: Vec::new(),
        }
    }

    fn bucket_weight(&self, discounts: &[f64]) -> BucketWeight {
        let mut sum = 0.0;
        let mut products = 0.0;
        for &u in discounts {
            products += sum * u;
            sum += u;
        }
        let size = discounts.len() as f64;
        let mean = sum / size;
        let within = match self.additive {
            true => mean,
            false => products / (size * (size - 1.0)).max(1.0),
        };
        BucketWeight { mean, within }
    }

    /// Two full rankings: Σ a·b · a(i)·b(i) over each item and the items i ahead of it in both.
    #[inline(always)]
    fn multiplicative_sum(
        &self,
        y_positions: &[u32],
        tree: &mut Fenwick<1>,
        runner: &Runner,
    ) -> Result<f64> {
        let discount = &self.discount[..self.reach];
        tree.reset(self.reach, runner)?;
        let mut total = 0.0;
        for (p, (&q, a)) in y_positions.iter().zip(discount).enumerate() {
            runner.check_at(p)?;
            if let Some(b) = discount.get(q as usize) {
                total += a * b * tree.add(q as usize, [a * b])[0];
            }
        }
        Ok(total)
    }

    /// Two full rankings: Σ (a + a(i)) · b over each item and the items i concordant with it. Those
    /// behind it in both follow from those ahead by inclusion and exclusion, so one tree is enough.
    #[inline(always)]
    fn additive_sum(
        &self,
        y_positions: &[u32],
        tree: &mut Fenwick<1>,
        counts: &mut WideFenwick,
        runner: &Runner,
    ) -> Result<f64> {
        let k = self.discount.len();
        tree.reset(k, runner)?;
        counts.reset(k)?;
        let mut total = 0.0;
        for (p, &q) in y_positions.iter().enumerate() {
            runner.check_at(p)?;
            let [a, after_p] = self.with_rest[p];
            let [b, after_q] = self.with_rest[q as usize];
            let concordant = 2 * i64::from(counts.insert(q)) + (k - 1 - p) as i64 - i64::from(q);
            let [ahead] = tree.add(q as usize, [a]);
            total += b * (a * concordant as f64 + 2.0 * ahead) + (b * after_p - a * after_q);
        }
        Ok(total)
    }

    /// The value of one item of a cell. Against an item i ahead of it, a ranking's weight is
    /// `slope · a(i) + offset`, so the product of both rankings' weights needs only the moments.
    #[inline(always)]
    fn cell_value(&self, cell: &Cell, x: BucketWeight, y: BucketWeight) -> f64 {
        let strict = |bucket: BucketWeight| match self.additive {
            true => (1.0, bucket.mean),
            false => (bucket.mean, 0.0),
        };
        let product = |(sx, ox): (f64, f64), (sy, oy): (f64, f64), [n, a, b, ab]: Moments| {
            ox * oy * n + sx * oy * a + ox * sy * b + sx * sy * ab
        };
        product(strict(x), strict(y), cell.ahead)
            + product((0.0, x.within), strict(y), cell.tied_in_x)
            + product(strict(x), (0.0, y.within), cell.tied_in_y)
            + (cell.size - 1.0) * x.within * y.within
    }
}

impl TileKernel for Weights<'_> {
    type Row = Row;

    fn row_bytes(&self) -> usize {
        28 * self.discount.len() + 160
    }

    fn value_nanos(&self) -> f64 {
        15.0 * self.discount.len() as f64
    }

    fn prepare(&self, batch: &Batch, row: usize, runner: &Runner) -> Result<Row> {
        let ranking = Bucketed::new(batch.ranking(row, runner)?, runner)?;
        let weight = |bucket| self.bucket_weight(&self.discount[ranking.positions(bucket)]);
        let buckets = tabulated(ranking.n_buckets(), weight, runner)?;
        Ok(Row { ranking, buckets })
    }

    fn fill(&self, tile: Tile<Row>) -> Result<()> {
        let backend = tile.options.backend;
        let runner = tile.runner;
        let mut cells = CellSweep::default();
        let mut tree = Fenwick::default();
        let mut counts = WideFenwick::default();
        let mut y_positions = Vec::new();
        tile.fill_pairs(|x, y| {
            backend.vectorize(
                #[inline(always)]
                || {
                    if !(x.ranking.is_full() && y.ranking.is_full()) {
                        return cells.sum(
                            &x.ranking,
                            &y.ranking,
                            |p, q| (x.buckets[p].mean, y.buckets[q].mean),
                            |c| self.cell_value(c, x.buckets[c.x_bucket], y.buckets[c.y_bucket]),
                            runner,
                        );
                    }
                    gather(
                        &mut y_positions,
                        &y.ranking.bucket_of,
                        &x.ranking.order[..self.reach],
                        runner,
                    )?;
                    match self.additive {
                        true => self.additive_sum(&y_positions, &mut tree, &mut counts, runner),
                        false => self.multiplicative_sum(&y_positions, &mut tree, runner),
                    }
                },
            )
        })
    }
}
