//! Everything that follows from the numbers of concordant and discordant pairs.

mod costs;
mod interleaving;
mod statistic;

pub use statistic::Statistic;

use super::Strategy;
use super::gram::{Tile, TileKernel};
use crate::inversions::lanes::{MAX_MERGED_ITEMS, count_by_merging, lane_bytes};
use crate::inversions::packed::{PackedCounts, RowCounts, discordant_in_full};
use crate::inversions::table::count_by_table;
use crate::inversions::{Emit, PairCounter, PairCounts};
use crate::memory::collected;
use crate::ranking::n_pairs;
use crate::simd::Backend;
use crate::{Ranking, Result, Runner};
use interleaving::interleaving;
use statistic::Sums;

pub(super) struct Kendall {
    statistic: Statistic,
    k: usize,
}

impl TileKernel for Kendall {
    type Row = Ranking;

    fn row_bytes(&self) -> usize {
        8 * self.k + 96
    }

    /// Roughly what packing and merging take on AVX2.
    fn value_nanos(&self) -> f64 {
        (n_pairs(self.k) as f64 / 900.0).min(2.0 * self.k as f64)
    }

    fn least_side(&self, backend: Backend) -> usize {
        let n_lanes = backend.speeds().vector_bytes / lane_bytes(self.k);
        if self.k <= MAX_MERGED_ITEMS { n_lanes } else { 1 }
    }

    fn prepare(&self, ranking: Ranking, _: &Runner) -> Result<Ranking> {
        Ok(ranking)
    }

    fn fill(&self, tile: Tile<Ranking>) -> Result<()> {
        let rankings = || tile.x.iter().chain(tile.y);
        let work = costs::Work {
            n_x: tile.x.len(),
            n_y: tile.y.len(),
            upper: tile.upper,
            n_items: self.k,
            n_buckets: [tile.x, tile.y]
                .map(|side| side.iter().map(|r| r.n_buckets).max().unwrap_or(0)),
            has_ties: rankings().any(Ranking::has_ties),
            has_gaps: !rankings().all(Ranking::is_complete),
            wanted: self.statistic.wanted(),
        };
        match work.method(tile.options) {
            Strategy::Embedding if work.has_ties || work.has_gaps => self.fill_packed(tile),
            Strategy::Embedding => self.fill_packed_full(tile),
            Strategy::Merge => self.fill_by(count_by_merging, tile),
            Strategy::Table => self.fill_by(count_by_table, tile),
            _ => self.fill_swept(tile),
        }
    }
}

impl Kendall {
    pub(super) fn new(statistic: Statistic, k: usize) -> Self {
        Self { statistic, k }
    }

    fn all_pairs(&self) -> f64 {
        n_pairs(self.k) as f64
    }

    fn value(
        &self,
        mut sums: Sums,
        [x, y]: [&Ranking; 2],
        leads: &mut [Vec<f64>; 2],
        runner: &Runner,
    ) -> Result<f64> {
        if self.statistic.interleaves() && !(x.is_complete() && y.is_complete()) {
            sums.agreement += interleaving(x, y, leads, runner)?;
        }
        Ok(self.statistic.value(sums, self.all_pairs()))
    }

    fn fill_swept(&self, tile: Tile<Ranking>) -> Result<()> {
        let (backend, runner) = (tile.options.backend, tile.runner);
        let (mut counter, mut leads) = (PairCounter::default(), Default::default());
        tile.fill_pairs(|x, y| {
            let counts = counter.count(x, y, backend, runner)?;
            self.value(
                Sums::new(counts, x.strict_pairs + y.strict_pairs),
                [x, y],
                &mut leads,
                runner,
            )
        })
    }

    fn fill_by(
        &self,
        count: impl Fn(&[Ranking], &[Ranking], bool, Backend, &Runner, Emit) -> Result<()>,
        tile: Tile<Ranking>,
    ) -> Result<()> {
        let Tile { x, y, upper, mut values, options, runner, .. } = tile;
        let mut leads = Default::default();
        count(x, y, upper, options.backend, runner, &mut |i, j, counts| {
            let sums = Sums::new(counts, x[i].strict_pairs + y[j].strict_pairs);
            values[i][j] = self.value(sums, [&x[i], &y[j]], &mut leads, runner)? / options.divisor;
            Ok(())
        })
    }

    fn fill_packed_full(&self, tile: Tile<Ranking>) -> Result<()> {
        let Tile { x, y, upper, values, options, runner, .. } = tile;
        let discordant = discordant_in_full(x, (!upper).then_some(y), options.backend, runner)?;
        let pairs = n_pairs(self.k);
        let value = |count: u32| {
            let sums = Sums::new(PairCounts::of_full(pairs, count.into()), 2 * pairs);
            self.statistic.value(sums, self.all_pairs()) / options.divisor
        };
        let cells = values.into_iter().enumerate().map(|(i, row)| {
            let first = if upper { i } else { 0 };
            row[first..].iter_mut().zip(&discordant.row(i)[first..])
        });
        let is_tau =
            matches!(self.statistic, Statistic::Kernel { normalize: true, .. } | Statistic::TauB);
        if is_tau && options.divisor == 1.0 {
            // With few items this loop is most of the work, and written out it vectorises.
            let pairs = pairs as i32;
            options.backend.vectorize(
                #[inline(always)]
                || {
                    for row in cells {
                        for (slot, &count) in row {
                            *slot = f64::from(pairs - 2 * count as i32) / f64::from(pairs);
                        }
                    }
                },
            );
        } else if (pairs as usize) < x.len() * y.len() / 2 {
            let table = collected((0..pairs as u32 + 1).map(value))?;
            cells.for_each(|row| row.for_each(|(slot, &count)| *slot = table[count as usize]));
        } else {
            cells.for_each(|row| row.for_each(|(slot, &count)| *slot = value(count)));
        }
        Ok(())
    }

    fn fill_packed(&self, tile: Tile<Ranking>) -> Result<()> {
        let Tile { x, y, upper, values, options, runner, .. } = tile;
        let (wanted, backend) = (self.statistic.wanted(), options.backend);
        let packed = PackedCounts::new(x, (!upper).then_some(y), wanted, backend, runner)?;
        let (mut counts, mut leads) = (RowCounts::default(), Default::default());
        for (i, row) in values.into_iter().enumerate() {
            let first = if upper { i } else { 0 };
            let (row, ys) = (&mut row[first..], &y[first..]);
            backend.vectorize(
                #[inline(always)]
                || {
                    packed.load(i, first, &mut counts);
                    let sums = sums_of(&counts);
                    // Loops over a fixed statistic vectorise.
                    match self.statistic {
                        Statistic::TauB => self.fill_row(Statistic::TauB, row, sums),
                        Statistic::Distance { normalize } => {
                            self.fill_row(Statistic::Distance { normalize }, row, sums)
                        }
                        Statistic::Kernel { normalize, interleave: false } => self.fill_row(
                            Statistic::Kernel { normalize, interleave: false },
                            row,
                            sums,
                        ),
                        _ => {
                            runner.check()?;
                            for (j, (slot, y)) in row.iter_mut().zip(ys).enumerate() {
                                let strict = (x[i].strict_pairs + y.strict_pairs) as f64;
                                let sums = Sums { strict, ..sums(j) };
                                *slot = self.value(sums, [&x[i], y], &mut leads, runner)?;
                            }
                        }
                    }
                    Ok(())
                },
            )?;
            if options.divisor != 1.0 {
                row.iter_mut().for_each(|value| *value /= options.divisor);
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn fill_row(&self, statistic: Statistic, row: &mut [f64], sums: impl Fn(usize) -> Sums) {
        let all_pairs = self.all_pairs();
        for (j, slot) in row.iter_mut().enumerate() {
            *slot = statistic.value(sums(j), all_pairs);
        }
    }
}

/// All but [`Sums::strict`], which only the Mallows kernel reads.
#[inline(always)]
fn sums_of(counts: &RowCounts) -> impl Fn(usize) -> Sums + Copy {
    let RowCounts { pairs, concordant, discordant, strict_x, strict_y } = counts;
    let [pairs, concordant, discordant, strict_x, strict_y] =
        [pairs, concordant, discordant, strict_x, strict_y].map(|all| &all[..pairs.len()]);
    let real = |count: u32| f64::from(count as i32);
    move |j| Sums {
        common: real(pairs[j]),
        strict_common: [real(strict_x[j]), real(strict_y[j])],
        strict: f64::NAN,
        concordant: real(concordant[j]),
        agreement: real(concordant[j]) - real(discordant[j]),
    }
}
