//! Classifies the pairs of items of two rankings, with ties and unranked items.

use super::wide_fenwick::WideFenwick;
use crate::checks::ensure_shape;
use crate::error::ensure;
use crate::memory::{gather, refill};
use crate::ranking::{UNRANKED, n_pairs};
use crate::simd::Backend;
use crate::{Batch, Ranking, Result, Runner};

/// Counts over the pairs of items that both rankings rank.
#[derive(Clone, Copy)]
pub(crate) struct PairCounts {
    pub pairs: u64,
    pub concordant: u64,
    pub discordant: u64,
    /// The pairs that the first ranking orders strictly.
    pub strict_x: u64,
    pub strict_y: u64,
}

impl PairCounts {
    /// The counts of two full rankings.
    #[inline(always)]
    pub(crate) fn of_full(pairs: u64, discordant: u64) -> Self {
        Self { pairs, concordant: pairs - discordant, discordant, strict_x: pairs, strict_y: pairs }
    }
}

#[derive(Default)]
pub(crate) struct PairCounter {
    tree: WideFenwick,
    sequence: Vec<u32>,
    seen_x: Vec<u32>,
    seen_y: Vec<u32>,
}

impl PairCounter {
    pub(crate) fn count(
        &mut self,
        x: &Ranking,
        y: &Ranking,
        cpu: Backend,
        runner: &Runner,
    ) -> Result<PairCounts> {
        let n_items = x.n_items();
        if x.is_full() && y.is_full() {
            gather(&mut self.sequence, &y.places, &x.order, runner)?;
            let discordant = self.tree.count_inversions(&self.sequence, n_items, cpu, runner)?;
            return Ok(PairCounts::of_full(n_pairs(n_items), discordant));
        }

        // List y's places in x's order, breaking x's ties by y.
        refill(&mut self.sequence, n_items, 0)?;
        refill(&mut self.seen_x, n_items, 0)?;
        refill(&mut self.seen_y, n_items, 0)?;
        for (step, &item) in y.order.iter().enumerate() {
            runner.check_at(step)?;
            let place = x.places[item as usize];
            if place != UNRANKED {
                let seen = &mut self.seen_x[place as usize];
                self.sequence[(place + *seen) as usize] = y.places[item as usize];
                *seen += 1;
            }
        }

        // Close the gaps and break y's ties by x, so that no tied pair is an inversion.
        let mut len = 0;
        let mut tied_x = 0;
        let mut tied_y = 0;
        let mut tied_both = 0;
        for (start, &size) in self.seen_x.iter().enumerate() {
            tied_x += n_pairs(size as usize);
            let mut previous = UNRANKED;
            let mut run = 0;
            for slot in start..start + size as usize {
                runner.check_at(len)?;
                let place = self.sequence[slot];
                run = if place == previous { run + 1 } else { 0 };
                previous = place;
                tied_both += run;
                let seen = &mut self.seen_y[place as usize];
                tied_y += u64::from(*seen);
                self.sequence[len] = place + *seen;
                *seen += 1;
                len += 1;
            }
        }
        let discordant = self.tree.count_inversions(&self.sequence[..len], n_items, cpu, runner)?;
        let pairs = n_pairs(len);
        Ok(PairCounts {
            pairs,
            concordant: pairs + tied_both - tied_x - tied_y - discordant,
            discordant,
            strict_x: pairs - tied_x,
            strict_y: pairs - tied_y,
        })
    }
}

/// The width of a row of [`count_pairs_by_row`].
pub const PAIR_COUNT_FIELDS: usize = 5;

/// Compares each row of `x` with the same row of `y`, over the items that both rank. A row of `out`
/// gets the number of pairs, then of those concordant, discordant, strict in `x` and strict in `y`.
pub fn count_pairs_by_row(x: &Batch, y: &Batch, out: &mut [u64], runner: &Runner) -> Result<()> {
    x.ensure_same_items(y)?;
    ensure!(x.n_rows() == y.n_rows(), "the numbers of rows differ");
    ensure_shape(out, x.n_rows(), PAIR_COUNT_FIELDS)?;
    let backend = Backend::current()?;
    let row_nanos = 3 * x.row_nanos();
    runner.for_rows(out, PAIR_COUNT_FIELDS, row_nanos, |scratch, row, out| {
        let (first, second, counter): &mut (Ranking, Ranking, PairCounter) = scratch;
        x.load(row, first, runner)?;
        y.load(row, second, runner)?;
        let c = counter.count(first, second, backend, runner)?;
        out.copy_from_slice(&[c.pairs, c.concordant, c.discordant, c.strict_x, c.strict_y]);
        Ok(())
    })
}
