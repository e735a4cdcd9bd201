//! Everything that follows from the numbers of concordant and discordant pairs.

use super::gram::{Tile, TileKernel};
use crate::inversions::packed::{MAX_PACKED_ITEMS, Packed, Relation};
use crate::inversions::{PairCounter, PairCounts};
use crate::memory::collected;
use crate::ranking::{UNRANKED, n_pairs};
use crate::simd::PANEL;
use crate::{Ranking, Result, Runner};

/// What sweeping two full rankings costs for each item, from `cargo bench`.
const SWEEP_NANOS: usize = 5;
/// Packing one ranking costs about as much as comparing this many pairs of rankings.
const PACKING_COST: usize = 12;
const PACKING_SETUP_NANOS: usize = 1000;

/// φ is the Kemeny embedding and P the number of pairs of items.
#[derive(Clone, Copy, Debug)]
pub enum Statistic {
    /// ⟨φ, φ′⟩/P if normalised, or else (⟨φ, φ′⟩ + P)/2. A pair with an unranked item is 0, or
    /// with `interleave` its mean over the places that the item could take.
    Kernel { normalize: bool, interleave: bool },
    /// exp(−gamma · ½‖φ − φ′‖₁).
    Mallows { gamma: f64 },
    /// Discordant pairs, plus half of those tied on one side, over the items that both rank.
    Distance { normalize: bool },
    /// τ_b over the items that both rank.
    TauB,
}

pub(super) struct Kendall {
    statistic: Statistic,
    k: usize,
}

impl Kendall {
    pub(super) fn new(statistic: Statistic, k: usize) -> Self {
        Self { statistic, k }
    }

    /// `interleaving` is what the pairs with an unranked item add to ⟨φ, φ′⟩.
    #[inline(always)]
    fn value(&self, counts: PairCounts, x: &Ranking, y: &Ranking, interleaving: f64) -> f64 {
        let real = |count: u64| count as i64 as f64;
        let concordant = real(counts.concordant);
        let agreement = concordant - real(counts.discordant) + interleaving;
        let all_pairs = real(n_pairs(self.k));
        let distance = |strict: u64| 0.5 * real(strict) - concordant;
        match self.statistic {
            Statistic::Kernel { normalize, .. } if normalize => agreement / all_pairs,
            Statistic::Kernel { .. } => 0.5 * (agreement + all_pairs),
            Statistic::Mallows { gamma } => {
                (-gamma * distance(x.strict_pairs + y.strict_pairs)).exp()
            }
            Statistic::Distance { normalize } => {
                let divisor = if normalize { real(counts.pairs) } else { 1.0 };
                distance(counts.strict_x + counts.strict_y) / divisor
            }
            Statistic::TauB => agreement / (real(counts.strict_x) * real(counts.strict_y)).sqrt(),
        }
    }

    /// Whether the statistic needs to know which items a pair of rankings has in common.
    fn needs_common_items(&self) -> bool {
        match self.statistic {
            Statistic::Kernel { interleave, .. } => interleave,
            Statistic::Mallows { .. } => false,
            Statistic::Distance { .. } | Statistic::TauB => true,
        }
    }

    fn packing_is_faster(&self, tile: &Tile<Ranking>) -> bool {
        let (n_x, n_y) = (tile.x.len(), tile.y.len());
        let padded = |n: usize| n.next_multiple_of(PANEL);
        let comparisons = n_x * padded(n_y) + PACKING_COST * (padded(n_x) + padded(n_y));
        let bits = n_pairs(self.k) as usize + 32;
        let packed = comparisons * bits / tile.options.backend.packed_pairs_per_nano();
        let swept = n_x * n_y * (self.k + 8) * SWEEP_NANOS;
        // Ties about triple the work of both methods, so they leave the crossover where it is.
        packed + PACKING_SETUP_NANOS < swept
    }

    fn fill_swept(&self, tile: Tile<Ranking>) -> Result<()> {
        let (backend, runner) = (tile.options.backend, tile.runner);
        let interleave =
            matches!(self.statistic, Statistic::Kernel { interleave, .. } if interleave);
        let (mut counter, mut leads) = (PairCounter::default(), Default::default());
        tile.fill_pairs(|x, y| {
            let mut extra = 0.0;
            if interleave && !(x.is_complete() && y.is_complete()) {
                extra = interleaving(x, y, &mut leads, runner)?;
            }
            Ok(self.value(counter.count(x, y, backend, runner)?, x, y, extra))
        })
    }

    fn fill_packed_full(&self, tile: Tile<Ranking>, packed: &Packed) -> Result<()> {
        let backend = tile.options.backend;
        let discordant = packed.differences(&[Relation::AheadInFull], backend, tile.runner)?;
        let (pairs, any) = (n_pairs(self.k), &tile.x[0]);
        let divisor = tile.options.divisor;
        let value = |count: u32| {
            self.value(PairCounts::of_full(pairs, count.into()), any, any, 0.0) / divisor
        };
        let rows = tile.values.into_iter().enumerate();
        let cells = rows.map(|(i, row)| row.iter_mut().zip(discordant.row(i)));
        if matches!(self.statistic, Statistic::Kernel { normalize: true, .. }) && divisor == 1.0 {
            // With few items this loop is most of the work, and written out it vectorises.
            let pairs = pairs as i32;
            backend.vectorize(
                #[inline(always)]
                || {
                    for row in cells {
                        for (slot, &count) in row {
                            *slot = f64::from(pairs - 2 * count as i32) / f64::from(pairs);
                        }
                    }
                },
            );
        } else if (pairs as usize) < tile.x.len() * tile.y.len() / 2 {
            let table = collected((0..pairs as u32 + 1).map(value))?;
            cells.for_each(|row| row.for_each(|(slot, &count)| *slot = table[count as usize]));
        } else {
            cells.for_each(|row| row.for_each(|(slot, &count)| *slot = value(count)));
        }
        Ok(())
    }

    /// With S strict pairs in the two rankings together, the ahead and behind bits differ in
    /// S − 2·concordant places, and the strict bits in S − 2·(concordant + discordant).
    fn fill_packed_tied(&self, tile: Tile<Ranking>, packed: &Packed) -> Result<()> {
        let count = |relations| packed.differences(relations, tile.options.backend, tile.runner);
        let signs = count(&[Relation::Ahead, Relation::Behind])?;
        let strict = count(&[Relation::Strict])?;
        for (i, row) in tile.values.into_iter().enumerate() {
            let (x, signs, strict) = (&tile.x[i], signs.row(i), strict.row(i));
            for (j, y) in tile.y.iter().enumerate().skip(if tile.upper { i } else { 0 }) {
                let counts = PairCounts {
                    pairs: n_pairs(self.k),
                    concordant: (x.strict_pairs + y.strict_pairs - u64::from(signs[j])) / 2,
                    discordant: u64::from(signs[j] - strict[j]) / 2,
                    strict_x: x.strict_pairs,
                    strict_y: y.strict_pairs,
                };
                row[j] = self.value(counts, x, y, 0.0) / tile.options.divisor;
            }
        }
        Ok(())
    }
}

impl TileKernel for Kendall {
    type Row = Ranking;

    fn row_bytes(&self) -> usize {
        8 * self.k + 96
    }

    fn value_nanos(&self) -> f64 {
        (n_pairs(self.k) as f64 / 450.0).min((SWEEP_NANOS * self.k) as f64)
    }

    fn prepare(&self, ranking: Ranking, _: &Runner) -> Result<Ranking> {
        Ok(ranking)
    }

    fn fill(&self, tile: Tile<Ranking>) -> Result<()> {
        let all = |holds: fn(&Ranking) -> bool| tile.x.iter().chain(tile.y).all(holds);
        let full = all(Ranking::is_full);
        let packable =
            self.k <= MAX_PACKED_ITEMS && (!self.needs_common_items() || all(Ranking::is_complete));
        if !(packable && tile.options.embeds(self.packing_is_faster(&tile))) {
            return self.fill_swept(tile);
        }
        let packed = Packed::new(tile.x, (!tile.upper).then_some(tile.y))?;
        if full {
            self.fill_packed_full(tile, &packed)
        } else {
            self.fill_packed_tied(tile, &packed)
        }
    }
}

/// The part of ⟨φ, φ′⟩ from pairs with an item that `x` or `y` leaves unranked, in O(K).
fn interleaving(
    x: &Ranking,
    y: &Ranking,
    [a, b]: &mut [Vec<f64>; 2],
    runner: &Runner,
) -> Result<f64> {
    x.leads_over_unranked(a, runner)?;
    y.leads_over_unranked(b, runner)?;
    let (mut products, mut only_x, mut only_y, mut neither) = (0.0, 0.0, 0.0, 0.0);
    for item in 0..x.n_items() {
        match (x.places[item] != UNRANKED, y.places[item] != UNRANKED) {
            (true, true) => products += a[item] * b[item],
            (true, false) => only_x += a[item],
            (false, true) => only_y += b[item],
            (false, false) => neither += 1.0,
        }
    }
    let one_sided = against_own_items(x, y, b, runner)? + against_own_items(y, x, a, runner)?;
    Ok(one_sided + neither * products - only_x * only_y)
}

/// The pairs of an item that both rank and an item that only `own` ranks.
fn against_own_items(
    own: &Ranking,
    other: &Ranking,
    other_leads: &[f64],
    runner: &Runner,
) -> Result<f64> {
    let is_own = |item: &&u32| other.places[**item as usize] == UNRANKED;
    let n_own = |items: &[u32]| items.iter().filter(is_own).count() as f64;
    let (mut ahead, mut behind, mut sum) = (0.0, n_own(&own.order), 0.0);
    for bucket in own.buckets(runner) {
        let items = &own.order[bucket?];
        let leads: f64 = items.iter().map(|&item| other_leads[item as usize]).sum();
        let tied = n_own(items);
        behind -= tied;
        sum += leads * (behind - ahead);
        ahead += tied;
    }
    Ok(sum)
}
