//! Everything that follows from the numbers of concordant and discordant pairs.

mod costs;
mod few_levels;
mod interleaving;
mod of_discordant;
mod statistic;

pub use statistic::Statistic;

use super::Strategy;
use super::gram::{Job, TILE_SIDE, Tile, TileKernel};
use crate::inversions::lanes::{MAX_MERGED_ITEMS, count_by_merging, lane_bytes};
use crate::inversions::packed::{
    MAX_SHORT_ITEMS, PackedCounts, RowCounts, as_word, discordant_in_full, stream_discordant,
};
use crate::inversions::table::count_by_table;
use crate::inversions::{Emit, PairCounter};
use crate::memory::collected;
use crate::ranking::n_pairs;
use crate::simd::Backend;
use crate::{Batch, Ranking, Result, Runner};
use interleaving::interleaving;
use of_discordant::OfDiscordant;
use statistic::Sums;

pub(super) fn evaluate(job: Job, statistic: Statistic, out: &mut [f64]) -> Result<()> {
    let levels = costs::most_levels(job.pairs, statistic.wanted(), job.options);
    if levels > 1 && few_levels::try_planes(job, statistic, levels, out)? {
        return Ok(());
    }
    job.run(&Kendall { statistic, k: job.pairs.sides()[0].n_items() }, out)
}

struct Kendall {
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

    fn prepare(&self, batch: &Batch, row: usize, runner: &Runner) -> Result<Ranking> {
        batch.ranking(row, runner)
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
        let is_full = !work.has_ties && !work.has_gaps;
        match work.method(tile.options) {
            Strategy::Embedding if is_full && n_pairs(self.k) <= 64 => self.fill_words(tile),
            Strategy::Embedding if is_full && self.k <= MAX_SHORT_ITEMS => self.fill_short(tile),
            // The counts of a wide tile would not stay in the cache.
            _ if work.n_x.max(work.n_y) > TILE_SIDE => {
                tile.pieces([TILE_SIDE / 2; 2]).flatten().try_for_each(|piece| self.fill(piece))
            }
            Strategy::Embedding if is_full => self.fill_packed_full(tile),
            Strategy::Embedding => self.fill_packed(tile),
            Strategy::Merge => self.fill_by(count_by_merging, tile),
            Strategy::Table => self.fill_by(count_by_table, tile),
            _ => self.fill_swept(tile),
        }
    }
}

impl Kendall {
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
        let backend = tile.options.backend;
        let runner = tile.runner;
        let mut counter = PairCounter::default();
        let mut leads = Default::default();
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

    /// Full rankings whose pairs fit one word.
    fn fill_words(&self, tile: Tile<Ranking>) -> Result<()> {
        let convert = OfDiscordant::new(self.statistic, self.k, &tile)?;
        let words = collected(tile.y.iter().map(as_word))?;
        tile.options.backend.vectorize(
            #[inline(always)]
            || {
                for (x, row) in tile.x.iter().map(as_word).zip(tile.values) {
                    tile.runner.check_over(&(0..64 * row.len()))?;
                    convert.write(words.iter().map(|y| (x ^ y).count_ones()), row);
                }
                Ok(())
            },
        )
    }

    fn fill_short(&self, tile: Tile<Ranking>) -> Result<()> {
        let convert = OfDiscordant::new(self.statistic, self.k, &tile)?;
        let Tile { x, y, mut values, options, runner, .. } = tile;
        stream_discordant(
            x,
            y,
            options.backend,
            runner,
            #[inline(always)]
            |i, j, counts| {
                convert.write(counts.iter().copied(), &mut values[i][j..j + counts.len()])
            },
        )
    }

    fn fill_packed_full(&self, tile: Tile<Ranking>) -> Result<()> {
        let convert = OfDiscordant::new(self.statistic, self.k, &tile)?;
        let Tile { x, y, upper, values, options, runner, .. } = tile;
        let discordant = discordant_in_full(x, (!upper).then_some(y), options.backend, runner)?;
        options.backend.vectorize(
            #[inline(always)]
            || {
                for (i, row) in values.into_iter().enumerate() {
                    let first = if upper { i } else { 0 };
                    convert.write(discordant.row(i)[first..].iter().copied(), &mut row[first..]);
                }
            },
        );
        Ok(())
    }

    fn fill_packed(&self, tile: Tile<Ranking>) -> Result<()> {
        let Tile { x, y, upper, values, options, runner, .. } = tile;
        let wanted = self.statistic.wanted();
        let backend = options.backend;
        let packed = PackedCounts::new(x, (!upper).then_some(y), wanted, backend, runner)?;
        let mut counts = RowCounts::default();
        let mut leads = Default::default();
        for (i, row) in values.into_iter().enumerate() {
            let first = if upper { i } else { 0 };
            let row = &mut row[first..];
            let ys = &y[first..];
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
