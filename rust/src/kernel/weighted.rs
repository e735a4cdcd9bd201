//! The additive and multiplicative kernels in O(K log K) (Jiao and Vert 2018).
//!
//! Items are visited in the order of `x`, while a Fenwick tree over the positions of `y` sums the
//! weights of those ahead in both. An item's weights in `x` and `y` are called a and b.

use super::cells::{Bucketed, Cell, CellSweep, Moments, moments};
use super::gram::{Tile, TileKernel};
use crate::inversions::fenwick::Fenwick;
use crate::{Ranking, Result, Runner};

pub(super) struct Weights<'a> {
    discount: &'a [f64],
    additive: bool,
    /// Positions from here on weigh nothing in a product, which makes top-k kernels cheap.
    reach: usize,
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
    pub(super) fn additive(discount: &'a [f64]) -> Self {
        Self { discount, additive: true, reach: discount.len() }
    }

    pub(super) fn multiplicative(discount: &'a [f64]) -> Self {
        let last_weighted = discount.iter().rposition(|&u| u != 0.0);
        Self { discount, additive: false, reach: last_weighted.map_or(0, |last| last + 1) }
    }

    fn bucket_weight(&self, discounts: &[f64]) -> BucketWeight {
        let (mut sum, mut products) = (0.0, 0.0);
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

    /// Sums `value(a, b, sums of own(a, b) over the items ahead in both)` over two full rankings.
    #[inline(always)]
    fn sweep_full<const M: usize>(
        &self,
        (x, y): (&Bucketed, &Bucketed),
        tree: &mut Fenwick<M>,
        own: impl Fn(f64, f64) -> [f64; M],
        value: impl Fn(f64, f64, [f64; M]) -> f64,
    ) -> Result<f64> {
        let discount = &self.discount[..self.reach];
        tree.reset(self.reach)?;
        let mut total = 0.0;
        for (&item, &a) in x.order.iter().zip(discount) {
            let position = y.bucket_of[item as usize] as usize;
            if let Some(&b) = discount.get(position) {
                total += value(a, b, tree.add(position, own(a, b)));
            }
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

    fn prepare(&self, ranking: Ranking, _: &Runner) -> Result<Row> {
        let ranking = Bucketed::new(ranking)?;
        let buckets = ranking.map_buckets(|span| self.bucket_weight(&self.discount[span]))?;
        Ok(Row { ranking, buckets })
    }

    fn fill(&self, tile: Tile<Row>) -> Result<()> {
        let backend = tile.options.backend;
        let (mut cells, mut products) = (CellSweep::default(), Fenwick::default());
        tile.fill_pairs(|x, y| {
            let pair = (&x.ranking, &y.ranking);
            backend.vectorize(
                #[inline(always)]
                || {
                    if !(x.ranking.is_full() && y.ranking.is_full()) {
                        cells.sum(
                            &x.ranking,
                            &y.ranking,
                            |p, q| (x.buckets[p].mean, y.buckets[q].mean),
                            |c| self.cell_value(c, x.buckets[c.x_bucket], y.buckets[c.y_bucket]),
                        )
                    } else if self.additive {
                        self.sweep_full(
                            pair,
                            &mut cells.tree,
                            |a, b| moments(1.0, a, b),
                            |a, b, [n, sum_a, sum_b, ab]| a * b * n + b * sum_a + a * sum_b + ab,
                        )
                    } else {
                        self.sweep_full(
                            pair,
                            &mut products,
                            |a, b| [a * b],
                            |a, b, [ab]| a * b * ab,
                        )
                    }
                },
            )
        })
    }
}
