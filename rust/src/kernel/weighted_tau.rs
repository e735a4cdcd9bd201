//! The weighted τ of Shieh (1998) and Vigna (2015), in O(K log K).
//!
//! The items that both rankings rank are sorted by x, and then by y. Each takes the discount of its
//! position, and a pair weighs the sum or the product of its two discounts. τ is τ_b with every pair
//! counted by its weight. The symmetric form is the mean of that and the same with x and y swapped.

use std::hint::select_unpredictable;

use super::gram::{Tile, TileKernel};
use crate::checks::ensure_shape;
use crate::error::ensure;
use crate::inversions::fenwick::Fenwick;
use crate::inversions::wide_fenwick::WideFenwick;
use crate::memory::{gather, refill};
use crate::ranking::UNRANKED;
use crate::simd::Backend;
use crate::{Batch, Ranking, Result, Runner};

#[derive(Clone, Debug)]
pub struct WeightedTau {
    /// For each position, best first. None is negative.
    pub discount: Vec<f64>,
    pub additive: bool,
}

/// A quantity computed twice: with the positions from x, and with those from y.
type Both = [f64; 2];

/// Some items: how many they are, and the sum of their discounts.
#[derive(Clone, Copy, Default)]
struct Set {
    size: u32,
    sum: Both,
}

#[derive(Default)]
struct Scratch {
    places_in_y: Vec<u32>,
    /// The items that both rank, sorted by x and then by y, as their places in x and y.
    sorted: Vec<[u32; 2]>,
    taken: Vec<u32>,
    by_place_in_y: Vec<Set>,
    sums: Fenwick<2>,
    counts: WideFenwick,
}

impl WeightedTau {
    /// Compares each row of `x` with the same row of `y`. If either orders no pair that has weight,
    /// τ is NaN.
    pub fn by_row(
        &self,
        [x, y]: [Batch; 2],
        symmetric: bool,
        out: &mut [f64],
        runner: &Runner,
    ) -> Result<()> {
        x.ensure_same_items(&y)?;
        ensure!(x.n_rows() == y.n_rows(), "the numbers of rows differ");
        ensure_shape(&self.discount, 1, x.n_items())?;
        ensure_shape(out, x.n_rows(), 1)?;
        let backend = Backend::current()?;
        runner.for_rows(out, 1, 4 * x.row_nanos(), |state, row, out| {
            let (first, second, scratch): &mut (Ranking, Ranking, Scratch) = state;
            x.load(row, first, runner)?;
            y.load(row, second, runner)?;
            out[0] = self.value([first, second], symmetric, scratch, backend, runner)?;
            Ok(())
        })
    }

    fn value(
        &self,
        [x, y]: [&Ranking; 2],
        symmetric: bool,
        scratch: &mut Scratch,
        backend: Backend,
        runner: &Runner,
    ) -> Result<f64> {
        let tau = backend.vectorize(
            #[inline(always)]
            || {
                if symmetric && self.additive && x.is_full() && y.is_full() {
                    return self.additive_of_full(x, y, scratch, runner);
                }
                scratch.sort(x, y, runner)?;
                let [by_x, by_y] = self.of_sorted(x.n_items(), scratch, runner)?;
                Ok(if symmetric { (by_x + by_y) / 2.0 } else { by_x })
            },
        )?;
        Ok(tau.clamp(-1.0, 1.0))
    }

    /// With sums, each item adds its discount once for each item that it is discordant with. At the
    /// places p and q, with a items ahead of it in both, those are p + q − 2a. All pairs together
    /// weigh (K − 1) · Σ discounts, and τ is 1 − 2 · discordant / all.
    #[inline(always)]
    fn additive_of_full(
        &self,
        x: &Ranking,
        y: &Ranking,
        scratch: &mut Scratch,
        runner: &Runner,
    ) -> Result<f64> {
        gather(&mut scratch.places_in_y, &y.places, &x.order, runner)?;
        scratch.counts.reset(x.n_items())?;
        let mut both_sides = 0.0;
        let mut all = 0.0;
        for ((p, &q), own) in (0..).zip(&scratch.places_in_y).zip(&self.discount) {
            runner.check_at(p as usize)?;
            let discordant = p + q - 2 * scratch.counts.insert(q);
            both_sides += (own + self.discount[q as usize]) * f64::from(discordant);
            all += own;
        }
        Ok(1.0 - both_sides / (all * (x.n_items() - 1) as f64))
    }

    /// Each item adds its pairs with the earlier items. Ties follow from running sums, as in τ_b.
    #[inline(always)]
    fn of_sorted(&self, k: usize, scratch: &mut Scratch, runner: &Runner) -> Result<Both> {
        let Scratch { sorted, by_place_in_y, sums, counts, .. } = scratch;
        refill(by_place_in_y, k, Set::default())?;
        if self.additive {
            counts.reset(k)?
        } else {
            sums.reset(k, runner)?
        }
        let [mut earlier, mut tied_in_x, mut tied_in_both] = [Set::default(); 3];
        let [mut strict_x, mut strict_y, mut agreement] = [[0.0; 2]; 3];
        let mut previous = [UNRANKED; 2];
        for (p, &places) in (0..).zip(&*sorted) {
            runner.check_at(p as usize)?;
            tied_in_x = tied_in_x.kept_if(places[0] == previous[0]);
            tied_in_both =
                tied_in_both.kept_if((places[0] == previous[0]) & (places[1] == previous[1]));
            let tied_in_y = by_place_in_y[places[1] as usize];
            let q = places[1] + tied_in_y.size;
            let own = [self.discount[p as usize], self.discount[q as usize]];
            // With ties broken in this way, just the discordant pairs are inversions.
            let partners = match self.additive {
                true => [f64::from(p + q - 2 * counts.insert(q)); 2],
                false => sums.add(k - 1 - q as usize, own),
            };
            for side in 0..2 {
                let pairs_with = |set: Set| match self.additive {
                    true => f64::from(set.size) * own[side] + set.sum[side],
                    false => own[side] * set.sum[side],
                };
                let all = pairs_with(earlier);
                let in_y = pairs_with(tied_in_y);
                let not_in_x = all - pairs_with(tied_in_x);
                strict_x[side] += not_in_x;
                strict_y[side] += all - in_y;
                let strict_both = not_in_x - (in_y - pairs_with(tied_in_both));
                agreement[side] += strict_both - 2.0 * own[side] * partners[side];
            }
            by_place_in_y[places[1] as usize] = tied_in_y.with(own);
            (earlier, tied_in_x, tied_in_both) =
                (earlier.with(own), tied_in_x.with(own), tied_in_both.with(own));
            previous = places;
        }
        let tau = |side: usize| {
            let norm = (strict_x[side] * strict_y[side]).sqrt();
            if norm > 0.0 { agreement[side] / norm } else { f64::NAN }
        };
        Ok([tau(0), tau(1)])
    }
}

impl Set {
    #[inline(always)]
    fn with(self, own: Both) -> Self {
        Self { size: self.size + 1, sum: [self.sum[0] + own[0], self.sum[1] + own[1]] }
    }

    /// Itself or the empty set, with no branch.
    #[inline(always)]
    fn kept_if(self, is_kept: bool) -> Self {
        let mask = u64::from(is_kept).wrapping_neg();
        let kept = |sum: f64| f64::from_bits(sum.to_bits() & mask);
        Self { size: self.size & mask as u32, sum: [kept(self.sum[0]), kept(self.sum[1])] }
    }
}

impl Scratch {
    /// Fills `sorted`. The places in y count only the items that both rank.
    #[inline(always)]
    fn sort(&mut self, x: &Ranking, y: &Ranking, runner: &Runner) -> Result<()> {
        refill(&mut self.sorted, x.order.len(), [UNRANKED; 2])?;
        refill(&mut self.taken, x.order.len(), 0)?;
        let mut n_common = 0;
        let mut previous = UNRANKED;
        let mut common_place = 0;
        for (step, &item) in y.order.iter().enumerate() {
            runner.check_at(step)?;
            let in_x = x.places[item as usize];
            let in_y = y.places[item as usize];
            common_place = select_unpredictable(in_y == previous, common_place, n_common);
            previous = in_y;
            if in_x != UNRANKED {
                let taken = &mut self.taken[in_x as usize];
                self.sorted[(in_x + *taken) as usize] = [in_x, common_place];
                (*taken, n_common) = (*taken + 1, n_common + 1);
            }
        }
        if (n_common as usize) < self.sorted.len() {
            self.sorted.retain(|places| places[0] != UNRANKED);
        }
        Ok(())
    }
}

impl TileKernel for WeightedTau {
    type Row = Ranking;

    fn row_bytes(&self) -> usize {
        8 * self.discount.len() + 96
    }

    fn value_nanos(&self) -> f64 {
        15.0 * self.discount.len() as f64
    }

    fn prepare(&self, batch: &Batch, row: usize, runner: &Runner) -> Result<Ranking> {
        batch.ranking(row, runner)
    }

    fn fill(&self, tile: Tile<Ranking>) -> Result<()> {
        let backend = tile.options.backend;
        let runner = tile.runner;
        let mut scratch = Scratch::default();
        tile.fill_pairs(|x, y| self.value([x, y], true, &mut scratch, backend, runner))
    }
}
