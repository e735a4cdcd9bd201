//! A validated batch of rankings, and one ranking sorted for use.

use std::ops::Range;

use crate::checks::ensure_shape;
use crate::error::ensure;
use crate::memory::{filled, refill, tabulate};
pub(crate) use crate::sort::UNRANKED;
use crate::sort::find_places;
use crate::{Error, Result, Runner};

/// The most items in a ranking. One sequential pass is then too short to need a check for Ctrl-C.
pub const MAX_ITEMS: usize = 10_000_000;

/// Ranks, row by row: smaller is preferred, equal is tied and NaN is unranked.
#[derive(Clone, Copy)]
pub enum Values<'a> {
    Real(&'a [f64]),
    Whole(&'a [i64]),
}

/// Rankings of the same items.
#[derive(Clone, Copy)]
pub struct Batch<'a> {
    values: Values<'a>,
    n_rows: usize,
    n_items: usize,
}

impl<'a> Batch<'a> {
    pub fn new(values: Values<'a>, n_items: usize) -> Result<Self> {
        ensure!(
            (1..=MAX_ITEMS).contains(&n_items),
            "a ranking must have 1 to {MAX_ITEMS} items, got {n_items}"
        );
        let len = match values {
            Values::Real(values) => values.len(),
            Values::Whole(values) => values.len(),
        };
        ensure!(len % n_items == 0, "{len} values do not make rows of {n_items} items");
        Ok(Self { values, n_rows: len / n_items, n_items })
    }

    pub fn n_rows(&self) -> usize {
        self.n_rows
    }

    pub fn n_items(&self) -> usize {
        self.n_items
    }

    pub(crate) fn ranking(&self, row: usize, runner: &Runner) -> Result<Ranking> {
        let mut ranking = Ranking::default();
        self.load(row, &mut ranking, runner)?;
        Ok(ranking)
    }

    pub(crate) fn row(&self, row: usize) -> Values<'a> {
        let span = row * self.n_items..(row + 1) * self.n_items;
        match self.values {
            Values::Real(values) => Values::Real(&values[span]),
            Values::Whole(values) => Values::Whole(&values[span]),
        }
    }

    /// Sorts one row into `ranking`, reusing its memory.
    pub(crate) fn load(&self, row: usize, ranking: &mut Ranking, runner: &Runner) -> Result<()> {
        match self.row(row) {
            Values::Real(values) => find_places(values, &mut ranking.places, runner)?,
            Values::Whole(values) => find_places(values, &mut ranking.places, runner)?,
        }
        ranking.order_by_place(runner)
    }

    /// About how long [`Self::load`] takes.
    pub(crate) fn row_nanos(&self) -> usize {
        20 * self.n_items
    }

    pub(crate) fn ensure_same_items(&self, other: &Batch) -> Result<()> {
        ensure!(
            self.n_items == other.n_items,
            "rankings of {} items cannot be compared with rankings of {}",
            self.n_items,
            other.n_items
        );
        Ok(())
    }

    /// Fills one row of `out` from each ranking.
    pub(crate) fn map_rows<T: Send, S: Default>(
        &self,
        out: &mut [T],
        width: usize,
        runner: &Runner,
        fill: impl Fn(&mut S, &Ranking, &mut [T]) -> Result<()> + Sync,
    ) -> Result<()> {
        ensure!(width > 0, "a ranking needs at least two items");
        ensure_shape(out, self.n_rows, width)?;
        let row_nanos = self.row_nanos() + width;
        runner.for_rows(out, width, row_nanos, |scratch, row, out| {
            let (ranking, state): &mut (Ranking, S) = scratch;
            self.load(row, ranking, runner)?;
            fill(state, ranking, out)
        })
    }

    /// For each item, the positions from 1 that its tie spans: `out` gets their middle, or, if
    /// `dense`, the number of the tie. Unranked items get NaN.
    pub fn positions(&self, dense: bool, out: &mut [f64], runner: &Runner) -> Result<()> {
        self.map_rows(out, self.n_items, runner, |(), ranking, out| {
            if ranking.is_full() {
                out.iter_mut()
                    .zip(&ranking.places)
                    .for_each(|(slot, place)| *slot = f64::from(place + 1));
                return Ok(());
            }
            out.fill(f64::NAN);
            for (number, bucket) in ranking.buckets(runner).enumerate() {
                let bucket = bucket?;
                let position = if dense { (number + 1) as f64 } else { mid_rank(&bucket) };
                for &item in &ranking.order[bucket] {
                    out[item as usize] = position;
                }
            }
            Ok(())
        })
    }
}

/// One ranking, both as ranks and as an ordering. A *bucket* is a set of tied items.
#[derive(Clone, Default)]
pub struct Ranking {
    /// For each item, how many items are strictly ahead of it, or `UNRANKED`.
    pub(crate) places: Vec<u32>,
    /// The ranked items, best first.
    pub(crate) order: Vec<u32>,
    /// How many pairs it orders strictly.
    pub(crate) strict_pairs: u64,
    pub(crate) n_buckets: usize,
}

impl Ranking {
    fn order_by_place(&mut self, runner: &Runner) -> Result<()> {
        let ranked = |items: Range<usize>| {
            (items.start as u32..).zip(&self.places[items]).filter(|(_, p)| **p != UNRANKED)
        };
        let k = self.places.len();
        refill(&mut self.order, ranked(0..k).count(), 0)?;
        self.strict_pairs = ranked(0..k).map(|(_, &place)| u64::from(place)).sum();
        if self.strict_pairs == n_pairs(self.order.len()) {
            for items in runner.strides(k) {
                ranked(items?).for_each(|(item, &place)| self.order[place as usize] = item);
            }
            self.n_buckets = self.order.len();
            return Ok(());
        }
        let mut taken = filled(self.order.len(), 0u32)?;
        for items in runner.strides(k) {
            for (item, &place) in ranked(items?) {
                self.order[(place + taken[place as usize]) as usize] = item;
                taken[place as usize] += 1;
            }
        }
        self.n_buckets = taken.iter().filter(|&&size| size > 0).count();
        Ok(())
    }

    pub(crate) fn n_items(&self) -> usize {
        self.places.len()
    }

    /// Whether it ranks every item.
    pub(crate) fn is_complete(&self) -> bool {
        self.order.len() == self.n_items()
    }

    pub(crate) fn has_ties(&self) -> bool {
        self.strict_pairs < n_pairs(self.order.len())
    }

    /// Whether it ranks every item, without ties.
    pub(crate) fn is_full(&self) -> bool {
        self.strict_pairs == n_pairs(self.n_items())
    }

    pub(crate) fn ensure_complete(&self) -> Result<()> {
        ensure!(self.is_complete(), "this kernel takes no unranked items");
        Ok(())
    }

    pub(crate) fn ensure_full(&self) -> Result<()> {
        if self.is_full() {
            return Ok(());
        }
        let message = "this kernel takes neither ties nor unranked items";
        Err(Error::Invalid(message.into()))
    }

    /// The buckets, best first, as ranges of `order`.
    pub(crate) fn buckets(&self, runner: &Runner) -> impl Iterator<Item = Result<Range<usize>>> {
        let place = |item: &u32| self.places[*item as usize] as usize;
        let runs = self.order.chunk_by(move |a, b| place(a) == place(b));
        let buckets = runs.map(move |run| place(&run[0])..place(&run[0]) + run.len());
        buckets.map(|bucket| runner.check_over(&bucket).map(|()| bucket))
    }

    /// Each item's expected sign against an unranked item placed at random: 1 − 2r/(k+1) at
    /// mid-rank r among k, and 0 if it is unranked itself.
    pub(crate) fn leads_over_unranked(&self, leads: &mut Vec<f64>, runner: &Runner) -> Result<()> {
        tabulate(leads, self.n_items(), |_| 0.0, runner)?;
        for bucket in self.buckets(runner) {
            let bucket = bucket?;
            let lead = 1.0 - 2.0 * mid_rank(&bucket) / (self.order.len() + 1) as f64;
            for &item in &self.order[bucket] {
                leads[item as usize] = lead;
            }
        }
        Ok(())
    }
}

fn mid_rank(bucket: &Range<usize>) -> f64 {
    (bucket.start + bucket.end + 1) as f64 / 2.0
}

pub(crate) fn n_pairs(n_items: usize) -> u64 {
    n_items as u64 * n_items.saturating_sub(1) as u64 / 2
}
