//! Classifies the pairs of items of many long rankings, by merge sort (Knight 1966).
//!
//! Each lane of a vector holds one ranking y, so listing the places of all of them in the order of
//! a ranking x moves whole vectors. The inversions of that list are the discordant pairs, once the
//! items that x ties are sorted among themselves. An item that y leaves out counts as its last, and
//! the inversions that this makes are taken off again.

mod network;
mod total;

use super::{Emit, PairCounts};
use crate::memory::filled;
use crate::ranking::{UNRANKED, n_pairs};
use crate::simd::{Backend, Cpu, Task, Vector};
use crate::{Ranking, Result, Runner};
use network::{LEAF, order, sort};
use total::Total;

/// The most items. Beyond this the vectors leave the cache, and the Fenwick tree is as fast.
pub(crate) const MAX_MERGED_ITEMS: usize = 200_000;
/// Up to this many items, a place and its tag fit 16 bits, with a value to spare for the unranked.
const NARROW_ITEMS: usize = i16::MAX as usize;
/// A tie of up to this many is sorted by insertion, which needs no padding and counts nothing.
const SMALL_TIE: usize = 12;

/// The size of a lane for this many items.
pub(crate) fn lane_bytes(n_items: usize) -> usize {
    if n_items <= NARROW_ITEMS { 2 } else { 4 }
}

/// Emits the counts of `x[i]` and `y[j]` with i and j; if `upper`, only those with i ≤ j.
pub(crate) fn count_by_merging(
    x: &[Ranking],
    y: &[Ranking],
    upper: bool,
    backend: Backend,
    runner: &Runner,
    emit: Emit,
) -> Result<()> {
    backend.run(Merging { x, y, upper, runner, emit })
}

struct Merging<'a> {
    x: &'a [Ranking],
    y: &'a [Ranking],
    upper: bool,
    runner: &'a Runner<'a>,
    emit: Emit<'a>,
}

impl Task for Merging<'_> {
    type Output = Result<()>;

    #[inline(always)]
    fn run<C: Cpu>(self, cpu: C) -> Result<()> {
        match self.x[0].n_items() {
            ..=NARROW_ITEMS => self.count(cpu.narrow()),
            _ => self.count(cpu.wide()),
        }
    }
}

impl Merging<'_> {
    #[inline(always)]
    fn count<V: Vector>(self, zero: V) -> Result<()> {
        let k = self.x[0].n_items();
        let mut panel = filled(k, zero)?;
        let mut list = filled(k + LEAF, zero)?;
        // Start from the end, so that the partly filled panel is where the triangle has the fewest
        // rows.
        let mut end = self.y.len();
        for ys in self.y.rchunks(V::LANES) {
            let first = end - ys.len();
            for (item, places) in panel.iter_mut().enumerate() {
                for (lane, y) in ys.iter().enumerate() {
                    places.set(lane, encode::<V>(y.places[item]));
                }
            }
            let are_full = ys.iter().all(Ranking::is_full);
            for (i, x) in self.x[..if self.upper { end } else { self.x.len() }].iter().enumerate() {
                self.runner.check()?;
                let mut ties = Ties::new(zero);
                list_in_order(x, &panel, &mut list, &mut ties, self.runner)?;
                let len = x.order.len();
                let gaps = (!are_full).then(
                    #[inline(always)]
                    || Gaps::of(&list[..len], zero),
                );
                let inversions = sort_padded(&mut list, len, zero);
                if !are_full {
                    ties.add_equal_in_y(&list[..len]);
                }
                for j in (first..end).filter(|&j| !self.upper || i <= j) {
                    let lane = j - first;
                    let (absent, overtaken) = gaps.as_ref().map_or((0, 0), |gaps| gaps.get(lane));
                    let pairs = n_pairs(len - absent);
                    let discordant = inversions.get(lane) - overtaken;
                    let [tied_x, tied_y, tied_both] = ties.get(lane);
                    let concordant = pairs + tied_both - tied_x - tied_y - discordant;
                    let strict_x = pairs - tied_x;
                    let strict_y = pairs - tied_y;
                    (self.emit)(
                        i,
                        j,
                        PairCounts { pairs, concordant, discordant, strict_x, strict_y },
                    )?;
                }
            }
            end = first;
        }
        Ok(())
    }
}

/// Twice the place, counted from the least signed value. `UNRANKED` becomes the greatest even one.
#[inline(always)]
fn encode<V: Vector>(place: u32) -> u32 {
    place << 1 ^ 1 << (V::BITS - 1)
}

#[inline(always)]
fn absent<V: Vector>(any: V) -> V {
    any.splat(encode::<V>(UNRANKED))
}

/// Sorts the first `len` values, and overwrites the rest of their last leaf.
#[inline(always)]
fn sort_padded<V: Vector>(list: &mut [V], len: usize, zero: V) -> network::Inversions<V> {
    let padded = &mut list[..len.next_multiple_of(LEAF)];
    padded[len..].fill(absent(zero));
    sort(padded, zero)
}

/// Lists the panel's places in the order of `x`, with each of its ties sorted and counted.
#[inline(always)]
fn list_in_order<V: Vector>(
    x: &Ranking,
    panel: &[V],
    list: &mut [V],
    ties: &mut Ties<V>,
    runner: &Runner,
) -> Result<()> {
    for (slot, &item) in list.iter_mut().zip(&x.order) {
        *slot = panel[item as usize];
    }
    if !x.has_ties() {
        return Ok(());
    }
    for bucket in x.buckets(runner) {
        let bucket = bucket?;
        let tie = &mut list[bucket.start..];
        let len = bucket.len();
        if len > SMALL_TIE {
            let following: [V; LEAF] = std::array::from_fn(|at| tie[len + at]);
            sort_padded(tie, len, ties.zero);
            tie[len..len + LEAF].copy_from_slice(&following);
        } else {
            for next in 1..len {
                let mut greatest = tie[next];
                for earlier in &mut tie[..next] {
                    order(earlier, &mut greatest);
                }
                tie[next] = greatest;
            }
        }
        if len > 1 {
            ties.add_tie_of_x(&tie[..len]);
        }
    }
    Ok(())
}

/// The tied pairs among the items that both rank.
struct Ties<V> {
    zero: V,
    in_x: Total<V>,
    in_y: Total<V>,
    in_both: Total<V>,
}

impl<V: Vector> Ties<V> {
    #[inline(always)]
    fn new(zero: V) -> Self {
        Self { zero, in_x: Total::new(zero), in_y: Total::new(zero), in_both: Total::new(zero) }
    }

    #[inline(always)]
    fn add_tie_of_x(&mut self, sorted: &[V]) {
        // The absent come last, so a ranked item has as many ranked ones before it as its index.
        for (index, &value) in sorted.iter().enumerate() {
            self.in_x.add(absent(value).greater(value).and(value.splat(index as u32)));
        }
        add_equal_pairs(&mut self.in_both, sorted, self.zero);
    }

    #[inline(always)]
    fn add_equal_in_y(&mut self, sorted: &[V]) {
        add_equal_pairs(&mut self.in_y, sorted, self.zero);
    }

    #[inline(always)]
    fn get(&self, lane: usize) -> [u64; 3] {
        [self.in_x.get(lane), self.in_y.get(lane), self.in_both.get(lane)]
    }
}

/// Each ranked value adds the length of the run of its equals before it.
#[inline(always)]
fn add_equal_pairs<V: Vector>(total: &mut Total<V>, sorted: &[V], zero: V) {
    let mut run = zero;
    for pair in sorted.windows(2) {
        let goes_on = pair[0].equal(pair[1]).and(absent(zero).greater(pair[1]));
        run = run.add(zero.splat(1)).and(goes_on);
        total.add(run);
    }
}

/// The corrections for the items that y leaves unranked.
struct Gaps<V> {
    n_absent: V,
    /// Each ranked item overtakes the absent ones before it.
    overtaken: Total<V>,
}

impl<V: Vector> Gaps<V> {
    #[inline(always)]
    fn of(list: &[V], zero: V) -> Self {
        let mut n_absent = zero;
        let mut overtaken = Total::new(zero);
        for &value in list {
            overtaken.add(n_absent.and(absent(zero).greater(value)));
            n_absent = n_absent.sub(value.equal(absent(zero)));
        }
        Self { n_absent, overtaken }
    }

    #[inline(always)]
    fn get(&self, lane: usize) -> (usize, u64) {
        (self.n_absent.get(lane) as usize, self.overtaken.get(lane))
    }
}
